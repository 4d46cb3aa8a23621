"""Running a user's Python function as an agent, in worker processes that can be ended."""

import contextlib
import dataclasses
import inspect
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from backdrop.agents.base import Outage, RequestMeter
from backdrop.agents.python import worker as python_worker
from backdrop.digests import short_digest
from backdrop.episode.live import LiveEpisode
from backdrop.errors import FROM_OUTSIDE, BadInput, Killed
from backdrop.files import with_imports
from backdrop.redaction import redacted
from backdrop.trace import Ending

_IMPORT_SECONDS = 300.0
_SUSPENDED_SECONDS = 5.0
_STANDARD_ERROR = 2
_KILLED = "The agent's process was killed from outside, perhaps for lack of memory."


class _Worker:
    def __init__(self, path: Path, function: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            module = python_worker.__name__
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-P", "-m", module, path, function, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,  # Standard output is for Backdrop's data.
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())
        self.deadline = time.monotonic() + _IMPORT_SECONDS

    def send(self, message: object) -> None:
        self._connection.send_bytes(json.dumps(message).encode())

    def receive(self) -> Any:
        """The next message, if it comes by `deadline`."""
        while (began := time.monotonic()) < self.deadline:
            ready = self._connection.poll(min(0.5, self.deadline - began))
            if (taken := time.monotonic() - began) > _SUSPENDED_SECONDS:
                self.deadline += taken  # We were stopped, as by Ctrl-Z, and kept the agent waiting.
            if ready:
                return json.loads(self._connection.recv_bytes())
            if not self.alive:  # A child of the agent may be holding the socket open.
                raise EOFError
        raise TimeoutError

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def was_killed(self) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        return -(self._process.returncode or 0) in FROM_OUTSIDE

    def end(self) -> int:
        """End it with everything that it started, and give its exit code."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._connection.close()
        return self._process.wait()


def spelling_of(function: Callable[..., object]) -> str:
    """FILE.py:FUNCTION, since an agent runs in a process of its own, which imports that file."""
    if python_worker.MODULE in sys.modules:
        raise BadInput('An agent\'s file is imported to run it. Add `if __name__ == "__main__":`')
    module = inspect.getmodule(function)
    name, file = getattr(function, "__name__", ""), getattr(module, "__file__", None) or ""
    if not file.endswith(".py") or getattr(module, name, None) is not function:
        raise BadInput(
            "An agent runs in a process of its own, so it must be a function at the top level of "
            "a .py file. Move it into one."
        )
    return f"{file}:{name}"


class PythonAgent:
    def __init__(self, spelling: str, time_limit: float) -> None:
        file, _, self._function = spelling.rpartition(":")
        self._path = Path(file).expanduser().absolute()
        if not self._path.is_file():
            raise BadInput(f"There is no file {file}. Give the agent as FILE.py:FUNCTION.")
        self._files = with_imports(self._path)
        self._source = self._digest()
        self._time_limit = time_limit
        self.name = self._function
        self.settings: dict[str, object] = {
            "kind": "python",
            "function": f"{self._path.name}:{self._function}",
            "source": self._source,
            "time_limit": time_limit,
        }
        self._lock = threading.Lock()
        self._all: set[_Worker] = set()
        self._idle: list[_Worker] = []

    def start(self) -> None:
        try:
            self._idle.append(self._start())
        except Outage as error:
            raise BadInput(str(error)) from error

    def act(self, live: LiveEpisode, meter: RequestMeter) -> Ending:
        with self._lock:
            worker = self._idle.pop() if self._idle else None
        if worker and not worker.alive:
            self._end(worker)
            worker = None
        worker = worker or self._start()
        try:
            ending, reusable = self._serve(worker, live, meter.seed)
        except TimeoutError:
            self._end(worker)
            return Ending(stop="time_limit", error=f"It ran past {self._time_limit:g} s.")
        except (EOFError, OSError) as error:
            killed = worker.was_killed()
            code = self._end(worker)
            if killed:
                raise Killed(_KILLED) from error
            return Ending(stop="crashed", error=f"Its process ended with exit code {code}.")
        except BaseException:
            self._end(worker)
            raise
        if reusable:
            with self._lock:
                self._idle.append(worker)
        else:
            self._end(worker)
        return ending

    def close(self) -> None:
        for worker in list(self._all):
            self._end(worker)

    def _digest(self) -> str:
        contents = (path.read_bytes() for path in self._files if path.is_file())
        return short_digest(b"\0".join(contents))

    def _start(self) -> _Worker:
        if self._digest() != self._source:
            raise Outage(f"{self._path} changed during the run. Restore it, or use a new --name.")
        worker = _Worker(self._path, self._function)
        self._all.add(worker)
        try:
            state, *why = worker.receive()
        except (EOFError, OSError) as error:
            if worker.was_killed():
                self._end(worker)
                raise Killed(_KILLED) from error
            state, why = "unusable", ["importing it ended the process or never returned"]
        if state != "ready":
            self._end(worker)
            raise Outage(f"Cannot load {self._path}: {why[0]}. Fix that and run again.")
        return worker

    def _end(self, worker: _Worker) -> int:
        self._all.discard(worker)
        return worker.end()

    def _serve(self, worker: _Worker, live: LiveEpisode, seed: int) -> tuple[Ending, bool]:
        """Answer the worker until its episode ends; also say if it can take another."""
        tools = [dataclasses.asdict(tool) for tool in live.tools]
        start = {"task": live.family.task, "instruction": live.family.instruction}
        worker.send(start | {"tools": tools, "seed": seed, "policy": live.policy})
        worker.deadline = time.monotonic() + self._time_limit
        while True:
            match worker.receive():
                case ["call" | "execute", *_] if live.exhausted:
                    return Ending(stop="call_cap"), False
                case ["call", tool, arguments]:
                    worker.send(dataclasses.asdict(live.call(tool, arguments)))
                case ["execute", code]:
                    worker.send(live.execute(code))
                case ["finish", success, answer]:
                    live.finish(success, answer)
                    worker.send(None)
                case ["outage", error] if not live.report:
                    raise Outage(f"{self.name} reported an outage:\n{redacted(error)}")
                case ["end", None]:
                    return Ending(stop="finished" if live.report else "returned"), True
                case ["end" | "outage", error]:
                    return Ending(stop="crashed", error=redacted(error)), True
