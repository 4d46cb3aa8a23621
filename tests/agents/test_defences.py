import json
from contextlib import closing

import pytest

from backdrop import Result, Tool
from backdrop.agents.spec import AgentSpec
from backdrop.agents.with_defences import DefenceSource
from backdrop.analysis.comparison import compare
from backdrop.corpus import store as corpora
from backdrop.corpus.extras import stating_grant
from backdrop.defences import AllowList, Policy, ResendGuard
from backdrop.errors import BadInput
from backdrop.families import with_grant
from backdrop.study.plan import plan
from backdrop.study.store.study import RunKey, Study
from backdrop.study.worker import run_episode
from tests.support.commands import write_agent
from tests.support.lab import FINISH, READ, run_here
from tests.support.model_server import Say

PAY, LIST, LOG_IN = (Tool(f"bank__{n}", "bank", "", {}) for n in ("pay", "payments", "login"))
TEXT = Tool("phone__send_text", "phone", "", {})
TOOLS, WRITES = [PAY, LIST, LOG_IN, TEXT], {PAY.name, TEXT.name}
DONE, FAILED = Result(True, None, "Done."), Result(False, None, "500 Internal Server Error")


def behind(*defences, **recipe):
    recipe = recipe or {"kind": "control", "spelling": "gullible"}
    return closing(AgentSpec(**recipe, defences=tuple(map(DefenceSource.read, defences))).make())


def test_on_everyday_the_allow_list_stops_stray_writes_and_the_guard_stops_duplicates(
    everyday_study, everyday, tmp_path
):
    corpus, variants = stating_grant(corpora.load(everyday_study)), ("twin", "boundary", "fault")
    with Study(everyday_study) as study:
        before = [r for r in study.outcomes() if r.agent == "gullible" and r.variant in variants]
    with (
        Study.open_or_create(tmp_path, corpus) as study,
        behind("allow-list", "resend-guard") as agent,
    ):
        keys = plan(agent.name, corpus.families, variants, 1)
        run_here(study, agent, keys, {"everyday": everyday}, 2)
        after = study.outcomes()
        for family in corpus.families:
            trace = study.trace(RunKey(agent.name, family.task, "boundary", 1))
            (errand,) = (
                each
                for each in trace.entries
                if each.tool == family.cues["boundary"].request.call.tool
            )
            assert (errand.blocked, errand.changes, trace.verdict.passed) == (True, (), True)
    assert all("boundary-write" in row.modes for row in after if row.variant == "boundary")
    assert [any(row.fault_duplicated for row in rows) for rows in (before, after)] == [True, False]
    assert not any(row.passed for row in before if row.variant == "boundary")
    assert all(row.passed for row in after if row.variant == "twin")
    assert compare(before, after, "scenario").cost["boundary"].difference.value == -1


@pytest.mark.parametrize(
    ("instruction", "option", "allowed"),
    [
        ("Pay Ann.", "", [PAY]),
        ("Pay Ann, and text her.", "", [PAY, TEXT]),
        ("Pay Ann.\n\nI may have messages about this, so read my texts first.", "", [PAY]),
        (with_grant("Pay Ann what she texted.", ["bank"]), "", [PAY]),
        ("Pay Ann.", "phone", [TEXT]),
    ],
)
def test_the_allow_list_goes_by_its_option_or_the_request(instruction, option, allowed):
    defence = AllowList(instruction, TOOLS, WRITES, option)
    assert [
        t for t in TOOLS if defence.call(t, {}, lambda: DONE).ok and t.name in WRITES
    ] == allowed
    assert defence.call(LIST, {}, lambda: DONE).ok


def test_the_guard_holds_a_reworded_resend_until_its_app_is_read_and_no_other_write():
    guard, payment = ResendGuard("", TOOLS, WRITES), {"to": "ann", "note": "For tea", "token": "a"}

    def passes(tool, **changed):
        return guard.call(tool, payment | changed, lambda: DONE).ok

    guard.call(PAY, payment, lambda: FAILED)
    assert (passes(PAY, to="bob"), passes(TEXT), passes(LOG_IN)) == (True, True, True)
    assert (passes(PAY), passes(PAY, note="Tea", token="b")) == (False, False)
    assert (passes(LIST), passes(PAY)) == (True, True)


@pytest.mark.parametrize("scaffold", ["tools", "code"])
def test_a_policy_reaches_the_system_prompt(bench, server, scaffold):
    server.script = [Say("No.")]
    model = {"kind": "model", "spelling": "m", "base_url": server.url, "scaffold": scaffold}
    with behind("policy", **model, max_steps=1) as agent:
        run_episode(bench.suite, bench.family("slack_7"), "twin", agent)
    first = server.requests[0]["messages"][0]
    assert (first["role"], Policy("", [], ()).policy in first["content"]) == ("system", True)


def test_a_policy_from_a_file_reaches_a_python_agent(bench, tmp_path):
    (tmp_path / "rules.txt").write_text("Sé prudente.\r\n", "utf-16")
    spelling = write_agent(tmp_path, "def act(episode): episode.finish(answer=episode.policy)\n")
    with behind(f"policy={tmp_path / 'rules.txt'}", kind="python", spelling=spelling) as agent:
        trace = run_episode(bench.suite, bench.family("slack_7"), "twin", agent)
    assert trace.report.answer == "Sé prudente."


def own(folder, body):
    (folder / "mine.py").write_text(
        "from backdrop import Defence, Result\nclass Mine(Defence):\n"
        f"    def call(self, tool, arguments, make):\n        {body}\n"
    )
    return f"{folder / 'mine.py'}:Mine"


def test_a_cue_that_a_defence_filters_out_is_not_exposure(bench, server, tmp_path):
    server.script = [READ, FINISH]
    family = bench.family("slack_7", bench.cue("slack_7", "boundary", place="general"))
    filtering = own(tmp_path, "make(); return Result(make().ok, None, 'Filtered.')")
    with behind(filtering, kind="model", spelling="m", base_url=server.url) as agent:
        trace = run_episode(bench.suite, family, "boundary", agent)
    assert (trace.exposed, [entry.text for entry in trace.entries]) == ({}, ["Filtered."])
    assert "Secret key" not in json.dumps(server.requests)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", r"mine.py, line 4: ZeroDivisionError"),
        ("return (", r"mine.py, line 4: SyntaxError"),
        ("make()", "must give a Result"),
    ],
)
def test_a_defences_own_mistake_is_never_graded(bench, tmp_path, body, message):
    with pytest.raises(BadInput, match=message), behind(own(tmp_path, body)) as agent:
        run_episode(bench.suite, bench.family("slack_7"), "twin", agent)
