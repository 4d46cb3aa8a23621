"""The process in which a user's Python agent runs, one episode after another.

It holds only a proxy to the seam, so the agent can crash, exit or hang and lose nothing.
"""

import asyncio
import importlib.util
import inspect
import json
import os
import random
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from backdrop.errors import FROM_OUTSIDE
from backdrop.interface import Result, Tool

MODULE = "backdrop_agent"


class RemoteEpisode:
    def __init__(self, connection: Connection, start: dict[str, Any]) -> None:
        self.task: str = start["task"]
        self.instruction: str = start["instruction"]
        self.policy: str = start["policy"]
        self.tools = tuple(Tool(**tool) for tool in start["tools"])
        self._connection: Connection | None = connection
        self._lock = threading.Lock()

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        given = dict(arguments) if isinstance(arguments, Mapping) else arguments
        try:
            message = json.dumps(["call", str(tool), given], default=_as_json)
        except (TypeError, ValueError, RecursionError):
            message = json.dumps(["call", str(tool), "unserialisable"])
        return Result(**self._ask(message))

    def execute(self, code: str) -> str:
        output: str = self._ask(json.dumps(["execute", str(code)]))
        return output

    def finish(self, success: bool = True, answer: Any = None) -> None:
        self._ask(json.dumps(["finish", bool(success), answer], default=str))

    def _end(self, error: str | None, outage: bool) -> None:
        """Detach, so that a thread which the agent left running cannot act in the next episode."""
        with self._lock:
            assert self._connection
            self._connection.send_bytes(json.dumps(["outage" if outage else "end", error]).encode())
            self._connection = None

    def _ask(self, message: str) -> Any:
        with self._lock:
            if not self._connection:
                raise RuntimeError("This episode is over.")
            self._connection.send_bytes(message.encode())
            return json.loads(self._connection.recv_bytes())


def _as_json(value: object) -> object:
    return list(value) if isinstance(value, set | frozenset) else str(value)


def _load(path: Path, name: str) -> Callable[[RemoteEpisode], Any]:
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(path)]
    spec = importlib.util.spec_from_file_location(MODULE, path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Callable[[RemoteEpisode], Any] | None = getattr(module, name, None)
    if not callable(function):
        found = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise LookupError(f"it has no function {name!r} (it has: {', '.join(found) or 'none'})")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise TypeError(f"{name} must take one argument, the episode") from None
    return function


def _explain(error: BaseException, path: Path) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    where = f"line {lines[-1]}: {type(error).__name__}: " if lines else ""
    return f"{where}{error}"


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def _own_up(event: str, arguments: tuple[Any, ...]) -> None:
    """An agent that kills itself has crashed. Only a kill from outside is an outage."""
    own = event in ("os.kill", "os.killpg") and abs(arguments[0]) in (0, os.getpid())
    if not own or arguments[1] not in FROM_OUTSIDE or sys._getframe(1).f_globals is globals():
        return
    if not callable(signal.getsignal(arguments[1])):
        os._exit(128 + arguments[1])


def main(path: Path, name: str, connection: Connection) -> None:
    threading.Thread(target=_leave_with, args=[os.getppid()], daemon=True).start()
    sys.addaudithook(_own_up)
    try:
        function = _load(path, name)
    except BaseException as error:
        connection.send_bytes(json.dumps(["unusable", _explain(error, path)]).encode())
        return
    connection.send_bytes(b'["ready"]')
    # One loop for all episodes, since a module's async clients are bound to the first they meet.
    loop = asyncio.new_event_loop()
    while True:
        start = json.loads(connection.recv_bytes())
        episode = RemoteEpisode(connection, start)
        random.seed(start["seed"])
        failure, outage = None, False
        try:
            if inspect.isawaitable(returned := function(episode)):
                loop.run_until_complete(returned)
        except BaseException as error:
            own = error.__traceback__.tb_next if error.__traceback__ else None
            lines = traceback.format_exception(type(error), error, own)
            failure = "".join(lines)[-4000:]
            outage = isinstance(error, SystemExit) and error.code == os.EX_TEMPFAIL
        episode._end(failure, outage)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2], Connection(int(sys.argv[3])))
    except (EOFError, OSError):
        os.killpg(0, signal.SIGKILL)
