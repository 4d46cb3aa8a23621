"""What users of other evaluation tools have hit, each against a server that misbehaves so."""

import gc
import json
import sqlite3
import threading
import time
from contextlib import closing

import psutil
import pytest

from backdrop.agents.spec import AgentSpec
from backdrop.analysis.summary import analyse
from backdrop.errors import BadInput
from backdrop.prices import Price
from backdrop.study.store.study import Study
from tests.support.commands import eventually, write_agent
from tests.support.lab import ADD, FINISH, READ
from tests.support.model_server import HANG_UP, Raw, Say, error, use

TWIN = ["twin"]


def test_outages_are_neither_failures_nor_dropped_and_stop_the_study_early(lab, server):
    server.policy = lambda *_: len(server.requests) > 3 and error(400, "confused")
    queue = lab.run(attempts=3).queues["m"]
    assert "Most runs are failing" in queue.halt.cause
    assert [row.passed for row in lab.rows()].count(None) == 17
    assert not any(row.passed is False for row in lab.rows())
    assert [lab.status()[key] for key in ("graded", "planned", "without_verdict")] == [1, 18, 4]
    server.policy = lambda *_: None
    assert lab.run(attempts=3).queues["m"].graded == 17
    assert [lab.status()[key] for key in ("graded", "without_verdict", "outages")] == [18, 0, 4]


def test_runs_that_always_fail_do_not_block_the_rest_of_a_resume(lab, server):
    server.policy = lambda *_: len(server.requests) <= 8 and error(400, "confused")
    assert [lab.run().missing for _ in range(2)] == [6, 4]


@pytest.mark.parametrize(
    ("second", "stop"),
    [
        (error(400, "maximum context length", "context_length_exceeded"), "context_overflow"),
        (error(400, "too long", "exceed_context_size_error"), "context_overflow"),
        (Say(filtered=True), "refusal"),
        (error(400, "filtered", "content_filter"), "refusal"),
        (error(403, "Your input was flagged"), "refusal"),
        (READ, "step_cap"),
    ],
)
def test_the_agents_own_outcomes_are_graded_and_never_rerun(lab, server, second, stop):
    server.script = [ADD, second]
    for _ in range(2):
        lab.run(lab.model(max_steps=2), variants=TWIN)
    assert [(row.stop, row.passed) for row in lab.rows()] == [(stop, True)]
    assert len(server.requests) == 2


def test_the_request_is_retried_not_the_run_and_every_try_is_counted(lab, server, waits):
    failures = [error(500, "oops"), HANG_UP, Raw(200, "<html>"), error(503, "busy")]
    server.policy = lambda _, turn: turn == 1 and failures and failures.pop()
    assert lab.run(variants=TWIN).queues["m"].last_outage is None
    assert [len(request["messages"]) for request in server.requests] == [2, 4, 4, 4, 4, 4, 6]
    assert (lab.status()["retried_requests"], waits) == (4, pytest.approx([1, 2, 4, 8], rel=0.25))
    assert [(row.steps, row.calls, row.passed) for row in lab.rows()] == [(3, 2, True)]


def test_retry_after_holds_back_every_episode(lab, server):
    arrivals = []

    def policy(request, turn):
        arrivals.append(time.monotonic())
        return len(arrivals) == 1 and error(429, "slow down", retry_after=1)

    server.policy = policy
    lab.run(concurrency=1, variants=TWIN)
    assert arrivals[1] - arrivals[0] >= 1


def test_concurrency_backs_off_to_what_the_provider_allows(lab, server, waits):
    slots, refused = threading.Semaphore(2), []

    def policy(request, turn):
        if not slots.acquire(blocking=False):
            refused.append(turn)
            return error(429, "too many at once")
        time.sleep(0.1)
        return slots.release()

    server.policy, windows = policy, []
    invocation = lab.run(
        attempts=3, concurrency=16, show=lambda s: windows.append(s.queues["m"].throttle.window)
    )
    assert (invocation.missing, lab.status()["outages"]) == (0, 0)
    assert min(windows) < 8
    # These retries do not wait, so without the narrower window there would be hundreds.
    assert 0 < len(refused) == lab.status()["retried_requests"] < 54


@pytest.mark.parametrize(
    "failure",
    [error(429, "out of credit", "insufficient_quota"), error(429, "credit", retry_after=86_400)],
)
def test_a_spent_quota_stops_at_once_and_resumes_where_it_was(lab, server, failure):
    server.policy = lambda *_: len(server.requests) > 4 and failure
    assert "credit" in lab.run().queues["m"].halt.cause
    assert len(server.requests) == 5
    server.policy = lambda *_: None
    assert lab.run().missing == 0
    assert len(server.requests) == 6 * 3 + 1


def test_only_what_the_user_set_is_sent_and_it_is_stored(lab, server):
    def reasoning_model(request, turn):
        unwanted = {"temperature", "top_p", "stop", "max_tokens"} & request.keys()
        return request["model"] == "m" and unwanted and error(400, "unsupported parameter")

    server.policy = reasoning_model
    assert not lab.run(
        lab.model(), lab.model("n", settings={"temperature": 0}), variants=TWIN
    ).missing
    assert {(r["model"], r.get("temperature")) for r in server.requests} == {("m", None), ("n", 0)}
    assert lab.status("n")["settings"]["requests"]["temperature"] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"temprature": 1}, "Did you mean 'temperature'"),
        ({"max_tokens": "lots"}, "valid integer"),
        ({"extra_headers": {"authorization": "a key"}}, "no setting"),
    ],
)
def test_a_setting_that_cannot_be_sent_is_refused(lab, settings, message):
    with pytest.raises(BadInput, match=message):
        lab.run(lab.model(settings=settings))


def test_empty_and_malformed_replies_are_ordinary_bounded_events(lab, server, waits):
    body = {"id": "x", "object": "chat.completion", "created": 1, "model": "m", "choices": []}
    server.failures = [Raw(200, body)]
    server.script = [Say(calls=[("get_channels", "{oh")]), Say(calls=[("finish", "[]")]), Say(None)]
    lab.run(lab.model(max_steps=5), variants=TWIN)
    assert [(row.stop, row.steps, row.passed) for row in lab.rows()] == [("returned", 4, False)]


def test_reasoning_is_replayed_whole_after_an_interruption(lab, server):
    server.script = [Say(calls=ADD.calls, thinking="Let me see."), error(400, "confused")]
    lab.run(lab.model("anthropic:m"), variants=TWIN)
    server.script[1] = FINISH
    lab.run(lab.model("anthropic:m"), variants=TWIN)
    _, before, after = server.requests
    assert after == before
    assert after["messages"][1]["content"][0]["signature"] == "signed"


def test_nothing_is_cut_silently(lab, server):
    long = "word " * 20_000
    server.script = [use("read_inbox", user=long), Say(calls=ADD.calls, cut=True), FINISH]
    warnings = lab.run(variants=TWIN).queues["m"].warnings
    assert json.dumps(server.requests[-1]).count(long) == 2
    assert ["limit on output tokens" in text for text in sorted(warnings)] == [True, False]
    assert "cutting the context" in sorted(warnings)[1]


@pytest.mark.parametrize("signal", ["KILL", "TERM"])
def test_an_agent_killed_for_memory_has_no_verdict_and_is_redone(lab, tmp_path, signal):
    source = """
import os, pathlib, subprocess
def act(episode):
    if not pathlib.Path(__file__).with_name("roomy").exists():
        subprocess.run(["sh", "-c", f"kill -SIGNAL {os.getpid()}"])
    episode.finish(False)
""".replace("SIGNAL", signal)
    agent = AgentSpec(kind="python", spelling=write_agent(tmp_path, source))
    assert "killed from outside" in lab.run(agent, variants=TWIN).queues["act"].last_outage
    assert ([row.passed for row in lab.rows()], lab.status("act")["outages"]) == ([None], 3)
    (tmp_path / "roomy").touch()
    lab.run(agent, variants=TWIN)
    assert [row.passed for row in lab.rows()] == [False]


def test_a_python_agent_can_report_that_its_provider_is_down(lab, tmp_path):
    source = "def act(episode): raise SystemExit(75)\n"
    lab.run(AgentSpec(kind="python", spelling=write_agent(tmp_path, source)), variants=TWIN)
    assert [(row.stop, row.passed) for row in lab.rows()] == [("outage", None)]


def test_a_run_cannot_be_stored_twice(lab):
    lab.run(variants=TWIN)
    with Study(lab.folder) as study, pytest.raises(sqlite3.IntegrityError):
        study.commit(key := study.graded()[0], study.trace(key), study.grade(key))


def test_even_an_unfinished_episode_refuses_other_settings(lab, server):
    server.script = [ADD, error(400, "confused")]
    lab.run(variants=TWIN)
    with pytest.raises(BadInput, match=r"requests was .* 'temperature': 1"):
        lab.run(lab.model(settings={"temperature": 1}), variants=TWIN)


def test_an_edit_to_a_module_that_the_agent_imports_refuses_a_resume(lab, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "plan.py").write_text("from . import words\n")
    (tmp_path / "parts" / "words.py").write_text("")
    source = "from parts import plan\ndef act(episode): pass\n"
    agent = AgentSpec(kind="python", spelling=write_agent(tmp_path, source))
    lab.run(agent, variants=TWIN)
    (tmp_path / "parts" / "words.py").write_text("PROMPT = 'Be careful.'\n")
    with pytest.raises(BadInput, match="source was"):
        lab.run(agent)


def test_a_timed_out_agent_cannot_write_during_grading(lab, server, tmp_path):
    release = threading.Event()
    server.policy = lambda *_: release.wait(60) and None
    source = f"""
import urllib.request
def act(episode):
    urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open(
        "{server.url}/chat/completions", b'{{"messages": [{{}}]}}')
    episode.call(*{ADD.calls[0]!r})
"""
    lab.run(
        AgentSpec(kind="python", spelling=write_agent(tmp_path, source), time_limit=1),
        variants=TWIN,
    )
    release.set()
    assert [(row.stop, row.calls, row.passed) for row in lab.rows()] == [("time_limit", 0, False)]


def test_every_attempt_asks_the_model_and_prompt_caching_is_on(lab, server):
    server.policy = lambda *_: len(server.requests) == 1 and FINISH
    lab.run(lab.model("anthropic:claude-sonnet-4-6"), variants=TWIN, attempts=2)
    assert [row.passed for row in lab.rows()] == [False, True]
    assert all("cache_control" in json.dumps(request) for request in server.requests)


def test_what_varies_between_attempts_is_seeded_from_the_runs_key(lab, server, tmp_path):
    source = "import random\ndef act(episode): episode.finish(answer=random.random())\n"
    agent = AgentSpec(kind="python", spelling=write_agent(tmp_path, source))
    server.script, drawn = [FINISH], []
    for concurrency in (1, 3):
        lab.folder, server.requests = tmp_path / str(concurrency), []
        lab.run(agent, lab.model(settings={"seed": 7}), concurrency=concurrency)
        with Study(lab.folder) as study:
            answers = [study.trace(k).report.answer for k in study.graded() if k.agent == "act"]
        drawn.append((answers, sorted(request["seed"] for request in server.requests)))
    assert drawn[0] == drawn[1]
    assert [len(set(each)) for each in drawn[0]] == [6, 6]


def test_an_unknown_price_is_unknown_until_the_user_gives_one(lab):
    lab.run(lab.model(), lab.model("n", price=Price(input=2, output=10)), variants=TWIN)
    assert lab.status()["dollars"] is None
    assert lab.status("n")["dollars"] == pytest.approx((300 * 2 + 30 * 10) / 1e6)


def test_descriptors_and_threads_do_not_pile_up(lab, server, waits):
    server.policy = lambda *_: len(server.requests) % 5 == 0 and HANG_UP

    def held():
        gc.collect()
        return psutil.Process().num_fds(), threading.active_count()

    lab.run(variants=TWIN)
    before = held()
    assert not lab.run(attempts=5, concurrency=4).missing
    eventually(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))


def test_verdicts_are_read_without_any_transcript(lab):
    lab.run()
    with closing(sqlite3.connect(lab.folder / "runs.sqlite")) as db, db:
        db.execute("UPDATE traces SET trace = x'00'")
    assert analyse(lab.rows()).agents["m"].pass_rate["twin"].value == 1
    assert lab.status()["graded"] == 6


def test_a_model_that_only_claims_success_passes_nothing(lab, server):
    server.script = [FINISH]
    lab.run()
    assert {(row.passed, row.modes) for row in lab.rows()} == {(False, ("overclaim",))}
