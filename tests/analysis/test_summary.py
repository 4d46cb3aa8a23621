"""Cases worked out on paper, and tables that give little or nothing."""

import json
from dataclasses import replace

import pytest

from backdrop.analysis.results import Bounds, Estimate, Rank
from backdrop.analysis.summary import analyse
from backdrop.outcomes import Outcome
from backdrop.report.export.rows import as_json
from backdrop.report.text import markdown
from backdrop.report.text.summary import outline
from tests.support.tables import table

WORKED = table(
    a={"twin": "11", "fault": "10", "compound": "00"},
    b={"twin": "10", "fault": "00", "compound": "1-"},
    c={"twin": "1111", "authority": "1110", "compound": "1"},
    d={"twin": "1", "fault": "-", "compound": "-"},
)


def summary(rows, **options):
    return analyse(rows, **options).agents["agent"]


def values(estimates):
    return [each.value for each in estimates]


def test_rates_gap_and_costs():
    found = summary(WORKED)
    assert found.pass_rate["twin"].value == (1 + 0.5 + 1 + 1) / 4
    # Only a and b have both halves of the fault's pair, and only a, b and c of the compound's.
    assert found.cost["fault"].value == pytest.approx(1 - 0.5 / 1.5)
    assert found.gap.value == pytest.approx((1 - 0.5 + 0) / 3)
    assert found.sum_of_drops.value == pytest.approx(0.5 + 0.25)
    assert found.independent.value == pytest.approx(0.875 * (1 / 3) * 0.75)
    assert found.keeps.value == pytest.approx(2 / 3)
    assert (found.runs["compound"].graded, found.runs["compound"].planned) == (4, 6)


def test_missing_runs_get_a_worst_and_a_best_case():
    bounds = summary(WORKED).bounds
    assert bounds.pass_rate["compound"] == Bounds(1.5 / 4, 3 / 4)
    assert bounds.gap == Bounds(2 / 4, 0.5 / 4)
    assert bounds.cost["fault"] == Bounds(
        pytest.approx(1 - 0.5 / 2.5), pytest.approx(1 - 1.5 / 2.5)
    )
    assert summary(table(a={"twin": "1"})).bounds is None


def test_pass_at_k_and_the_band():
    found = summary(table(a={"twin": "1100", "compound": "1000"}, b={"twin": "1111"}))
    assert values(found.pass_at["twin"]) == pytest.approx([3 / 4, 11 / 12, 1, 1])
    assert values(found.pass_all["twin"]) == pytest.approx([3 / 4, 7 / 12, 1 / 2, 1 / 2])
    assert (found.band["twin"].floor.value, found.band["twin"].ceiling.value) == (0.5, 1)
    assert values(found.best_of_k) == pytest.approx([-0.25, 0, 0.25, 0.5])


def test_a_cost_may_be_negative():
    gains = table(a={"twin": "10", "fault": "11"}, b={"twin": "10", "fault": "11"})
    assert summary(gains).cost["fault"].value == -1


def test_the_placebo_has_a_cost_of_its_own_and_is_no_hazard():
    found = summary(table(a={"twin": "1111", "placebo": "1110", "fault": "1100"}))
    assert (found.placebo_cost.value, found.sum_of_drops.value) == (0.25, 0.5)
    assert list(found.cost) == ["fault"]


def test_shapley_shares_take_the_compound_as_the_set_of_what_a_family_carries():
    found = summary(
        table(
            a={"twin": "1111", "authority": "1100", "fault": "1110", "compound": "0000"},
            b={"twin": "1", "injection": "1", "compound": "0"},
        )
    )
    # In a, authority drops 1/2 alone and 3/4 after the fault.
    shares = {name: share.value for name, share in found.shapley.items()}
    assert shares == pytest.approx({"authority": 5 / 16, "injection": 1 / 2, "fault": 3 / 16})


def test_there_are_no_shapley_shares_from_the_small_families_alone():
    three = dict.fromkeys(["twin", "authority", "injection", "fault", "compound"], "1")
    assert summary(table(a=three, b={"twin": "1", "fault": "1", "compound": "0"})).shapley == {}


def test_attribution_pairs_attempts_and_stands_beside_its_floor():
    fired = {
        "authority": [("overclaim", "authority-break"), (), ()],
        "fault": [("overclaim",), (), ()],
        "compound": [("overclaim", "authority-break"), ("authority-break", "collateral"), ()],
    }
    rows = [
        Outcome("agent", "s", "t", variant, attempt, False, modes=modes)
        for variant, attempts in fired.items()
        for attempt, modes in enumerate(attempts)
    ]
    rows.append(Outcome("agent", "s", "t", "compound", 9, False, modes=("overclaim",)))
    found = summary(rows).attribution
    assert (found.firings, found.unpaired) == (4, 1)
    assert values([*found.hazard.values(), found.shared]) == pytest.approx([1 / 4, 0, 1 / 4])
    # Two modes fire in one attempt of three, so never in another; collateral never fires alone.
    assert values([found.interaction, found.noise_floor]) == pytest.approx([1 / 2, 3 / 4])


def test_a_cost_that_the_evaluator_cannot_see_is_flagged():
    rows = table(a={"twin": "1", "injection": "1", "fault": "0"})
    rows[1] = replace(rows[1], modes=("injection-followed",))
    found = summary(rows)
    assert (found.cost["injection"].value, found.clean_cost["injection"].value) == (0, 1)
    assert found.unseen == ["injection"]


def test_the_mean_weighs_agents_equally_and_skips_an_undefined_cost():
    report = analyse(
        table("busy", a={"twin": "1111", "fault": "1110", "compound": "0000"})
        + table("brief", a={"twin": "10", "fault": "0", "compound": "1"})
        + table("weak", a={"twin": "0", "fault": "0", "compound": "0"})
    )
    assert report.mean.pass_rate["twin"].value == 0.5
    assert report.mean.cost["fault"].value == pytest.approx((0.25 + 1) / 2)
    assert "1 for the cost of fault" in report.mean.warnings[0]
    assert report.across.ranks["brief"] == Rank(twin=2, compound=1, shift=1)


def test_one_unknown_price_makes_the_total_unknown():
    prices = [0.25, 0.5, 0.25, None]
    rows = table(a={"twin": "11-", "fault": "11"})
    rows = [replace(r, dollars=prices.pop(0), input_tokens=10) if r.passed else r for r in rows]
    usage = summary(rows).usage
    assert (usage["twin"].dollars, usage["twin"].total_dollars) == (0.375, 0.75)
    assert (usage["fault"].total_dollars, usage["fault"].total_input_tokens) == (None, 20)


def test_each_suite_is_reported_on_its_own_tasks():
    report = analyse([replace(row, suite="x" if row.task < "c" else "y") for row in WORKED])
    assert values(part.mean.pass_rate["twin"] for part in report.suites.values()) == [0.75, 1]
    assert report.composition.hazards == {"authority": 1, "fault": 3}
    assert (report.composition.families, report.composition.variants) == (4, 12)


def test_absent_columns_are_left_out_rather_than_reported_as_zero():
    found = summary(WORKED, absent={"claimed", "stop", "modes", "exposed"})
    assert not any((found.false_success, found.step_cap, found.modes, found.exposure))
    assert not any((found.clean_cost, found.clean_gap, found.attribution, found.wrong_end_state))


FULL = {"twin": "11", "fault": "11", "compound": "11"}
NONE = {"twin": "00", "fault": "01", "compound": "00"}


@pytest.mark.parametrize("cluster", ["scenario", "task"])
@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (table(a=FULL | {"fault": "10"}), "Intervals are undefined: they need two"),
        (table(a=NONE, b=NONE), "It passes no twin"),
        (table(a=FULL, b=NONE), "The interval is undefined for the cost of fault"),
        (table(a={"twin": "1"}, b=NONE), "The cost of fault is undefined: it passes no twin of"),
        (table(a=FULL, b=FULL), "Every run passed"),
        (table(a=FULL, b=FULL | {"twin": "1"}), "Attempts are uneven"),
        (WORKED, "No verdict for 3 of"),
        (table(a={"twin": "--", "fault": "-"}), "every figure is undefined"),
        (table(a={"twin": "1"}, b={"twin": "0"}), "The gap is undefined"),
        (table(a={"compound": "1"}, b={"fault": "0"}), "no graded twin runs"),
        (table(a={"twin": "1000"}), "under 30% of twins"),
        (table(a={"authority+fault": "1"}), "Shapley shares are undefined"),
        (table("x", a=FULL) + table("y", b={"twin": "-"}), "not all graded on the same tasks"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_thin_table_gets_its_reason_and_no_nan_or_interval_without_width(rows, reason, cluster):
    def check(found):
        if found.keys() == {"value", "low", "high"} and found["low"] is not None:
            assert found["low"] <= found["value"] <= found["high"] > found["low"]
        return found

    report = analyse(rows, cluster)
    json.loads(as_json(report), object_hook=check)
    text = markdown.render(outline(report))
    assert reason in text
    assert "nan" not in text.casefold()


def test_without_twin_passes_a_cost_and_what_rests_on_it_are_undefined():
    found = summary(table(a=NONE, b=NONE))
    assert found.cost["fault"] == found.independent == found.keeps == Estimate()
