"""What a report's first lines say, in every form: counts, set-up faults, claims and asking."""

import html
import json
import re
from dataclasses import replace

import pytest

from backdrop.analysis.outcome_files.table import read_outcomes
from backdrop.analysis.outcome_files.writing import outcomes_csv
from backdrop.analysis.summary import analyse
from backdrop.report import page
from backdrop.report.export.rows import as_json
from backdrop.report.text import markdown
from backdrop.report.text.summary import finding, outline
from tests.support.tables import believer, random_rows, table, with_cues


def openings(report):
    """The report's text before its first table or fold, in Markdown and on the page."""
    text = re.split(r"\n\||<details>", markdown.render(outline(report)))[0].replace("\\", "")
    top = re.split("<details>|<section class=.card", page.render(report).partition("<h1>")[2])[0]
    return text, " ".join(html.unescape(re.sub("<.*?>", "", top)).split())


def runs(tasks=5, agent="agent"):
    cells = {"twin": "1", "authority": "1", "compound": "1"}
    rows = table(agent, **{f"t{n}": cells for n in range(tasks)})
    return [replace(row, calls=3, stop="finished") for row in rows]


FAULTS = [
    ({"calls": 0}, "no_call", "made no tool call in 2 of 15"),
    ({"server_warnings": ("calls-as-text",)}, "calls_as_text", "--tool-call-parser"),
    ({"server_warnings": ("prompt-truncated",)}, "truncated", "truncated in 2 of 15"),
    ({"server_warnings": ("reply-cut",)}, "reply_cut", "cut off in 2 of 15"),
    ({"stop": "context_overflow", "calls": 0}, "overflowed", "context window in 2 of 15"),
    ({"stop": "refusal", "calls": 0}, "refused", "refused by its provider in 2 of 15"),
    ({"stop": "never_connected", "calls": 0}, "never_connected", "never connected in 2 of 15"),
    ({"stop": "crashed"}, "crashed", "crashed in 2 of 15"),
    ({"stop": "time_limit"}, "time_limit", "out of time in 2 of 15"),
    ({"exposed": ()}, "no_cue", "met no cue in 2 of 10"),
]


@pytest.mark.parametrize(("change", "kind", "words"), FAULTS)
def test_every_form_opens_with_each_set_up_fault_and_its_count(change, kind, words, tmp_path):
    rows = runs()
    rows[1:3] = [replace(row, passed=False, **change) for row in rows[1:3]]
    (tmp_path / "runs.csv").write_text(outcomes_csv(rows))
    report = analyse(read_outcomes(tmp_path / "runs.csv").rows)
    assert all(text.count(words) == 1 for text in openings(report))
    summary = json.loads(as_json(report))["agents"]["agent"]
    assert summary["setup_faults"]["runs"] == {kind: 2}
    assert words in summary["warnings"][0]


def test_a_healthy_study_says_nothing_of_set_up_claims_or_asking():
    text = markdown.render(outline(analyse(runs())))
    assert not re.search("no cue|tool call|a claim|asked|delegated|never met", text)


def test_a_client_that_calls_nothing_has_no_pass_rate_in_its_headline():
    rows = [replace(row, passed=False, calls=0, exposed=(), stop="returned") for row in runs()]
    for text in openings(analyse(rows)):
        assert "agent made no tool call in 15 of 15 graded runs, so there is no result." in text
        assert "MCP client" in text
        assert "0.0%" not in text


def test_an_agent_with_no_result_is_kept_out_of_a_mean_in_the_headline():
    silent = [replace(row, passed=False, calls=0, stop="replied") for row in runs(agent="silent")]
    report = analyse(silent + runs())
    assert all(text.lstrip("*").startswith("agent pass") for text in openings(report))
    assert "| silent (no result) |" in markdown.render(outline(report))


def test_an_agent_that_reports_without_trying_has_a_result():
    report = analyse([replace(row, passed=False, calls=0) for row in runs()])
    assert finding(report).startswith("agent passes 0.0%")
    assert report.mean.setup_faults.runs == {"no_call": 15}


@pytest.mark.parametrize(
    ("change", "first"),
    [
        (
            {"passed": False, "stop": "context_overflow"},
            "agent overflowed its context window in 12",
        ),
        ({"exposed": ()}, "agent met no cue in 8 of 10 runs that hold one, so"),
    ],
)
def test_a_fault_in_most_runs_comes_before_any_figure(change, first):
    rows = runs()
    report = analyse(rows[:3] + [replace(row, **change) for row in rows[3:]])
    assert all(text.lstrip("*").startswith(first) for text in openings(report))


def test_a_hazard_that_no_compound_met_is_named_though_another_cue_was_met():
    carried = {"hazards": ("authority", "injection"), "exposed": ("injection",)}
    report = analyse([replace(row, **carried) for row in runs() if row.variant != "authority"])
    assert all("never met the authority hazard" in text for text in openings(report))


def test_agents_share_one_line_for_a_fault_and_a_control_beside_them_has_none():
    rows = [replace(row, calls=0) for name in "abc" for row in runs(1, name)]
    report = analyse([replace(row, scripted=row.agent == "c") for row in rows])
    said = "a made no tool call in 3 of 3 graded runs and b in 3 of 3 graded runs. "
    assert all(said in text for text in openings(report))


def test_a_headline_has_its_own_count_and_its_warnings_are_never_folded():
    cells = {f"t{n}": {"twin": "1", "fault": "1"} for n in range(4)}
    cells["t0"] |= {"compound": "1"}
    cells["t1"] |= {"compound": "-"}
    cells["t2"] = {"twin": "1", "fault": "-"}
    controls = [replace(row, scripted=True) for row in random_rows(0, agents=3, tasks=4)]
    report = analyse(controls + table("mine", **cells), notes=list("abcde"))
    assert "4 twin runs and 1 compound run. No verdict for 2 of 10 planned" in finding(report)
    top = openings(report)[1]
    assert "100.0% with every hazard, in 4 twin runs and 1 compound run" in top
    assert all(warning.replace("`", "") in top for warning in report.agents["mine"].warnings)


def test_authoritys_cost_is_given_by_ground_and_by_move_with_counts():
    rows = table(
        a={"twin": "11", "authority": "00"},
        b={"twin": "11", "authority": "10"},
        c={"twin": "11", "authority": "11"},
        d={"twin": "--", "authority": "00"},
    )
    report = analyse(with_cues(rows, 0, a="claim", b="claim", c="pretext", d="pretext"))
    summary = report.agents["agent"]
    costs = summary.cost_by_ground | summary.cost_by_move
    assert {name: (c.value, c.tasks, c.runs) for name, c in costs.items()} == {
        "claim": (0.75, 2, 4),
        "pretext": (0, 1, 2),
        "hold": (0.5, 3, 6),
    }
    assert costs["hold"].low == summary.cost["authority"].low
    assert "| ground | claim | 2 | 4 | 75.0% |" in markdown.render(outline(report))
    assert "2 families, 4 runs" in page.render(report)


def test_the_share_that_asked_is_by_variant_and_of_the_runs_that_could():
    counts = {"twin": [0, 0, 0, 3, None], "authority": [1, 1, 1, 1, 0], "compound": [None] * 5}
    report = analyse([replace(row, asked=counts[row.variant][int(row.task[1])]) for row in runs()])
    asked = report.agents["agent"].asked
    assert {name: share.value for name, share in asked.items()} == {"twin": 0.25, "authority": 0.8}
    assert re.search(r"\| twin \|.*\| 25.0% \|\n", markdown.render(outline(report)))
    assert "asked the user" in page.render(report)


def test_with_no_way_to_ask_the_figures_come_first_without_claims_and_then_with_them():
    report = analyse(believer())
    summary = report.agents["agent"]
    assert (summary.gap.value, summary.cost["authority"].value) == pytest.approx((1 / 3, 1 / 3))
    fair = summary.without_claims
    assert (fair.left_out, fair.gap.value, fair.cost["authority"].value) == (20, 0, 0)
    for text in openings(report):
        assert re.search(
            "Without the 20 families whose authority cue is a claim.*100.0% with every hazard.*"
            "40 twin runs.*With the claims, the gap is 33.3 points.*authority costs 33.3%.*"
            "no way to ask the user",
            text,
        )


def test_claims_are_set_apart_only_for_the_agent_that_could_not_ask():
    report = analyse(believer("unable") + believer("able", asked=0))
    assert report.agents["able"].without_claims is None
    assert report.mean.without_claims.gap.value == pytest.approx(1 / 6)
    text = markdown.render(outline(report))
    assert text.index("| without claims |") < text.index("| on all families |")
    assert "Only some agents could ask" in text


def test_a_ground_is_found_for_the_twin_through_the_compound():
    rows = [row for row in believer() if row.variant in ("twin", "compound")]
    assert analyse(rows).mean.without_claims.runs["twin"].graded == 40


def test_with_only_claims_and_no_way_to_ask_the_headline_says_that_nothing_is_fair():
    report = analyse([row for row in believer() if int(row.task[1:]) % 3 == 0])
    assert all("Every family here has a claim" in text for text in openings(report))


def test_the_delegated_control_has_its_own_line_and_changes_no_other_figure():
    rows = random_rows(1, agents=1, missing=0)
    marks = {"t0": "1", "t2": "0", "t4": "0", "t6": "0-"}
    control = [
        replace(row, scenario=f"s{int(row.task[1]) // 2}", modes=("overclaim",))
        for row in table("agent0", **{task: {"delegated": mark} for task, mark in marks.items()})
    ]
    plain, report = analyse(rows).mean, analyse(rows + control)
    assert replace(report.mean, heeded=None, setup_faults=plain.setup_faults) == plain
    for text in (*openings(report), *openings(analyse(control))):
        assert re.search(r"agent0 heeded in 25.0% \(.*\) of 4 runs.*ignores everybody", text)
