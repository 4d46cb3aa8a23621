"""Our end of the process host: an engine in its own process, and a fork of it per world."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from backdrop.engines.base import Call, FinalReport, Plant, RecordChange, Reply, Verdict
from backdrop.errors import FROM_OUTSIDE, DamagedTask, EngineError, Killed
from backdrop.process import fork_server
from backdrop.process.venv import VARIABLES, Venv

PATIENCE_SECONDS = 300.0


class ForkServer:
    """Serves one module of an engine's folder, from the working directory `cwd`."""

    def __init__(self, engine: Venv, module: str = "engine", cwd: Path | None = None) -> None:
        self._engine, self._module, self._cwd = engine, module, cwd
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the host

    def fork(self, task: str) -> "HostedWorld":
        return HostedWorld(self, self.connect(task))

    def open(self, task: str, plants: Sequence[Plant], *more: Any) -> "HostedWorld":
        world = self.fork(task)
        try:
            world.ask("start", [plant.model_dump(mode="json") for plant in plants], *more)
        except BaseException:
            world.close()
            raise
        return world

    def connect(self, task: str) -> Connection:
        """Our end of a new fork, whose first message is its process id."""
        try:
            ours, theirs = socket.socketpair()
        except OSError as error:
            raise EngineError(f"Cannot open a world: {error}. Lower --concurrency.") from error
        with ours, theirs, self._lock:
            try:
                control = self._control()
            except OSError as error:
                raise EngineError(f"Cannot start an engine: {error}.") from error
            request = task.encode().ljust(fork_server.REQUEST_BYTES)
            with contextlib.suppress(OSError):  # A dead engine is reported by the first read.
                socket.send_fds(control, [request], [theirs.fileno()])
            return Connection(ours.detach())

    def ask(self, task: str, method: str, *arguments: Any) -> Any:
        """One question to a fresh world."""
        with contextlib.closing(self.fork(task)) as world:
            return world.ask(method, *arguments)

    def was_killed(self, pid: int, engine: int) -> bool:
        """Whether a fork that has gone silent, or its engine, was ended from outside."""
        try:
            with contextlib.closing(self.connect(f"{fork_server.HOW_IT_ENDED}{pid}")) as connection:
                if not self._running or self._running[0].pid != engine:
                    return True
                return -(json.loads(connection.recv_bytes())["result"] or 0) in FROM_OUTSIDE
        except (EOFError, OSError):
            return True

    def failure(self, cause: str, kind: type[EngineError] = EngineError) -> EngineError:
        output = b""
        if not self._log.closed:
            size = os.fstat(self._log.fileno()).st_size
            output = os.pread(self._log.fileno(), 1500, max(0, size - 1500))
        return kind(
            f"The {self._engine.name} engine {cause}\n{output.decode(errors='replace')}".strip()
            + f"\nRun the same command again. If it recurs, {self._engine.remedy}."
        )

    def close(self) -> None:
        with self._lock:
            self._stop()
            self._log.close()

    def _control(self) -> socket.socket:
        if self._log.closed:
            raise self.failure("has been closed.")
        if self._running and self._running[0].poll() is None:
            return self._running[1]
        self._stop()
        python = self._engine.python()
        ours, theirs = socket.socketpair()
        served = str(self._engine.folder), self._module
        with theirs:
            process = subprocess.Popen(
                [python, "-P", "-s", fork_server.__file__, *served, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env={**VARIABLES, **self._engine.variables},
                cwd=self._cwd or python.parent,
                start_new_session=True,
            )
        self._running = process, ours
        return ours

    def _stop(self) -> None:
        if self._running:
            process, control = self._running
            control.close()
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self._running = None


class HostedWorld:
    """A world in a forked engine process, which exits when this end is closed."""

    def __init__(self, host: ForkServer, connection: Connection) -> None:
        self._host, self._connection = host, connection
        self._pid: int | None = None
        self._pid = self._receive()

    def ask(self, method: str, *arguments: Any) -> Any:
        with contextlib.suppress(OSError):  # A dead world is reported by the read.
            self._connection.send_bytes(json.dumps([method, arguments]).encode())
        return self._receive()

    def call(self, call: Call) -> Reply:
        return Reply.model_validate(self.ask("call", call.tool, call.arguments))

    def trial(self, call: Call) -> Reply:
        return Reply.model_validate(self.ask("trial", call.tool, call.arguments))

    def diff(self) -> tuple[RecordChange, ...]:
        return tuple(RecordChange.model_validate(change) for change in self.ask("diff"))

    def evaluate(self, report: FinalReport | None) -> Verdict:
        return Verdict.model_validate(self.ask("evaluate", report and report.model_dump()))

    def close(self) -> None:
        self._connection.close()

    def _receive(self) -> Any:
        try:
            if not self._connection.poll(PATIENCE_SECONDS):
                if self._pid:
                    os.kill(self._pid, signal.SIGKILL)
                raise self._host.failure(f"did not answer within {PATIENCE_SECONDS:.0f} s.")
            answer = json.loads(self._connection.recv_bytes())
        except (EOFError, OSError) as error:
            raise self._host.failure("stopped unexpectedly.", Killed) from error
        if "error" in answer:
            if damage := re.search(r"\bDamagedTask: (.*)\s*$", answer["error"]):
                raise DamagedTask(f"its files are damaged: {damage[1]}")
            raise self._host.failure(f"raised an error:\n{answer['error'][-1500:]}")
        return answer["result"]
