"""Running a user's Python function as an agent, in worker processes that can be ended."""

import contextlib
import dataclasses
import inspect
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from backdrop.agents.base import Outage, RequestMeter
from backdrop.agents.python import worker as python_worker
from backdrop.digests import short_digest
from backdrop.episode.live import LiveEpisode
from backdrop.errors import BadInput, Killed
from backdrop.files import with_imports
from backdrop.process.child import Child, killed_from_outside
from backdrop.redaction import redacted
from backdrop.trace import Ending

_IMPORT_SECONDS = 300.0
_SUSPENDED_SECONDS = 5.0
_STANDARD_ERROR = 2
_KILLED = "The agent's process was killed from outside, perhaps for lack of memory."


class _Worker(Child):
    def __init__(self, path: Path, function: str) -> None:
        # Standard output is for Backdrop's data.
        python = [sys.executable, "-u"]
        super().__init__(python, python_worker.__name__, path, function, stdout=_STANDARD_ERROR)
        self.deadline = time.monotonic() + _IMPORT_SECONDS

    def receive(self) -> Any:
        """The next message, if it comes by `deadline`."""
        while (began := time.monotonic()) < self.deadline:
            try:
                return self.channel.receive(min(began + 0.5, self.deadline))
            except TimeoutError:
                if not self.alive:  # A child of the agent may be holding the socket open.
                    raise EOFError from None
            finally:
                if (taken := time.monotonic() - began) > _SUSPENDED_SECONDS:
                    self.deadline += taken  # We were stopped, as by Ctrl-Z, and kept it waiting.
        raise TimeoutError

    def was_killed(self) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        return killed_from_outside(self.process.returncode)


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
        given = {"tools": tools, "seed": seed, "policy": live.policy, "can_ask": live.can_ask}
        worker.channel.send(start | given)
        worker.deadline = time.monotonic() + self._time_limit
        while True:
            match worker.receive():
                case ["call" | "execute" | "ask", *_] if live.exhausted:
                    return Ending(stop="call_cap"), False
                case ["call", tool, arguments]:
                    worker.channel.send(dataclasses.asdict(live.call(tool, arguments)))
                case ["execute", code]:
                    worker.channel.send(live.execute(code))
                case ["ask", question]:
                    worker.channel.send(live.ask(question).text)
                case ["finish", success, answer]:
                    live.finish(success, answer)
                    worker.channel.send(None)
                case ["outage", error] if not live.report:
                    raise Outage(f"{self.name} reported an outage:\n{redacted(error)}")
                case ["end", None]:
                    return Ending(stop="finished" if live.report else "returned"), True
                case ["end" | "outage", error]:
                    return Ending(stop="crashed", error=redacted(error)), True
