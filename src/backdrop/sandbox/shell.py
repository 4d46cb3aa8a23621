"""Our end of the code shell. Nothing that comes from it is trusted, and limits are kept from here.

Every world's shell runs in AppWorld's environment, since it offers AppWorld's own names and errors.
"""

import atexit
import contextlib
import json
import os
import select
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

from backdrop.engines.appworld.package import VENV
from backdrop.errors import Killed
from backdrop.interface import Result
from backdrop.process.fork_client import PATIENCE_SECONDS, ForkServer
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
def _host() -> ForkServer:
    host = ForkServer(VENV, "aw_shell")
    atexit.register(host.close)
    return host


def stop_shells() -> None:
    """End the process that shells are forked from. The next shell starts it again."""
    with _LOCK:
        if _host.cache_info().currsize:
            _host().close()
            _host.cache_clear()


@cache
def _warn(gaps: tuple[str, ...]) -> None:
    if gaps:
        print(f"Warning: in the code shell on this system, {'; '.join(gaps)}.", file=sys.stderr)


class Shell:
    """One episode's shell. `tools` are (name, app)."""

    def __init__(self, tools: Iterable[tuple[str, str]], now: datetime) -> None:
        self._setup = list(tools), now.isoformat()
        self._running: tuple[Connection, int] | None = None
        self._group = 0
        self.gaps: tuple[str, ...] = ()
        """What this system does not enforce; known once the shell has started."""

    def execute(self, code: str, call: Callable[[str, Any], Result]) -> Output:
        if len(code) > OUTPUT_CHARACTERS:
            return Output(f"{_FAILED}Exception: The code is over {OUTPUT_CHARACTERS:,} characters.")
        connection = self._start()
        deadline = time.monotonic() + STEP_SECONDS + _GRACE_SECONDS
        try:
            _send(connection, ["execute", [code]], deadline)
            while True:
                match _receive(connection, deadline):
                    case {"question": [str(tool), arguments]}:
                        _send(connection, vars(call(tool, arguments)), deadline)
                    case {"result": {"output": str(text), **more}}:
                        return Output(storable(text[: 2 * OUTPUT_CHARACTERS]), "cut" in more)
                    case _:
                        raise EOFError
        except TimeoutError:
            cause = f"Execution timed out after {STEP_SECONDS:g} seconds."
        except (EOFError, ConnectionError) as error:
            assert self._running
            # Confined code cannot send signals, so that was not the agent's doing.
            if _host().was_killed(self._running[1], self._group):
                self.close()
                raise Killed("A code shell was killed, perhaps for lack of memory.") from error
            cause = "Exception: The step ended its own process, or ran out of memory."
        self.close()
        return Output(f"{_FAILED}{cause}{_RESTARTED}", cut=True, lost=True)

    def close(self) -> None:
        if self._running:
            (connection, pid), self._running = self._running, None
            with contextlib.suppress(ProcessLookupError):
                # If it has already gone, its id may be another process's by now.
                if os.getpgid(pid) == self._group:
                    os.kill(pid, signal.SIGKILL)
            connection.close()

    def _start(self) -> Connection:
        if self._running:
            return self._running[0]
        with _LOCK:
            host = _host()
        connection, deadline = host.connect(""), time.monotonic() + PATIENCE_SECONDS
        os.set_blocking(connection.fileno(), False)
        limits = {"seconds": STEP_SECONDS, "memory": MEMORY_BYTES, "characters": OUTPUT_CHARACTERS}
        try:
            self._running = connection, _receive(connection, deadline)["result"]
            self._group = os.getpgid(self._running[1])
            _send(connection, ["start", [*self._setup, limits]], deadline)
            answer = _receive(connection, deadline)
        except (EOFError, OSError) as error:
            connection.close()
            self._running = None
            raise host.failure("could not start a code shell.", Killed) from error
        if "error" in answer:
            self.close()
            raise host.failure(f"could not start a code shell:\n{answer['error'][-1500:]}")
        self.gaps = tuple(answer["result"])
        _warn(self.gaps)
        return connection


# `Connection` would wait for ever on half a message, so its framing is done here, with a deadline.


def _wait(connection: Connection, event: int, deadline: float) -> None:
    watch = select.poll()
    watch.register(connection, event)
    left = deadline - time.monotonic()
    if left <= 0 or not watch.poll(left * 1000):
        raise TimeoutError


def _send(connection: Connection, message: object, deadline: float) -> None:
    body = json.dumps(message).encode()
    unsent = memoryview(struct.pack("!i", len(body)) + body)
    while unsent:
        _wait(connection, select.POLLOUT, deadline)
        unsent = unsent[os.write(connection.fileno(), unsent) :]


def _read(connection: Connection, size: int, deadline: float) -> bytes:
    data = bytearray()
    while len(data) < size:
        _wait(connection, select.POLLIN, deadline)
        if not (chunk := os.read(connection.fileno(), size - len(data))):
            raise EOFError
        data += chunk
    return bytes(data)


def _receive(connection: Connection, deadline: float) -> Any:
    (size,) = struct.unpack("!i", _read(connection, 4, deadline))
    if not 0 < size <= _MESSAGE_BYTES:
        raise EOFError
    body = _read(connection, size, deadline)
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise EOFError from error
