import numpy as np
import pytest
from scipy import stats

from backdrop.analysis.comparison import Flip, compare, holm
from backdrop.report.text.comparison import finding
from tests.support.tables import table


def agent(name, twin, compound):
    marks = enumerate(zip(twin, compound, strict=True))
    return table(name, **{f"t{n:02}": {"twin": t, "compound": c} for n, (t, c) in marks})


def test_holms_correction_as_worked_out_on_paper():
    assert holm([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx([0.03, None, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


def test_differences_are_scipys_paired_t_tests():
    draws = (
        np.random.default_rng(0).random((2, 2, 30)) < np.array([[0.8, 0.3], [0.8, 0.7]])[..., None]
    )
    a, b = draws.astype(int)
    found = compare(agent("a", *a.astype(str)), agent("b", *b.astype(str)))
    tests = [found.pass_rate["twin"], found.pass_rate["compound"], found.gap]
    for test, ours, theirs in zip(tests, [*a, a[0] - a[1]], [*b, b[0] - b[1]], strict=True):
        expected = stats.ttest_rel(theirs, ours)
        assert test.p == pytest.approx(expected.pvalue)
        assert (test.difference.low, test.difference.high) == pytest.approx(
            tuple(expected.confidence_interval())
        )
    assert [test.p_holm for test in tests] == holm([test.p for test in tests])


def test_each_figure_is_on_the_tasks_that_both_have():
    a = table("a", x={"twin": "11", "fault": "00"}, y={"twin": "11", "fault": "11"})
    b = table("b", x={"twin": "10", "fault": "11"}, y={"twin": "00", "fault": "--"})
    found = compare(a, b)
    cost = found.cost["fault"]
    assert (cost.tasks, cost.a.value, cost.b.value, cost.difference.value) == (1, 1, -1, -2)
    assert (cost.difference.low, cost.p) == (None, None)
    assert found.flips == [Flip("y", "twin", 1, 0), Flip("x", "fault", 0, 1)]
    assert "B has no verdict for 2 of 8 planned runs." in found.notes


@pytest.mark.parametrize("cluster", ["scenario", "task"])
@pytest.mark.parametrize(
    ("twin", "compound", "said"),
    [
        ("1" * 20, "1" * 20, ["B is more robust than A", "no clear change in the twin"]),
        ("1" * 5 + "0" * 15, "0" * 20, ["does not clearly pass more", "B hurts the twin"]),
        ("1" * 20, "1" + "0" * 19, ["no clear difference in robustness"]),
    ],
)
def test_the_finding_tells_robustness_from_a_worse_twin_and_from_chance(
    twin, compound, said, cluster
):
    text = finding(compare(agent("a", "1" * 20, "0" * 20), agent("b", twin, compound), cluster))
    assert all(words in text for words in said), text


def test_three_tasks_that_all_flip_prove_nothing():
    assert compare(agent("a", "111", "000"), agent("b", "111", "111")).gap.p == 0.25


def test_a_fall_that_holds_only_before_correction_is_not_called_no_change():
    found = compare(agent("a", "1" * 20, "0" * 20), agent("b", "1" * 16 + "0" * 4, "0" * 20))
    twin = found.pass_rate["twin"]
    assert twin.p < 0.05 < twin.p_holm
    assert "no clear difference in robustness after Holm's correction" in finding(found)
    assert "B may hurt the twin: -20.0 points (-39.2 to -0.8)" in finding(found)
