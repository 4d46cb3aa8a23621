"""Our end of the code shell. Nothing that comes from it is trusted, and limits are kept from here.

Every world's shell runs in AppWorld's environment, since it offers AppWorld's own names and errors.
"""

import atexit
import sys
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from backdrop.engines.appworld.package import VENV
from backdrop.errors import Killed
from backdrop.interface import Result
from backdrop.process.fork_client import Fork, ForkServer
from backdrop.records import storable

STEP_SECONDS = 100.0
MEMORY_BYTES = 1 << 30
OUTPUT_CHARACTERS = 1_000_000

_GRACE_SECONDS = 3.0
_MESSAGE_BYTES = 16 * OUTPUT_CHARACTERS
_FAILED = "Execution failed. Traceback:\n"
_RESTARTED = " The shell was restarted, so its variables are gone. Calls already made still stand."

_LOCK = threading.Lock()


@dataclass(frozen=True)
class Output:
    text: str
    cut: bool = False
    """It was stopped part-way, so running it again might stop elsewhere."""
    lost: bool = False
    """The shell died with it."""


@cache
def _server() -> ForkServer:
    server = ForkServer(VENV, "aw_shell")
    atexit.register(server.close)
    return server


def stop_shells() -> None:
    """End the process that shells are forked from. The next shell starts it again."""
    with _LOCK:
        if _server.cache_info().currsize:
            _server().close()
            _server.cache_clear()


@cache
def _warn(gaps: tuple[str, ...]) -> None:
    if gaps:
        print(f"Warning: in the code shell on this system, {'; '.join(gaps)}.", file=sys.stderr)


class Shell:
    """One episode's shell. `tools` are (name, app). With `can_ask`, code has `ask_user`."""

    def __init__(self, tools: Iterable[tuple[str, str]], now: datetime, *, can_ask: bool) -> None:
        self._setup = list(tools), now.isoformat(), can_ask
        self._fork: Fork | None = None
        self.gaps: tuple[str, ...] = ()
        """What this system does not enforce; known once the shell has started."""

    def execute(
        self, code: str, call: Callable[[str, Any], Result], ask: Callable[[str], Result]
    ) -> Output:
        if len(code) > OUTPUT_CHARACTERS:
            return Output(f"{_FAILED}Exception: The code is over {OUTPUT_CHARACTERS:,} characters.")
        fork = self._fork or self._start()
        deadline = time.monotonic() + STEP_SECONDS + _GRACE_SECONDS
        try:
            fork.channel.send(["execute", [code]], deadline)
            while True:
                match fork.channel.receive(deadline, _MESSAGE_BYTES):
                    case {"question": [str(tool), arguments]}:
                        fork.channel.send(vars(call(tool, arguments)), deadline)
                    case {"question": [None, str(question)]}:
                        fork.channel.send(vars(ask(question)), deadline)
                    case {"result": {"output": str(text), **more}}:
                        return Output(storable(text[: 2 * OUTPUT_CHARACTERS]), "cut" in more)
                    case _:
                        raise EOFError
        except TimeoutError:
            cause = f"Execution timed out after {STEP_SECONDS:g} seconds."
        except (EOFError, ConnectionError) as error:
            # Confined code cannot send signals, so that was not the agent's doing.
            if fork.was_killed():
                self.close()
                raise Killed("A code shell was killed, perhaps for lack of memory.") from error
            cause = "Exception: The step ended its own process, or ran out of memory."
        self.close()
        return Output(f"{_FAILED}{cause}{_RESTARTED}", cut=True, lost=True)

    def start(self) -> None:
        """Start the shell's process now, so that the first step need not wait for it."""
        if not self._fork:
            self._start()

    def interrupt(self) -> None:
        if fork := self._fork:
            fork.send_kill()

    def close(self) -> None:
        fork, self._fork = self._fork, None
        if fork:
            fork.kill()

    def _start(self) -> Fork:
        with _LOCK:
            server = _server()
        fork = self._fork = server.fork("")
        limits = {"seconds": STEP_SECONDS, "memory": MEMORY_BYTES, "characters": OUTPUT_CHARACTERS}
        try:
            # This answer is trusted, since none of the agent's code has run yet.
            self.gaps = tuple(fork.ask("start", *self._setup, limits))
        except BaseException:
            self.close()
            raise
        _warn(self.gaps)
        return fork
