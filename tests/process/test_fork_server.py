import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from backdrop.errors import DamagedTask, EngineError
from backdrop.process import fork_client
from backdrop.process.venv import Venv
from tests.support.commands import eventually, is_running

ENGINE = """
import os, time

def prepare(task):
    pass

class Session:
    def __init__(self, task, host):
        pass
    def pids(self):
        return [os.getpid(), os.getppid()]
    def variables(self):
        return list(os.environ)
    def hang(self):
        time.sleep(600)
    def fail(self):
        raise ValueError("broken\\nDamagedTask: only words")
    def damaged(self):
        raise type("DamagedTask", (Exception,), {})("no specs")
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKDROP_CACHE", str(tmp_path / "a cache"))
    (tmp_path / "engine.py").write_text(ENGINE)
    (tmp_path / "requirements.txt").write_text("")
    return tmp_path


@pytest.fixture
def hosted(toy):
    with closing(fork_client.ForkServer(Venv("toy", toy))) as running:
        yield running


def test_concurrent_first_uses_share_one_environment(toy):
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: Venv("toy", toy).python(), range(4)))
    (python,) = found
    assert subprocess.run([python, "-c", "pass"]).returncode == 0


def test_an_interrupted_set_up_is_started_again(toy):
    python = Venv("toy", toy).python()
    (python.parents[1] / "ready").unlink()
    (python.parents[1] / "half-written").touch()
    assert Venv("toy", toy).python() == python
    assert not (python.parents[1] / "half-written").exists()


def test_a_failed_install_gives_the_cause_and_is_not_kept(toy):
    (toy / "requirements.txt").write_text("./no-such-folder\n")
    for _ in range(2):
        with pytest.raises(EngineError, match="no-such-folder"):
            Venv("toy", toy).python()


def test_a_world_gets_none_of_the_users_environment(hosted, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "secret")
    assert "SOME_API_KEY" not in hosted.ask("", "variables")


def test_a_closed_world_exits(hosted):
    pid, _ = hosted.ask("", "pids")
    eventually(lambda: not is_running(pid))


def test_a_dead_engine_is_started_again(hosted):
    _, engine = hosted.ask("", "pids")
    os.kill(engine, signal.SIGKILL)
    eventually(lambda: not is_running(engine))
    assert hosted.ask("", "pids")[1] != engine


def test_an_engines_exception_is_an_error_and_never_a_verdict(hosted):
    with pytest.raises(EngineError, match="ValueError: broken"):
        hosted.ask("", "fail")


def test_a_damaged_task_is_known_by_the_exceptions_type_and_not_by_its_text(hosted):
    with pytest.raises(DamagedTask, match="its files are damaged: no specs"):
        hosted.ask("", "damaged")
    with pytest.raises(fork_client.SessionError):
        hosted.ask("", "fail")


def test_a_hung_world_is_ended(hosted, monkeypatch):
    with closing(hosted.fork("")) as world:
        pid, _ = world.ask("pids")
        monkeypatch.setattr(fork_client, "PATIENCE_SECONDS", 0.2)
        with pytest.raises(EngineError, match="did not answer"):
            world.ask("hang")
    eventually(lambda: not is_running(pid))


def test_worlds_exit_when_their_parent_is_killed(toy):
    script = (
        "import sys, pathlib; from backdrop.process.fork_client import ForkServer, Venv\n"
        "host = ForkServer(Venv('toy', pathlib.Path(sys.argv[1]))); world = host.fork('')\n"
        "print(*world.ask('pids'), flush=True); world.ask('hang')"
    )
    with subprocess.Popen([sys.executable, "-c", script, toy], stdout=subprocess.PIPE) as parent:
        pids = parent.stdout.readline().split()
        parent.kill()
    assert len(pids) == 2
    eventually(lambda: not any(is_running(int(pid)) for pid in pids))
