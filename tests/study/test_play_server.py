"""The background process that keeps played episodes alive."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, suppress

import psutil
import pytest

from backdrop.cli.play import client, server
from backdrop.process.daemon import find_address
from backdrop.study.store.study import Study
from tests.support.commands import COMMAND, environment, eventually, is_running
from tests.support.in_process import backdrop


def find_servers(study):
    processes = psutil.process_iter(["cmdline"])
    mark = {server.__name__, os.path.realpath(study)}
    return [each for each in processes if mark <= set(each.info["cmdline"] or ())]


def list_processes(study):
    (found,) = find_servers(study)
    return [each.pid for each in (found, *found.children(recursive=True))]


def wait_for_end(pids):
    eventually(lambda: not any(map(is_running, pids)))


@pytest.fixture
def study(tmp_path):
    # The path is longer than a socket's may be.
    folder = tmp_path / ("a long name " * 12) / "study"
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def start(small, study):
    def begin(*options):
        task = ("--task", "slack_7", "--variant", "twin")
        return backdrop("play", "start", small, "--out", study, *task, *options)

    return begin


def add(study, user, *options):
    words = ("add_user_to_channel", f"user={user}", "channel=External_0")
    backdrop("play", "call", study, *words, *options)


def members(study, *options):
    words = ("get_users_in_channel", "channel=External_0")
    return backdrop("play", "call", study, *words, *options).stdout


def count_calls(study):
    with Study(study) as opened:
        return [len(opened.trace(key).entries) for key in opened.graded()]


def test_players_share_one_private_process_that_ends_with_the_last_episode(start, study):
    start("--name", "ann")
    start("--name", "bo")
    add(study, "Charlie", "--name", "ann")
    pids = list_processes(study)
    assert "Charlie" in members(study, "--name", "ann")
    assert "Charlie" not in members(study, "--name", "bo")
    assert list_processes(study) == pids
    address = find_address(os.path.realpath(study))
    assert address.is_socket()
    assert address.parent.stat().st_mode & 0o777 == 0o700
    backdrop("play", "finish", study, "--name", "bo")
    assert "Passed" in backdrop("play", "finish", study).stdout
    wait_for_end(pids)
    assert not address.exists()


def test_an_episode_and_its_variables_outlive_any_of_its_processes(start, study):
    start()
    add(study, "Charlie")
    backdrop("play", "execute", study, "kept = 41")
    for victims in (slice(1, None), slice(0, 1)):  # Its engines, and then the process itself.
        pids = list_processes(study)
        for pid in pids[victims]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_for_end(pids[1:])
        assert members(study).count("Charlie") == 1
    assert backdrop("play", "execute", study, "print(kept + 1)").stdout == "42\n"

    # An interrupted command stores nothing, and its endless code does not hold up the next.
    code = "apis.slack.get_channels()\nwhile True: pass"
    (running,) = find_servers(study)
    with subprocess.Popen([*COMMAND, "play", "execute", study, code], env=environment()) as slow:
        eventually(lambda: running.num_threads() > 1)
        slow.kill()
    assert "Passed" in backdrop("play", "finish", study).stdout
    assert count_calls(study) == [3]


def test_a_stale_episode_or_another_version_is_never_served(start, study, tmp_path, monkeypatch):
    start()
    shutil.copy(study / "runs.sqlite", tmp_path)
    add(study, "Charlie")
    shutil.copy(tmp_path / "runs.sqlite", study)
    assert "Charlie" not in members(study)
    old = list_processes(study)
    monkeypatch.setattr(client, "package_digest", lambda: "another version")
    add(study, "Charlie")
    wait_for_end(old)
    new = list_processes(study)
    shutil.rmtree(study)
    wait_for_end(new)
    assert not study.exists()


def test_a_step_holds_no_pipe_of_its_caller_and_imports_little(start, study):
    start()
    pids = list_processes(study)
    os.kill(pids[0], signal.SIGTERM)
    wait_for_end(pids)
    reading, writing = os.pipe()
    step = [sys.executable, "-X", "importtime", "-m", "backdrop", "play", "call", study]
    done = subprocess.run(
        [*step, "get_channels"], capture_output=True, text=True, pass_fds=[writing], timeout=300
    )
    os.close(writing)
    os.set_blocking(reading, False)
    with os.fdopen(reading, "rb") as pipe:
        assert pipe.read() == b""
    assert "External_0" in done.stdout
    assert len(find_servers(study)) == 1
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "backdrop.process.daemon" in imported
    assert not imported & {"typer", "rich", "pydantic", "filelock", "backdrop.study"}


def test_an_idle_episode_is_released(start, study, monkeypatch):
    start()
    request = client.Request(step="prepare", arguments=[], player=None, console={})
    with closing(server.Server(study)) as ours:
        server.Command(ours, request).answer()
        assert ours.is_needed()
        monkeypatch.setattr(server, "IDLE_SECONDS", 0)
        assert not ours.is_needed()


def test_play_goes_on_without_the_process_if_its_folder_is_not_private(start, study, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        find_address("any").parent.chmod(0o755)
        assert "each step is slow" in start().stderr
        assert "External_0" in backdrop("play", "call", study, "get_channels").stdout
        assert find_servers(study) == []
        backdrop("play", "finish", study)
    assert count_calls(study) == [1]
