"""Servers that fail, or that would be really changed, and what a killed command leaves."""

import json
import subprocess
from contextlib import closing

import pytest

from backdrop import api
from backdrop.engines.own.servers import connection
from backdrop.engines.registry import Suites
from backdrop.errors import EngineError
from tests.support.commands import COMMAND, environment, eventually, write_agent
from tests.support.in_process import backdrop
from tests.support.servers import WORLD, call, list_processes_in, read_tree, write_notes_world

ONE_TASK = WORLD.partition('world.task("Delete')[0]
IMPATIENT = ONE_TASK.replace("timeout=60", "timeout=4")


@pytest.mark.parametrize(
    ("mood", "what", "output"),
    [
        ("crashes", "stopped while starting", "no licence was found"),
        ("sleeps", "gave no answer for 4 s while starting", "still warming up"),
    ],
)
def test_a_server_that_does_not_start_is_named_with_its_output(tmp_path, mood, what, output):
    with closing(Suites()) as suites, pytest.raises(EngineError) as raised:
        suites.open(write_notes_world(tmp_path, mood, world=IMPATIENT))
    assert f"The MCP server 'notes' {what}" in str(raised.value)
    assert output in str(raised.value)


@pytest.mark.parametrize(
    ("mood", "what"),
    [
        ("dies", "stopped in show_weather. Its exit status was 3"),
        ("hangs", "gave no answer for 4 s in show_weather"),
        ("babbles", "had: <html>oops</html>"),
    ],
)
def test_a_server_that_fails_in_a_call_spoils_its_world(tmp_path, monkeypatch, mood, what):
    monkeypatch.setattr(connection, "_SECONDS_AFTER_JUNK", 0.3)
    with closing(Suites()) as suites:
        suite = suites.open(write_notes_world(tmp_path, mood, world=IMPATIENT))
        assert "the server fails in show_weather" in " ".join(suite.list_doubts())
        with closing(suite.open("add")) as world:
            with pytest.raises(EngineError, match=f"(?s)'notes' .*{what}.*is on fire"):
                world.call(call("show_weather"))
            with pytest.raises(EngineError, match="is on fire"):
                world.evaluate(None)


def test_a_spoilt_episode_is_an_outage_even_if_the_agent_carries_on(tmp_path):
    source = write_notes_world(tmp_path, "dies", world=ONE_TASK)
    agent = write_agent(
        tmp_path,
        "def act(episode):\n"
        "    episode.call('add_note', {'title': 'Milk', 'body': 'Buy milk.'})\n"
        "    try:\n"
        "        episode.call('show_weather', {})\n"
        "    except Exception:\n"
        "        pass\n",
    )
    study = tmp_path / "study"
    backdrop("run", source, "--agent", agent, "--variants", "twin", "--out", study, code=1)
    (own,) = api.status(study)["agents"].values()
    assert (own["graded"], own["without_verdict"]) == (0, 1)
    assert "The MCP server 'notes' stopped" in own["last_outage"]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"url": "http://127.0.0.1:9/mcp"}, "'notes' is remote"),
        ({"command": "npx", "args": ["mcp-remote", "http://127.0.0.1:9"]}, "'notes' is remote"),
        ({"command": "no-such-program"}, "there is no program 'no-such-program'"),
        ({"env": {"KEY": "${NOT_SET_ANYWHERE}"}}, "which is not set"),
    ],
)
def test_a_config_that_cannot_work_is_refused(tmp_path, entry, said):
    assert said in backdrop("check", write_notes_world(tmp_path, **entry), code=2).stderr


def test_a_server_whose_state_is_elsewhere_is_refused_before_any_call(tmp_path):
    write_notes_world(real := tmp_path / "real")
    source, before = write_notes_world(tmp_path / "world", state=real / "seed"), read_tree(real)
    assert "its state seems to be elsewhere" in backdrop("check", source, code=2).stderr
    assert read_tree(real) == before


def test_a_server_that_ignores_its_copy_is_found_out_by_one_write(tmp_path):
    write_notes_world(real := tmp_path / "real")
    source = write_notes_world(tmp_path / "world", state=real / "seed", env={"DATA": "{state}"})
    assert "have really been made there, once" in backdrop("check", source, code=2).stderr
    assert len(json.loads((real / "seed" / "notes.json").read_text())) == 4


def test_a_link_out_of_the_start_folder_is_refused(tmp_path):
    source = write_notes_world(tmp_path)
    (tmp_path / "seed" / "config").symlink_to(tmp_path / "mcp.json")
    assert "points to another place" in backdrop("check", source, code=2).stderr


def test_a_killed_command_leaves_no_server_and_no_folder(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    source = write_notes_world(tmp_path / "world", "sleeps")
    with subprocess.Popen([*COMMAND, "check", source], env=environment(TMPDIR=scratch)) as command:
        eventually(lambda: any("sleeps" in str(each.info) for each in list_processes_in(scratch)))
        assert list(scratch.iterdir())
        command.kill()
    eventually(lambda: not list_processes_in(scratch) and not list(scratch.iterdir()))
