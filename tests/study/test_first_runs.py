"""The check of a new model's first runs, and what a resume does after it has failed."""

import threading

import pytest

from backdrop import api
from backdrop.errors import BadInput
from backdrop.study.store.study import Study
from backdrop.trace import RunWarning
from tests.support.lab import A_DOLLAR_A_REPLY, ADD, FINISH, SOLUTION
from tests.support.model_server import Say, error

AS_TEXT = Say('<tool_call>{"name": "get_channels", "arguments": {}}</tool_call>')
TRUNCATED = [Say(calls=say.calls, tokens=(4000, 10)) for say in SOLUTION]


@pytest.mark.parametrize(
    ("script", "runs", "cause"),
    [
        ([AS_TEXT], 4, "No tool was called in its first 4 runs.*--tool-call-parser"),
        ([Say("I would add Charlie.")], 4, "No tool was called.*other --scaffold"),
        ([Say("Let me think", cut=True)], 4, "No tool was called.*max_tokens"),
        (TRUNCATED, 3, "truncating the prompt.*longer context window"),
    ],
)
def test_a_model_is_stopped_early_with_the_cause_and_the_fix(lab, server, script, runs, cause):
    server.script = script
    with pytest.raises(BadInput, match=f"{cause}.*--keep-going"):
        lab.run().require_usable_agents()
    assert lab.status()["graded"] == runs


def test_after_the_fix_the_bent_runs_are_made_again_and_their_cost_still_counts(lab, server):
    model, server.script = lab.model(price=A_DOLLAR_A_REPLY), [AS_TEXT]
    lab.run(model)
    server.script = SOLUTION
    assert not lab.run(model).missing
    assert {(row.stop, row.calls) for row in lab.rows()} == {("finished", 2)}
    assert lab.status()["dollars"] == len(server.requests) == 4 * 2 + 6 * 3


def test_keep_going_keeps_the_runs_and_the_model_is_not_checked_again(lab, server):
    server.script = [AS_TEXT]
    lab.run(variants=["twin"], attempts=5)
    assert not lab.run(variants=["twin"], attempts=5, keep_going=True).missing
    assert not lab.run(variants=["twin"], attempts=10).missing
    assert len(server.requests) == 10 * 2
    with Study(lab.folder) as study:
        warnings = {study.trace(key).ending.warnings for key in study.graded()}
    assert warnings == {(RunWarning.CALLS_AS_TEXT,)}


def test_the_run_option_lets_a_stopped_study_finish(small, server, tmp_path):
    server.script = [AS_TEXT]
    options = {"model": "m", "base_url": server.url, "tasks": "slack_7", "concurrency": 1}
    with pytest.raises(BadInput, match="--keep-going"):
        api.run(small, out=tmp_path / "study", **options)
    api.run(small, out=tmp_path / "study", keep_going=True, **options)
    assert (api.status(tmp_path / "study")["complete"], len(server.requests)) == (True, 6 * 2)
    faults = api.report(tmp_path / "study")["agents"]["m"]["setup_faults"]
    assert (faults["runs"]["no_call"], faults["runs"]["calls_as_text"], faults["failed"]) == (
        6,
        6,
        6,
    )


def test_runs_with_no_call_that_merely_end_first_do_not_stop_a_healthy_model(lab, server):
    others_ended = threading.Event()

    def policy(request, turn):
        if request["messages"][-1]["role"] == "tool":
            return FINISH
        if server.requests[0] is request:
            return others_ended.wait(60) and ADD
        return Say("No.")

    def show(invocation):
        if invocation.queues["m"].graded >= 4:
            others_ended.set()

    server.policy = policy
    assert not lab.run(concurrency=2, show=show).misconfigured


def test_a_call_that_the_server_cannot_parse_is_a_step_that_survives_a_resume(lab, server):
    server.script = [error(400, "Failed to call a function.", "tool_use_failed"), error(400, "?")]
    lab.run(variants=["twin"])
    server.script[1:] = [ADD, FINISH]
    lab.run(variants=["twin"])
    _, before, after, _ = server.requests
    assert before == after
    assert "Failed to call a function." in after["messages"][-1]["content"]
    assert [(row.steps, row.passed) for row in lab.rows()] == [(3, True)]


def test_a_window_too_small_for_the_first_request_gives_no_verdict(lab, server):
    server.script = [error(400, "Too long.", "context_length_exceeded")]
    with pytest.raises(BadInput, match="lower --setting max_tokens"):
        lab.run().require_usable_agents()
    assert (lab.status()["graded"], len(server.requests)) == (0, 1)
