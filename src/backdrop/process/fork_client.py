"""Our end of the fork server: an engine that is loaded once, and a fork of it for each use."""

import contextlib
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from backdrop.errors import DamagedTask, EngineError, Killed
from backdrop.process import fork_server
from backdrop.process.channel import Channel
from backdrop.process.child import Child, killed_from_outside
from backdrop.process.venv import VARIABLES, Venv

PATIENCE_SECONDS = 300.0


class SessionError(EngineError):
    """A session raised an exception."""

    raised: fork_server.Raised


class ForkServer:
    """Serves one module of `venv`'s folder. It starts on first use, and again if it has died.

    `cwd` gives its working directory, and is called when it starts.
    """

    def __init__(
        self, venv: Venv, module: str = "engine", cwd: Callable[[], Path] | None = None
    ) -> None:
        self._venv, self._module, self._cwd = venv, module, cwd
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the server

    def fork(self, task: str) -> "Fork":
        return Fork(self, *self.connect(task))

    def ask(self, task: str, method: str, *arguments: Any) -> Any:
        """Call one method of a fresh fork's session."""
        with contextlib.closing(self.fork(task)) as fork:
            return fork.ask(method, *arguments)

    def connect(self, request: str) -> tuple[Channel, int]:
        """Send the server a request. Returns the channel for the answer, and the server's id."""
        try:
            ours, theirs = Channel.pair()
        except OSError as error:
            raise EngineError(f"Cannot open a world: {error}. Lower --concurrency.") from error
        with theirs, self._lock, contextlib.ExitStack() as on_failure:
            on_failure.callback(ours.close)
            try:
                child = self._start()
            except OSError as error:
                raise EngineError(f"Cannot start an engine: {error}.") from error
            padded = request.encode().ljust(fork_server.REQUEST_BYTES)
            with contextlib.suppress(OSError):  # A dead engine is reported by the first read.
                socket.send_fds(child.channel.socket, [padded], [theirs.fileno()])
            on_failure.pop_all()
            return ours, child.process.pid

    def explain(self, cause: str) -> str:
        """Write an error message that ends with the engine's latest output and the next step."""
        output = b""
        with contextlib.suppress(ValueError, OSError):  # Another thread may have closed the log.
            size = os.fstat(self._log.fileno()).st_size
            output = os.pread(self._log.fileno(), 1500, max(0, size - 1500))
        return (
            f"The {self._venv.name} engine {cause}\n{output.decode(errors='replace')}".strip()
            + f"\nRun the same command again. If it recurs, {self._venv.remedy}."
        )

    def close(self) -> None:
        with self._lock:
            self._stop()
            self._log.close()

    def _start(self) -> Child:
        if self._log.closed:
            raise EngineError(self.explain("has been closed."))
        if not (self._child and self._child.alive):
            self._stop()
            python = self._venv.python()
            self._child = Child(
                [python, "-s"],
                fork_server.__name__,
                self._venv.folder,
                self._module,
                stdout=self._log,
                stderr=self._log,
                env={**VARIABLES, **self._venv.variables},
                cwd=self._cwd() if self._cwd else python.parent,
            )
            self._child.channel.socket.setblocking(True)  # Requests queue up while it loads.
        return self._child

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child and child.alive:
            child.end()
        elif child:  # It may have died long ago, and its id be another process's by now.
            child.channel.close()


class Fork:
    """One fork of an engine, which exits when this end is closed."""

    def __init__(self, server: ForkServer, channel: Channel, server_pid: int) -> None:
        self._server, self.channel, self._server_pid = server, channel, server_pid
        self.pid = 0
        try:
            self.pid = self._receive(time.monotonic() + PATIENCE_SECONDS)
        except BaseException:
            channel.close()
            raise

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of the fork's session."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with contextlib.suppress(OSError):  # A dead fork is reported by the read.
            self.channel.send([method, arguments], deadline)
        return self._receive(deadline)

    def was_killed(self) -> bool:
        """Whether a fork that has gone silent, or its server, was ended from outside."""
        channel, server_pid = self._server.connect(f"{fork_server.EXIT_CODE_OF}{self.pid}")
        try:
            with contextlib.closing(channel):
                return server_pid != self._server_pid or killed_from_outside(channel.receive())
        except (EOFError, OSError):
            return True

    def kill(self) -> None:
        """End the fork even if it is busy."""
        self.send_kill()
        self.close()

    def send_kill(self) -> None:
        """Kill the fork and leave its channel open, since another thread may be reading it."""
        with contextlib.suppress(ProcessLookupError):
            # If it has already gone, its id may be another process's by now.
            if self.pid and os.getpgid(self.pid) == self._server_pid:
                os.kill(self.pid, signal.SIGKILL)

    def close(self) -> None:
        self.channel.close()

    def _receive(self, deadline: float) -> Any:
        try:
            answer = self.channel.receive(deadline)
        except TimeoutError:
            self.kill()
            cause = f"did not answer within {PATIENCE_SECONDS:.0f} s."
            raise EngineError(self._server.explain(cause)) from None
        except (EOFError, OSError) as error:
            raise Killed(self._server.explain("stopped unexpectedly.")) from error
        if "error" not in answer:
            return answer["result"]
        raised = fork_server.Raised(*answer["error"])
        if raised.type == DamagedTask.__name__:
            raise DamagedTask(f"its files are damaged: {raised.message}")
        failure = SessionError(
            self._server.explain(f"raised an error:\n{raised.traceback[-1500:]}")
        )
        failure.raised = raised
        raise failure
