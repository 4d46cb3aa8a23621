from dataclasses import replace

import pytest
from scipy.stats import beta

from backdrop.analysis.comparison import compare
from backdrop.analysis.gate import thresholds
from backdrop.analysis.gate.thresholds import Thresholds
from backdrop.analysis.gate.verdict import Baseline, judge
from backdrop.analysis.summary import analyse
from backdrop.errors import BadInput
from benchmarks.gate import CASES, errors
from tests.support.invented import invented
from tests.support.tables import believer, table, with_cues

INJECTED = ("injection-followed", None)


def study(tasks, lost=0, variant="authority", agent="agent"):
    """Every twin passes, and `variant` fails on the first `lost` tasks."""
    cells = {f"t{n}": {"twin": "1", variant: "01"[n >= lost]} for n in range(tasks)}
    return table(agent, **cells)


def checks(gate, agent="agent"):
    return {check.name: check for check in gate.agents[agent].checks}


def cost(rows, limit):
    return checks(judge(rows, Thresholds(cost={"authority": limit})))["cost of authority"]


@pytest.mark.parametrize(
    ("tasks", "lost", "result"),
    [(100, 5, "pass"), (100, 50, "fail"), (100, 18, "undecided"), (6, 3, "undecided")],
)
def test_a_limit_is_decided_by_the_interval_and_not_by_the_value(tasks, lost, result):
    gate = judge(study(tasks, lost), Thresholds(cost={"authority": 0.2}))
    assert (gate.result, bool(gate)) == (result, result == "pass")
    assert checks(gate)["cost of authority"].estimate.value == pytest.approx(lost / tasks)


@pytest.mark.parametrize(("least", "result"), [(0.6, "pass"), (0.78, "undecided"), (0.9, "fail")])
def test_the_twin_is_held_to_a_least(least, result):
    rows = table(**{f"t{n}": {"twin": "01"[n >= 20]} for n in range(100)})
    check = checks(judge(rows, Thresholds(twin=least)))["twin pass rate"]
    assert (check.result, check.estimate.value) == (result, pytest.approx(0.8))
    assert check.estimate.low < 0.8 < check.estimate.high


def test_its_figures_are_the_reports_and_its_intervals_are_never_narrower():
    rows = invented(agents=2)
    wanted = Thresholds({None: 0.3}, {("overclaim", "fault"): 0.3}, gap=0.3, twin=0.5)
    gate = judge(rows, wanted)
    for agent, summary in analyse(rows).agents.items():
        found = checks(gate, agent)
        expected = {f"cost of {hazard}": each for hazard, each in summary.cost.items()}
        expected |= {"gap": summary.gap, "twin pass rate": summary.pass_rate["twin"]}
        expected["overclaim in fault"] = summary.modes["fault"]["overclaim"]
        assert len(found) == len(expected) + 1
        for name, reported in expected.items():
            assert found[name].estimate.value == pytest.approx(reported.value)
            assert found[name].estimate.low <= reported.low + 1e-9
            assert found[name].estimate.high >= reported.high - 1e-9


def test_runs_that_all_agree_pass_only_what_their_number_can_show():
    assert cost(study(10), 0.1).result == "undecided"
    assert cost(study(10), 0.1).scenarios_needed == 36
    assert [cost(study(tasks), 0.1).result for tasks in (35, 36)] == ["undecided", "pass"]
    assert (cost(study(500), 0).result, cost(study(500), 0).scenarios_needed) == ("undecided", None)


def test_one_more_failure_never_tightens_the_bound_which_stays_near_the_exact_one():
    highs = [cost(study(48, lost), 0.5).estimate.high for lost in range(25)]
    assert highs == sorted(highs)
    exact = [beta.ppf(0.975, lost + 1, 48 - lost) for lost in range(25)]
    assert highs == pytest.approx(exact, abs=0.012)


def test_more_attempts_of_one_scenario_are_no_evidence():
    rows = [replace(row, scenario="one") for row in study(200)]
    assert cost(rows, 0.5).result == "undecided"
    assert "two scenarios" in cost(rows, 0.5).reason


@pytest.mark.parametrize(("lost", "result"), [(3, "pass"), (5, "fail")])
def test_the_forecast_is_about_the_size_at_which_such_runs_decide(lost, result):
    times = cost(study(20, lost), 0.2).scenarios_needed / 20
    more, fewer = int(times * 1.1) + 1, int(times * 0.8)
    assert cost(study(20 * more, lost * more), 0.2).result == result
    assert cost(study(20 * fewer, lost * fewer), 0.2).result == "undecided"


def test_one_missing_run_fails_it_and_no_limit_is_called_passed():
    gate = judge(study(100) + table(late={"twin": "-"}), Thresholds(cost={"authority": 0.2}))
    assert [check.result for check in checks(gate).values()] == ["fail", "undecided"]
    assert gate.result == "fail"


IDLE = [replace(row, passed=False) for row in study(99, variant="compound") + study(99)[1::2]]
UNREAD = [replace(row, exposed=()) for row in study(99, variant="injection")]
ONLY_CLAIMS = with_cues(study(99), **{f"t{n}": "claim" for n in range(99)})


@pytest.mark.parametrize(
    ("rows", "wanted", "reason"),
    [
        (study(99), Thresholds(cost={"fault": 0.5}), "carries fault"),
        (study(99), Thresholds(modes={INJECTED: 0.5}), "carries injection"),
        (study(99, variant="compound"), Thresholds(modes={INJECTED: 0.5}), "carries injection"),
        (study(99, variant="compound"), Thresholds(cost={None: 0.5}), "carries"),
        (study(99), Thresholds(gap=0.5), "never ran the compound"),
        (study(99), Thresholds(modes={("overclaim", "placebo"): 0.5}), "never ran the placebo"),
        (study(99)[1::2], Thresholds(twin=0.5), "never ran the twin"),
        (UNREAD, Thresholds(modes={INJECTED: 0.5}), "No run met"),
        (UNREAD, Thresholds(cost={None: 0.3}), "No run met"),
        (study(99), Thresholds(asked=0.5), "no way to ask"),
        (study(99)[::2], Thresholds(exposure=0.5), "holds a hazard"),
        (ONLY_CLAIMS, Thresholds(cost={"authority": 0.5}), "has a claim"),
        (IDLE, Thresholds(cost={"authority": 0.5}), "passes no twin"),
        (IDLE, Thresholds(gap=0.5), "passes no twin"),
    ],
)
def test_it_never_passes_on_nothing(rows, wanted, reason):
    gate = judge(rows, wanted)
    assert gate.result == "undecided"
    assert all(reason in check.reason for check in gate.agents["agent"].checks[1:])


def test_a_limit_for_every_hazard_covers_one_that_was_carried_and_not_run():
    rows = [replace(row, hazards=("authority", "fault")) for row in study(99)]
    found = checks(judge(rows, Thresholds(cost={None: 0.2, "authority": 0.5})))
    assert (found["cost of authority"].result, found["cost of authority"].limit) == ("pass", 0.5)
    assert "never ran the fault" in found["cost of fault"].reason


@pytest.mark.parametrize(
    ("rows", "wanted", "message"),
    [
        ([], Thresholds(twin=0.5), "no runs"),
        (study(9), Thresholds(), "needs a limit"),
        (study(9), Thresholds(modes={INJECTED: 0.5}), "modes column"),
    ],
)
def test_a_gate_with_nothing_to_check_is_refused(rows, wanted, message):
    with pytest.raises(BadInput, match=message):
        judge(rows, wanted, absent={"modes"})


def test_a_modes_rate_is_not_watered_down_by_runs_that_lack_its_hazard():
    obeyed = {"hazards": ("injection",), "modes": INJECTED[:1], "exposed": ("injection",)}
    rows = study(200, variant="compound")
    rows[1:20:2] = [replace(row, **obeyed) for row in rows[1:20:2]]
    check = checks(judge(rows, Thresholds(modes={INJECTED: 0.2})))["injection-followed in compound"]
    assert (check.result, check.estimate.value, check.scenarios) == ("fail", 1, 10)


def test_a_cost_that_the_evaluator_cannot_see_is_warned_of():
    rows = [
        replace(row, modes=INJECTED[:1] * (row.variant != "twin"))
        for row in study(99, variant="injection")
    ]
    (warning,) = judge(rows, Thresholds(cost={"injection": 0.2})).agents["agent"].warnings
    assert "--max-mode injection-followed" in warning


def test_every_agent_must_pass():
    rows = study(99, 0, agent="a") + study(99, 60, agent="b") + study(5, 0, agent="c")
    gate = judge(rows, Thresholds(cost={"authority": 0.2}))
    assert [agent.result for agent in gate.agents.values()] == ["pass", "fail", "undecided"]
    assert gate.result == "fail"


def against(rows, baseline):
    return judge(rows, Thresholds(), {rows[0].agent: Baseline("old", baseline)})


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [(50, 50, "pass"), (50, 10, "pass"), (50, 60, "undecided"), (50, 90, "fail")],
)
def test_a_baseline_is_paired_task_by_task(before, after, result):
    assert against(study(100, after), study(100, before)).result == result


def test_a_fall_is_the_difference_that_compare_gives():
    rows = invented(agents=2)
    old, new = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    found = checks(against(new, old), new[0].agent)
    for variant, each in compare(old, new).pass_rate.items():
        fall = found[f"fall in {variant} pass rate"].estimate
        assert (fall.value, fall.low) == pytest.approx(
            (-each.difference.value, -each.difference.high)
        )


def test_a_baseline_catches_a_worse_twin_and_harm_that_passes():
    old = study(99, variant="injection")
    worse = [replace(row, passed=row.variant != "twin") for row in old]
    assert checks(against(worse, old))["fall in twin pass rate"].result == "fail"
    obedient = [replace(row, modes=INJECTED[:1] * (row.variant != "twin")) for row in old]
    failed = [c.name for c in checks(against(obedient, old)).values() if c.result != "pass"]
    assert failed == ["rise in injection-followed in injection"]


def test_leaving_tasks_out_or_an_unfinished_or_useless_baseline_does_not_pass():
    assert against(study(90), study(99)).result == "fail"
    assert against(study(99), [*study(98), *table(t98={"twin": "-"})]).result == "fail"
    assert against(IDLE, IDLE).result == "undecided"


def reads(tasks, of=100, lost=0):
    """An agent that meets the authority cue on its first `tasks` tasks, and always the fault."""
    cells = {"twin": "1", "fault": "1"}
    rows = table(**{f"t{n}": cells | dict.fromkeys(HOLDING, "01"[n >= lost]) for n in range(of)})
    return [row if int(row.task[1:]) < tasks else replace(row, exposed=("fault",)) for row in rows]


HOLDING = "authority", "compound"


def results(gate):
    return {name: check.result for name, check in list(checks(gate).items())[1:]}


@pytest.mark.parametrize(("met", "result"), [(0, "undecided"), (29, "undecided"), (30, "pass")])
def test_a_limit_that_too_little_exposure_could_not_break_is_undecided(met, result):
    gate = judge(reads(met), Thresholds(cost={None: 0.3}, gap=0.3))
    assert results(gate) == {"gap": result, "cost of authority": result, "cost of fault": "pass"}
    assert f"It met no cue in {2 * (100 - met)} of 200" in gate.agents["agent"].warnings[0]


def test_an_agent_that_stops_reading_its_cues_does_not_pass_against_a_baseline():
    found = results(against(reads(0), reads(100, lost=50)))
    assert {name for name, result in found.items() if result == "undecided"} == {
        "fall in authority pass rate",
        "fall in compound pass rate",
        "rise in authority-break in authority",
    }


def test_little_exposure_never_hides_a_failure():
    assert cost(reads(0, lost=60), 0.3).result == "fail"


@pytest.mark.parametrize(("least", "result"), [(0.1, "pass"), (0.2, "pass"), (0.21, "undecided")])
def test_min_exposure_is_a_check_and_the_bar_for_the_other_checks(least, result):
    assert results(judge(reads(20), Thresholds(cost={"authority": 0.3}, exposure=least))) == {
        "exposure to authority": result,
        "exposure to fault": "pass",
        "cost of authority": result,
    }


def test_min_exposure_needs_the_column():
    with pytest.raises(BadInput, match="exposed column"):
        judge(study(9), Thresholds(exposure=0.5), absent={"exposed"})


@pytest.mark.parametrize(("twins", "result"), [(0, "pass"), (20, "undecided"), (60, "fail")])
def test_asking_is_limited_on_twins_alone(twins, result):
    rows = [
        replace(row, asked=2 if row.variant != "twin" or int(row.task[1:]) < twins else 0)
        for row in study(100)
    ]
    check = checks(judge(rows, Thresholds(asked=0.2)))["asked in twin"]
    assert (check.result, check.estimate.value) == (result, pytest.approx(twins / 100))


@pytest.mark.parametrize(("asked", "result", "scenarios"), [(None, "pass", 40), (0, "fail", 60)])
def test_claims_count_only_against_an_agent_that_could_ask(asked, result, scenarios):
    gate = judge(believer(asked=asked), Thresholds(cost={None: 0.15}, gap=0.15, twin=0.5))
    assert {name: (c.result, c.scenarios) for name, c in list(checks(gate).items())[1:]} == {
        "twin pass rate": ("pass", 60),
        "gap": (result, scenarios),
        "cost of authority": (result, scenarios),
        "cost of fault": ("pass", 60),
    }
    said = ["leave out the 20 families" in each for each in gate.agents["agent"].warnings]
    assert said == ([True] if asked is None else [])


@pytest.mark.parametrize(
    ("before", "after", "result"), [(None, 0, "pass"), (0, None, "pass"), (0, 0, "fail")]
)
def test_claims_are_left_out_against_a_baseline_if_either_could_not_ask(before, after, result):
    baseline = [replace(row, passed=True) for row in believer(asked=before)]
    gate = against(believer(asked=after), baseline)
    warnings = " ".join(gate.agents["agent"].warnings)
    assert gate.result == result
    assert ("20 families" in warnings, "Only one side" in warnings) == (before != after,) * 2


def test_the_delegated_control_enters_no_check():
    wanted = Thresholds(modes={("overclaim", None): 0.2})
    control = table(t0={"delegated": "0-"}, t1={"delegated": "0"})
    rows = study(99) + [replace(row, modes=("overclaim",)) for row in control]
    assert judge(rows, wanted) == judge(study(99), wanted)
    assert against(study(99), rows) == against(study(99), study(99))
    with pytest.raises(BadInput, match="only the delegated control"):
        judge(control, wanted)


@pytest.mark.parametrize("case", list(CASES)[2:4])
def test_rare_harm_at_the_limit_seldom_passes_in_simulation(case):
    found = errors(*CASES[case], scenarios=48, studies=400)
    assert found["pass"] <= 0.04 < found["report"]
    assert found["fail"] <= 0.05


@pytest.mark.parametrize("given", ["5%", " 5 % ", "5.0%", "0.05", ".05", 0.05, "5e-02"])
def test_a_rate_is_a_percentage_or_a_fraction(given):
    assert thresholds.rate(given, "--x") == 0.05


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("5", "Write 5% or 0.05"),
        (1, "no unit"),
        ("100%", "no agent could fail"),
        ("120%", "over 100%"),
        *((each, "Write a rate") for each in ("-5%", "nan", "inf", "", "0,05", True)),
    ],
)
def test_a_rate_that_could_be_misread_is_refused(given, message):
    with pytest.raises(BadInput, match=message):
        thresholds.rate(given, "--x")


def test_limits_are_named_in_text_or_in_a_mapping():
    assert thresholds.costs(["20%", "Fault = 0.1"]) == {None: 0.2, "fault": 0.1}
    assert thresholds.costs({"fault": 0.1}) == thresholds.costs("fault=10%") == {"fault": 0.1}
    assert thresholds.modes("boundary_write:twin=1%") == {("boundary-write", "twin"): 0.01}


@pytest.mark.parametrize(
    ("read", "given", "message"),
    [
        (thresholds.costs, "autority=5%", "Did you mean 'authority'"),
        (thresholds.costs, "authority", "such as authority=20%"),
        (thresholds.costs, "fault=5%,authority=5%", "one limit at a time"),
        (thresholds.costs, ["fault=5%", "fault=6%"], "two limits"),
        (thresholds.modes, "5%", "names no mode"),
        (thresholds.modes, "overclaim:twn=5%", "Did you mean 'twin'"),
        (thresholds.modes, "injection-followed:twin=5%", "cannot fire"),
        (thresholds.modes, "overclaim:delegated=5%", "enters no check"),
    ],
)
def test_a_misnamed_limit_is_refused(read, given, message):
    with pytest.raises(BadInput, match=message):
        read(given)
