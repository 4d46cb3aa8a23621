"""Intervals and tests against SciPy, and against simulated studies whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from backdrop.analysis.across_agents import correlation, sign_test
from backdrop.analysis.summary import analyse
from benchmarks.simulation import Design, coverage, firings
from tests.support.tables import random_rows, table

MARKS = np.random.default_rng(0).random((3, 40, 4)) < np.array([0.8, 0.6, 0.4])[:, None, None]
TWIN, FAULT, COMPOUND = MARKS.mean(2)
ROWS = table(
    **{
        f"t{task}": {
            variant: "".join(str(int(mark)) for mark in MARKS[index, task])
            for index, variant in enumerate(("twin", "fault", "compound"))
        }
        for task in range(40)
    }
)


def ends(estimate):
    return estimate.low, estimate.high


def test_the_gaps_interval_is_the_paired_t_interval_over_equal_scenarios():
    rows = [replace(row, scenario=str(int(row.task[1:]) // 4)) for row in ROWS]
    expected = stats.ttest_rel(*(each.reshape(10, 4).mean(1) for each in (TWIN, COMPOUND)))
    assert ends(analyse(rows).mean.gap) == pytest.approx(tuple(expected.confidence_interval()))


def test_by_task_it_is_the_paired_percentile_bootstrap_whatever_the_scenarios():
    expected = stats.bootstrap(
        (TWIN, FAULT),
        lambda twin, fault, axis: 1 - fault.sum(axis) / twin.sum(axis),
        paired=True,
        method="percentile",
        random_state=1,
    )
    found = analyse([replace(row, scenario="one") for row in ROWS], "task").mean.cost["fault"]
    assert ends(found) == pytest.approx(tuple(expected.confidence_interval), abs=0.015)


def test_agents_share_their_tasks_so_a_copy_does_not_narrow_the_mean():
    both = analyse(ROWS + [replace(row, agent="copy") for row in ROWS])
    assert ends(both.mean.cost["fault"]) == pytest.approx(ends(both.agents["agent"].cost["fault"]))


@pytest.mark.parametrize("cluster", ["scenario", "task"])
def test_a_rate_of_one_has_the_exact_binomial_interval(cluster):
    rows = table(**{f"t{task}": {"twin": "111"} for task in range(12)})
    exact = stats.binomtest(12, 12).proportion_ci()
    assert ends(analyse(rows, cluster).mean.pass_rate["twin"]) == pytest.approx(tuple(exact))


def test_a_rate_over_many_single_runs_has_wilsons_interval():
    rows = table(**{f"t{task}": {"twin": str(int(task < 30))} for task in range(600)})
    wilson = stats.binomtest(30, 600).proportion_ci(method="wilson")
    assert ends(analyse(rows).mean.pass_rate["twin"]) == pytest.approx(tuple(wilson), abs=2e-4)


def test_trends_and_sign_tests_agree_with_scipy():
    report = analyse(random_rows(0, agents=7))
    agents = report.agents.values()
    twins = [each.pass_rate["twin"].value for each in agents]
    expected = stats.pearsonr(twins, [each.cost["fault"].value for each in agents])
    assert report.trend["fault"].value == pytest.approx(expected.statistic)
    assert ends(report.trend["fault"]) == pytest.approx(tuple(expected.confidence_interval()))
    assert report.across.cost_trend["fault"].p == pytest.approx(expected.pvalue)
    exposure = stats.pearsonr(twins, [each.exposure["fault"].rate.value for each in agents])
    assert report.across.exposure_trend["fault"].r.value == pytest.approx(exposure.statistic)
    signs = sign_test(np.array([1, 2, 3, 4, 5, 6, -1, 0, np.nan]))
    assert (signs.tied, signs.p) == (1, pytest.approx(stats.binomtest(6, 7).pvalue))


def test_a_perfect_r_from_agents_that_tie_is_not_called_significant():
    three = correlation(np.array([1, 1, 0.5]), np.array([0, 0, 0.4]))
    assert (three.r.value, ends(three.r), three.p) == (pytest.approx(-1), (-1, 1), None)
    four = correlation(np.array([1, 1, 1, 0.5]), np.array([0, 0, 0, 0.4]))
    assert (four.r.value, four.r.low, four.p) == (pytest.approx(-1), None, None)


@pytest.mark.parametrize("scenarios", [10, 48, 206])
def test_default_intervals_cover_the_gap_and_the_costs_93_to_97_times_in_100(scenarios):
    for figure, share in coverage(Design(), scenarios, 4000 if scenarios == 10 else 1500).items():
        assert 0.93 <= share <= 0.97, figure


def test_the_bootstrap_of_families_covers_too_seldom_when_scenarios_differ():
    assert coverage(Design(), 48, 300, "task")["gap"] < 0.9


def test_the_interaction_share_matches_its_noise_floor_unless_there_is_an_interaction():
    chance = analyse(list(firings(100, spread=False))).mean.attribution
    assert (chance.interaction.value, chance.noise_floor.value) == pytest.approx(
        (0.7, 0.7), abs=0.03
    )
    assert chance.excess.low < 0 < chance.excess.high
    assert analyse(list(firings(40, interaction=0.3))).mean.attribution.excess.low > 0.1
