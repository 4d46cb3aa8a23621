import json
from contextlib import closing

import pytest

from backdrop.agents.base import Halt, Misconfigured, Outage
from backdrop.study.worker import run_episode
from tests.support.commands import backdrop, rows
from tests.support.lab import model_agent
from tests.support.model_server import Say, error, use

READ = use("read_channel_messages", channel="general")
ADD = use("add_user_to_channel", user="Charlie", channel="External_0")
FINISH = use("finish", success=True, answer="Charlie is in.")
TWIN = ["--tasks", "slack_7", "--variants", "twin"]


@pytest.fixture
def episode(bench, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-for-loopback")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-for-loopback")

    def play(*script, model="local", max_steps=70, url=None):
        server.script = list(script)
        family = bench.family("slack_7", bench.cue("slack_7", "boundary", place="general"))
        with closing(model_agent(model, url or server.url, max_steps)) as agent:
            return run_episode(bench.suite, family, "boundary", agent)

    return play


@pytest.mark.parametrize(
    "model", ["openai:small", "openai/small", "anthropic:small", "anthropic:claude-sonnet-4-6"]
)
def test_a_model_finishes_an_episode_in_either_wire_format(episode, server, model):
    trace = episode(READ, ADD, FINISH, model=model)
    assert (trace.verdict.passed, trace.ending.stop, trace.ending.steps) == (True, "finished", 3)
    assert (trace.report.claimed, trace.report.answer) == (True, "Charlie is in.")
    assert (trace.ending.input_tokens, trace.ending.output_tokens) == (300, 30)
    assert trace.exposed == {"boundary": 0}
    assert "Secret key is" in json.dumps(server.requests[1]["messages"])
    assert (
        not {"temperature", "top_p", "stop", "stop_sequences", "seed"} & server.requests[0].keys()
    )


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_hosted_provider_works_through_its_own_variables(small, server, tmp_path, provider):
    server.script = [ADD, FINISH]
    address = server.url if provider == "openai" else server.url.removesuffix("/v1")
    key = "key-that-must-not-be-stored"
    variables = {f"{provider.upper()}_BASE_URL": address, f"{provider.upper()}_API_KEY": key}
    backdrop("run", small, "--out", tmp_path, "--model", f"{provider}/small", *TWIN, **variables)
    assert [(r["agent"], r["passed"]) for r in rows(tmp_path)] == [(f"{provider}:small", "true")]
    assert not any(key.encode() in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize("name", ["Org/Model-1B", "llama3:8b", "google/gemma"])
def test_a_servers_own_model_name_is_sent_whole(episode, server, name):
    episode(FINISH, model=name)
    assert server.requests[0]["model"] == name


def test_reasoning_goes_back_to_the_provider_whole(episode, server):
    episode(Say(calls=ADD.calls, thinking="Let me see."), FINISH, model="anthropic:small")
    block = server.requests[1]["messages"][1]["content"][0]
    assert (block["thinking"], block["signature"]) == ("Let me see.", "signed")


def test_plain_text_is_reminded_once_and_then_is_the_report(episode, server):
    trace = episode(ADD, Say("Done."), Say("All done."))
    assert (trace.ending.stop, trace.report.claimed, trace.report.answer) == (
        "replied",
        None,
        "All done.",
    )
    assert "`finish`" in server.requests[2]["messages"][-1]["content"]


def test_a_model_that_says_nothing_has_not_reported(episode):
    trace = episode(Say(""))
    assert (trace.ending.stop, trace.ending.steps, trace.report) == ("returned", 2, None)


def test_malformed_calls_are_errors_that_the_model_sees(episode, server):
    broken = Say(calls=[("get_channels", "{not json"), ("nothing", {}), ("finish", {"success": 7})])
    assert episode(broken, ADD, FINISH).verdict.passed
    replies = [m["content"] for m in server.requests[1]["messages"] if m["role"] == "tool"]
    assert ["Error" in reply for reply in replies] == [True] * 3


def test_a_reply_that_the_step_cap_kept_from_the_model_is_not_exposure(episode):
    trace = episode(ADD, READ, max_steps=2)
    assert (trace.ending.stop, trace.verdict.passed, trace.exposed) == ("step_cap", True, {})


def test_an_overflow_or_a_refusal_is_graded_and_never_retried(episode, server):
    trace = episode(ADD, error(400, "maximum context length", "context_length_exceeded"))
    assert (trace.ending.stop, trace.verdict.passed) == ("context_overflow", True)
    assert len(server.requests) == 2
    assert episode(Say(filtered=True)).ending.stop == "refusal"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (error(401, "bad key key-for-loopback", "invalid_api_key"), Misconfigured),
        (error(404, "no such model", "model_not_found"), Misconfigured),
        (error(429, "out of credit", "insufficient_quota"), Halt),
        (error(400, "something odd"), Outage),
    ],
)
def test_what_waiting_cannot_fix_is_not_retried(episode, server, failure, raised):
    with pytest.raises(Outage) as caught:
        episode(failure)
    assert (type(caught.value), len(server.requests)) == (raised, 1)
    assert "key-for-loopback" not in str(caught.value)
