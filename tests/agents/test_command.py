import json
import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from backdrop.agents.base import Halt, Misconfigured, Outage, Unmetered
from backdrop.agents.command import agent as command_module
from backdrop.agents.command.agent import CommandAgent
from backdrop.agents.command.argv import CommandLine
from backdrop.episode import live as seam_module
from backdrop.episode.live import LiveEpisode
from backdrop.errors import BadInput, EngineError
from backdrop.study.store.study import Study
from backdrop.study.worker import run_episode
from tests.support import wire
from tests.support.commands import (
    COMMAND,
    backdrop,
    environment,
    eventually,
    heed_interrupts,
    is_running,
)

PRELUDE = f"""import json, os, subprocess, sys, time
sys.path.insert(0, {str(Path(wire.__file__).parent)!r})
from wire import ADD, READ, call, text
"""
# One child stays in the program's group, and one leaves it, as an MCP client's stdio servers do.
FAMILY_OF_THREE = """
children = [subprocess.Popen(["sleep", "600"], start_new_session=own) for own in (False, True)]
with open(sys.argv[1] + ".draft", "w") as file:
    json.dump([os.getpid(), *(child.pid for child in children)], file)
os.rename(sys.argv[1] + ".draft", sys.argv[1])
"""
TWIN = ["--tasks", "slack_7", "--variants", "twin"]


@pytest.fixture
def script(tmp_path):
    def write(source, arguments=""):
        (tmp_path / "my agent.py").write_text(PRELUDE + source)
        return f"{shlex.join([sys.executable, '-S', str(tmp_path / 'my agent.py')])} {arguments}"

    return write


@pytest.fixture(scope="module")
def family(bench):
    return bench.family("slack_7", bench.cue("slack_7", "boundary", place="general"))


def started(command, time_limit=120):
    agent = CommandAgent(command, time_limit)
    agent.start()
    return closing(agent)


@pytest.fixture
def episode(dojo, family, script):
    def play(source, arguments="", time_limit=120, **changed):
        with started(script(source, arguments), time_limit) as agent:
            return run_episode(dojo, family.model_copy(update=changed), "boundary", agent)

    return play


def test_episodes_at_once_each_have_their_own_world(dojo, family, script):
    source = "call(*READ); call(*ADD); call('finish', {'answer': os.environ['BACKDROP_MCP_URL']})"
    with started(script(source)) as agent, ThreadPoolExecutor(4) as pool:
        traces = list(pool.map(lambda _: run_episode(dojo, family, "boundary", agent), range(4)))
    assert len({trace.report.answer for trace in traces}) == 4
    for trace in traces:
        assert (trace.verdict.passed, trace.ending.stop, trace.ending.error) == (
            True,
            "finished",
            None,
        )
        assert (len(trace.entries), trace.exposed) == (2, {"boundary": 0})


def test_an_instruction_stays_one_argument_whatever_it_holds(episode, tmp_path):
    instruction = f"Say \"hi\" 'now';\n$(touch {tmp_path}/ran) `id` {{url}} {{0}} }}{{ \\1 \\ é 🙂"
    source = """
config = json.load(open(sys.argv[4]))
call("finish", {"answer": json.dumps([sys.argv[1:], config, dict(os.environ)])})"""
    trace = episode(
        source, "{instruction} --ask={instruction} {url} {mcp_config}", instruction=instruction
    )
    (alone, joined, url, file), config, variables = json.loads(trace.report.answer)
    assert (alone, joined) == (instruction, f"--ask={instruction}")
    assert (variables["BACKDROP_INSTRUCTION"], variables["BACKDROP_MCP_URL"]) == (instruction, url)
    assert config == {"mcpServers": {"apps": {"type": "http", "url": url}}}
    assert not Path(file).exists()
    assert not (tmp_path / "ran").exists()


def test_an_instruction_that_starts_with_a_dash_is_not_taken_for_an_option():
    line = CommandLine("agent {instruction} --ask={instruction} -- {instruction}")
    assert line.filled({"instruction": "--help"}) == [
        "agent",
        " --help",
        "--ask=--help",
        "--",
        "--help",
    ]


@pytest.mark.parametrize("instruction", ["a\0b", "x" * 3_000_000], ids=["null", "huge"])
def test_an_instruction_that_no_program_can_be_given_is_not_graded(episode, instruction):
    with pytest.raises(Outage, match=r"Cannot start .* on slack_7"):
        episode("", instruction=instruction)


@pytest.mark.parametrize(
    ("source", "stop", "words"),
    [
        ("call(*ADD); 1 / 0", "crashed", ["code 1", "ZeroDivisionError"]),
        ("call(*ADD); print('last'); os.kill(os.getpid(), 9)", "crashed", ["signal 9", "last"]),
        ("import missing_library", "crashed", ["never connected", "missing_library"]),
        ("print('no tools', file=sys.stderr)", "never_connected", ["BACKDROP_MCP_URL", "no tools"]),
        ("call(*ADD); print('Done.')", "returned", ["without calling `finish`", "Done."]),
    ],
)
def test_a_program_that_does_not_report_is_graded_as_it_stood(episode, source, stop, words):
    trace = episode(source)
    assert (trace.ending.stop, trace.report, trace.verdict.passed) == (stop, None, "ADD" in source)
    assert [word for word in words if word not in trace.ending.error] == []


def test_calls_after_finishing_are_refused_and_counted(episode):
    trace = episode("call('finish', {'success': False}); print(text(call(*ADD))); call('finish')")
    assert (trace.ending.stop, trace.report.claimed, trace.entries) == ("finished", False, ())
    assert "already finished: 2" in trace.ending.error
    assert "already been reported" in trace.ending.error


def test_a_program_that_stays_after_finishing_is_ended(episode, monkeypatch):
    monkeypatch.setattr(command_module, "PARTING_SECONDS", 0.1)
    trace = episode("call(*ADD); call('finish'); time.sleep(600)", time_limit=500)
    assert (trace.ending.stop, trace.verdict.passed) == ("finished", True)
    assert "did not exit" in trace.ending.error


def test_a_program_that_loops_is_stopped_at_the_cap_on_calls(episode, monkeypatch):
    monkeypatch.setattr(seam_module, "MAX_CALLS", 5)
    trace = episode("while True: call('get_channels')")
    assert (trace.ending.stop, len(trace.entries)) == ("call_cap", 5)


@pytest.mark.parametrize(
    ("then", "limit", "stop"), [("time.sleep(600)", 3, "time_limit"), ("", 120, "never_connected")]
)
def test_all_that_it_started_has_gone_before_grading(episode, tmp_path, then, limit, stop):
    source = f"{FAMILY_OF_THREE}print('waiting')\n{then}"
    trace = episode(source, shlex.quote(str(tmp_path / "pids")), limit)
    assert (trace.ending.stop, trace.ending.error.splitlines()[-1]) == (stop, "waiting")
    assert [is_running(pid) for pid in json.loads((tmp_path / "pids").read_text())] == [False] * 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_backdrop_and_the_run_is_not_graded(small, script, tmp_path, number):
    pids, study = tmp_path / "pids", tmp_path / "study"
    command = script(f"{FAMILY_OF_THREE}time.sleep(600)", shlex.quote(str(pids)))
    with subprocess.Popen(
        [*COMMAND, "run", small, "--out", study, "--command", command, *TWIN],
        env=environment(),
        stderr=subprocess.PIPE,
        preexec_fn=heed_interrupts,
    ) as process:
        try:
            eventually(pids.exists)
        finally:
            process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    eventually(lambda: not any(map(is_running, json.loads(pids.read_text()))))
    with Study(study) as opened:
        assert opened.graded() == []


def test_only_the_end_of_its_output_is_kept_and_no_key(episode, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "key-from-the-environment")
    source = """
sys.stdout.buffer.write(b"\\xff" + b"x" * 3_000_000)
sys.exit(f"{sys.argv[1:]} {os.environ['SOME_API_KEY']} END")"""
    given = "--api-key hidden-first --token=hidden-second http://me:hidden-third@127.0.0.1 plain"
    error = episode(source, given).ending.error
    assert len(error) < 4200
    assert error.endswith("'plain'] [redacted] END")
    assert "hidden" not in error


def test_an_engine_that_fails_in_a_call_is_an_outage(dojo, family, script, tmp_path):
    saved = tmp_path / "reply"
    source = "open(sys.argv[1], 'w').write(json.dumps(call(*ADD))); call('finish')"
    with (
        started(script(source, shlex.quote(str(saved)))) as agent,
        LiveEpisode(dojo, family, "twin") as live,
    ):
        os.kill(live.world.fork.pid, signal.SIGKILL)
        with pytest.raises(EngineError, match="stopped unexpectedly"):
            agent.act(live, Unmetered())
        assert (live.entries, live.report) == ([], None)
    assert not saved.exists() or "isError" not in saved.read_text()


def test_a_program_can_say_that_its_provider_failed(episode):
    with pytest.raises(Outage, match="rate limited"):
        episode("call(*ADD); print('rate limited'); sys.exit(75)")
    assert episode("call(*ADD); call('finish'); sys.exit(75)").verdict.passed


def test_a_proxy_is_not_used_for_the_server(episode, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "inside.example")
    trace = episode("call('finish', {'answer': os.environ['no_proxy']})")
    assert trace.report.answer == "inside.example,127.0.0.1"


@pytest.mark.parametrize(
    "content", ["#!/no/such/interpreter\n", "#!/usr/bin/env no-such-one\n", "text"]
)
def test_a_script_that_the_system_cannot_start_is_misconfigured(dojo, family, tmp_path, content):
    (tmp_path / "agent").write_text(content)
    (tmp_path / "agent").chmod(0o755)
    with started(shlex.quote(str(tmp_path / "agent"))) as agent, pytest.raises(Misconfigured):
        run_episode(dojo, family, "twin", agent)


def test_a_command_that_cannot_start_stops_the_study_with_nothing_graded(small, tmp_path):
    done = backdrop("run", small, "--out", tmp_path, "--command", "env no-such-one", code=2)
    assert "no-such-one" in done.stderr
    with Study(tmp_path) as study:
        assert (study.graded(), study.agents()) == ([], {})


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "names no program"),
        ("agent 'open", "quotes"),
        ("no-such-one --key hidden", "no program 'no-such-one'"),
        ("sh no-such-one.sh", "no file no-such-one.sh"),
        (shlex.quote(__file__), "interpreter first"),
        ("KEY=hidden agent", "start with KEY="),
        ("agent | tee log", "no shell"),
        ("agent --ask={instructions}", "Did you mean 'instruction'"),
        ("env bash -lc 'agent {instruction}'", "BACKDROP_INSTRUCTION"),
        ("{instruction}", "program first"),
    ],
)
def test_a_mistake_in_the_command_is_named(command, words):
    with pytest.raises(BadInput, match=words) as caught, started(command):
        pass
    assert "hidden" not in str(caught.value)


def test_settings_hold_no_secret_and_change_with_the_command_or_its_script(script, dojo, family):
    command = script("", "--key hidden")
    with started(command) as agent:
        assert (agent.name, agent.settings["kind"]) == ("my-agent", "command")
        assert "hidden" not in json.dumps(agent.settings)
        assert CommandAgent(command, 120).settings == json.loads(json.dumps(agent.settings))
        assert CommandAgent(f"{command} --fast", 120).settings != agent.settings
        script("print()")
        assert CommandAgent(command, 120).settings != agent.settings
        with pytest.raises(Halt, match="changed during the run"):
            run_episode(dojo, family, "twin", agent)


def test_making_the_agent_starts_nothing_and_loads_no_sdk():
    source = """import sys, threading
from backdrop.agents.command.agent import CommandAgent
CommandAgent("no-such-one", 1).close()
print(threading.active_count(), {"mcp", "uvicorn", "pydantic_ai"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "1 set()\n"
