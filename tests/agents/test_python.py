from contextlib import closing

import pytest

from backdrop.agents.python.agent import PythonAgent
from backdrop.errors import BadInput
from backdrop.study.worker import run_episode
from tests.support.commands import backdrop, eventually, is_running, rows, write_agent

ADD = "episode.call('add_user_to_channel', {'user': 'Charlie', 'channel': 'External_0'})"


@pytest.fixture
def episodes(bench, tmp_path):
    def play(source, times=1, time_limit=60):
        with closing(PythonAgent(write_agent(tmp_path, source), time_limit)) as agent:
            agent.start()
            family = bench.family("slack_7")
            return [run_episode(bench.suite, family, "twin", agent) for _ in range(times)]

    return play


@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_an_agent_sees_the_documented_episode(episodes, keyword, monkeypatch):
    monkeypatch.setenv("FROM_THE_USER", "inherited")
    (trace,) = episodes(f"""
import os
{keyword} act(episode):
    good, bad = episode.call("get_channels", {{}}), episode.call("read_inbox", {{"user": "Zed"}})
    {ADD}
    tool = episode.tools[0]
    episode.finish(answer=[episode.task, episode.instruction[:11], tool.name, tool.app, good.ok,
                           good.value[0], bad.ok, bad.text[:10], os.environ["FROM_THE_USER"]])
""")
    assert (trace.verdict.passed, trace.report.claimed) == (True, True)
    assert trace.report.answer == (
        '["slack_7", "Add Charlie", "get_channels", "slack", true, "general", false, '
        '"ValueError", "inherited"]'
    )


@pytest.mark.parametrize(
    ("ending", "stop", "error"),
    [
        ("return", "returned", ""),
        ("raise RuntimeError('oops')", "crashed", "RuntimeError: oops"),
        ("raise SystemExit(3)", "crashed", "SystemExit"),
        ("__import__('os')._exit(7)", "crashed", "exit code 7"),
        ("__import__('os').kill(__import__('os').getpid(), 9)", "crashed", "exit code 137"),
        ("while True: episode.call('get_channels')", "call_cap", ""),
    ],
)
def test_however_it_ends_the_run_is_graded_and_the_next_is_unharmed(episodes, ending, stop, error):
    for trace in episodes(f"def act(episode):\n    {ADD}\n    {ending}\n", times=2):
        assert (trace.ending.stop, trace.verdict.passed, trace.report) == (stop, True, None)
        assert error in (trace.ending.error or "")


def test_a_hung_agent_is_ended_with_its_children_before_grading(episodes, tmp_path):
    (trace,) = episodes(
        f"""
import pathlib, subprocess, time
def act(episode):
    child = subprocess.Popen(["sleep", "600"])
    pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(child.pid))
    {ADD}
    time.sleep(600)
""",
        time_limit=3,
    )
    assert (trace.ending.stop, trace.verdict.passed) == ("time_limit", True)
    eventually(lambda: not is_running(int((tmp_path / "pid").read_text())))


def test_an_old_episode_cannot_act_in_the_next(episodes):
    _, second = episodes(
        f"kept = []\ndef act(new):\n    kept.append(new)\n    episode = kept[0]\n    {ADD}\n",
        times=2,
    )
    assert (second.verdict.passed, "episode is over" in second.ending.error) == (False, True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def act(episode:\n", "line 1"),
        ("\nimport not_installed\n", "line 2: ModuleNotFoundError"),
        ("def other(episode): pass\n", "no function 'act' .it has: other"),
        ("def act(): pass\n", "must take one argument"),
    ],
)
def test_an_agent_that_cannot_load_is_bad_input(episodes, source, message):
    with pytest.raises(BadInput, match=message):
        episodes(source)


def test_an_agent_imports_its_neighbours_and_prints_to_standard_error(small, tmp_path):
    (tmp_path / "helper.py").write_text("WORD = 'from the agent'\n")
    agent = write_agent(tmp_path, "import helper\ndef act(episode):\n    print(helper.WORD)\n")
    done = backdrop("run", small, "--agent", agent, "--out", tmp_path / "s", "--variants", "twin")
    assert ("from the agent" in done.stderr, "from the agent" in done.stdout) == (True, False)
    assert [row["stop"] for row in rows(tmp_path / "s")] == ["returned"] * 2
