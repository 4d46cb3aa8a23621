"""The process in which a user's Python agent runs, one episode after another.

It holds only a proxy to the episode, so the agent can crash, exit or hang and lose nothing.
"""

import asyncio
import inspect
import json
import os
import random
import select
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from backdrop.interface import Result, Tool
from backdrop.process.channel import Channel
from backdrop.process.child import OUTSIDE_SIGNALS, kill_group
from backdrop.user_code import find_line, import_script

MODULE = "backdrop_agent"


class RemoteEpisode:
    def __init__(self, channel: Channel, start: dict[str, Any]) -> None:
        self.task: str = start["task"]
        self.instruction: str = start["instruction"]
        self.policy: str = start["policy"]
        self.can_ask: bool = start["can_ask"]
        self.tools = tuple(Tool(**tool) for tool in start["tools"])
        self._channel: Channel | None = channel
        self._lock = threading.Lock()

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        given = dict(arguments) if isinstance(arguments, Mapping) else arguments
        try:
            message = json.dumps(["call", str(tool), given], default=_as_json)
        except (TypeError, ValueError, RecursionError):
            message = json.dumps(["call", str(tool), "unserialisable"])
        return Result(**self._exchange(message))

    def execute(self, code: str) -> str:
        output: str = self._exchange(json.dumps(["execute", str(code)]))
        return output

    def ask(self, question: str) -> str:
        reply: str = self._exchange(json.dumps(["ask", str(question)]))
        return reply

    def finish(self, success: bool = True, answer: Any = None) -> None:
        self._exchange(json.dumps(["finish", bool(success), answer], default=str))

    def _end(self, error: str | None, outage: bool) -> None:
        """Detach, so that a thread which the agent left running cannot act in the next episode."""
        with self._lock:
            assert self._channel
            self._channel.send(["outage" if outage else "end", error])
            self._channel = None

    def _exchange(self, message: str) -> Any:
        with self._lock:
            if not self._channel:
                raise RuntimeError("This episode is over.")
            self._channel.send_json(message)
            return self._channel.receive()


def _as_json(value: object) -> object:
    return list(value) if isinstance(value, set | frozenset) else str(value)


def _load(path: Path, name: str) -> Callable[[RemoteEpisode], Any]:
    module = import_script(MODULE, path)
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
    found = find_line(error, lambda file: file == str(path))
    return f"line {found[1]}: {type(error).__name__}: {error}" if found else str(error)


def _exit_with_parent(channel: Channel) -> None:
    """Wait for the parent's end to close, which the main thread cannot see while it is busy."""
    watch = select.poll()
    watch.register(channel.socket, select.POLLHUP)
    watch.poll()
    kill_group()


def _exit_on_own_kill(event: str, arguments: tuple[Any, ...]) -> None:
    """Turn an agent's kill of itself into an exit, so that it is a crash and no outage."""
    own = event in ("os.kill", "os.killpg") and abs(arguments[0]) in (0, os.getpid())
    if (
        not own
        or arguments[1] not in OUTSIDE_SIGNALS
        or sys._getframe(1).f_code is kill_group.__code__
    ):
        return
    if not callable(signal.getsignal(arguments[1])):
        os._exit(128 + arguments[1])


def _serve(channel: Channel, path: Path, name: str) -> None:
    try:
        function = _load(path, name)
    except BaseException as error:
        channel.send(["unusable", _explain(error, path)])
        return
    channel.send(["ready"])
    # One loop for all episodes, since a module's async clients are bound to the first they meet.
    loop = asyncio.new_event_loop()
    while True:
        start = channel.receive()
        episode = RemoteEpisode(channel, start)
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


def main(channel: Channel, file: str, name: str) -> None:
    threading.Thread(target=_exit_with_parent, args=[channel], daemon=True).start()
    sys.addaudithook(_exit_on_own_kill)
    try:
        _serve(channel, Path(file), name)
    except (EOFError, OSError):
        kill_group()
