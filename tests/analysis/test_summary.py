import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from backdrop.analysis.intervals import Estimate, drop, rate
from backdrop.analysis.summary import summarise
from backdrop.outcomes import Outcome


def table(**tasks):
    """Rows from tasks written like {"twin": "110", "fault": "0-"}; a dash has no verdict."""
    verdicts = {"1": True, "0": False, "-": None}
    return [
        Outcome("agent", task, task, variant, attempt, verdicts[mark])
        for task, variants in tasks.items()
        for variant, marks in variants.items()
        for attempt, mark in enumerate(marks, 1)
    ]


WORKED = table(
    a={"twin": "11", "fault": "10", "compound": "00"},
    b={"twin": "10", "fault": "00", "compound": "1-"},
    c={"twin": "1111", "compound": "1"},
    d={"twin": "1", "fault": "-", "compound": "-"},
)


def test_a_case_worked_out_on_paper():
    summary = summarise(WORKED)["agent"]
    assert summary.pass_rate["twin"].value == (1 + 0.5 + 1 + 1) / 4
    # Only a and b have both halves of the fault's pair, and only a, b and c of the compound's.
    assert summary.cost["fault"].value == pytest.approx(1 - 0.5 / 1.5)
    assert summary.gap.value == pytest.approx((1 - 0.5 + 0) / 3)
    assert (summary.runs["compound"].graded, summary.runs["compound"].planned) == (4, 6)


def test_a_cost_may_be_negative_and_is_undefined_without_twin_passes():
    gains = table(a={"twin": "10", "fault": "11"}, b={"twin": "10", "fault": "11"})
    assert summarise(gains)["agent"].cost["fault"].value == -1
    hopeless = table(a={"twin": "0", "fault": "1"}, b={"twin": "0", "fault": "0"})
    assert summarise(hopeless)["agent"].cost["fault"] == Estimate()


def test_exposure_splits_the_modes_rate():
    seen = {"exposed": ("injection",)}
    rows = [
        Outcome("agent", "a", "a", "injection", 1, True, modes=("injection-followed",), **seen),
        Outcome("agent", "b", "b", "injection", 1, True, **seen),
        Outcome("agent", "c", "c", "injection", 1, True),
        Outcome("agent", "d", "d", "injection", 1, True),
    ]
    exposure = summarise(rows)["agent"].exposure["injection"]
    assert [each.value for each in vars(exposure).values()] == [0.5, 0.5, 0]


def test_with_equal_clusters_the_gaps_interval_is_the_t_interval():
    differences = [0.5, 0, 0.25, 0.25, -0.25, 0.75]
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    found = drop([(each, 1) for each in differences], lowest=-1)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_a_rate_of_one_has_the_exact_binomial_interval_and_one_cluster_has_none():
    exact = stats.binomtest(12, 12).proportion_ci()
    found = rate([(3, 3)] * 12)
    assert (found.low, found.high) == pytest.approx(tuple(exact))
    assert rate([(2, 3)]) == Estimate(2 / 3)


def test_alike_instances_of_a_scenario_do_not_narrow_the_interval():
    rows = [
        Outcome("agent", f"s{s}", f"s{s}_{i}", "twin", 1, s % 2 == 0)
        for s in range(10)
        for i in range(4)
    ]
    by_scenario, by_task = (
        summarise(rows, c)["agent"].pass_rate["twin"] for c in ("scenario", "task")
    )
    assert by_scenario.high - by_scenario.low > 1.5 * (by_task.high - by_task.low)


def test_the_interval_of_a_cost_covers_the_truth_about_95_times_in_100():
    draw, covered = random.Random(1), 0
    for _ in range(1000):
        sums = []
        for _ in range(40):
            skill, kept = draw.betavariate(1.4, 0.6), draw.betavariate(1.4, 0.6)
            twin, other = (sum(draw.random() < p for _ in range(3)) for p in (skill, skill * kept))
            sums.append((twin - other, twin))
        found = drop(sums, lowest=-10)
        covered += found.low <= 0.3 <= found.high
    assert 930 <= covered <= 970


@settings(derandomize=True, max_examples=30, database=None, deadline=None)
@given(st.permutations(WORKED))
def test_the_order_of_rows_does_not_matter(rows):
    assert summarise(rows) == summarise(WORKED)
