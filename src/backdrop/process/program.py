"""Our end of one run of a user's program: starting it under its reaper, its output, its end."""

import contextlib
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from backdrop.process import reaper
from backdrop.process.child import Child, kill_group

_KEPT_BYTES = 64 * 1024
_DRAIN_SECONDS = 2.0


class Program:
    """`folder` is removed with it. `on_exit` is called, from another thread, once it has gone.

    `stdio` gives descriptors for its standard input and output. By default it has no input.
    """

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path,
        on_exit: Callable[[], None] = lambda: None,
        *,
        stdio: tuple[int, int] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self._outcome: dict[str, int | None] = {}
        self._output = b""
        self._reaper = Child(
            [sys.executable, "-I", "-S"],
            reaper.__name__,
            folder,
            *command,
            env=environment,
            cwd=cwd,
            stdin=stdio[0] if stdio else subprocess.DEVNULL,
            stdout=stdio[1] if stdio else subprocess.PIPE,
            stderr=subprocess.PIPE if stdio else subprocess.STDOUT,
            bufsize=0,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._listener = threading.Thread(target=self._listen, args=[on_exit], daemon=True)
        self._reader.start()
        self._listener.start()

    @property
    def errno(self) -> int | None:
        """Why the system would not start it."""
        return self._outcome.get("errno")

    @property
    def code(self) -> int | None:
        """Its exit code, if it exited by itself."""
        return self._outcome.get("code")

    @property
    def output(self) -> str:
        """The end of its standard error, with its standard output unless that goes to `stdio`."""
        return self._output.decode(errors="replace")

    def end(self) -> None:
        """Return once it has gone, with everything that it started."""
        with contextlib.suppress(OSError):
            self._reaper.channel.socket.shutdown(socket.SHUT_WR)
        self._listener.join()
        self._reader.join(_DRAIN_SECONDS)  # Off Linux, a daemon may still hold the pipe.
        self._reaper.channel.close()

    def _read(self) -> None:
        pipe = self._reaper.process.stdout or self._reaper.process.stderr
        assert pipe
        with pipe:
            while chunk := pipe.read(_KEPT_BYTES):
                self._output = (self._output + chunk)[-_KEPT_BYTES:]

    def _listen(self, on_exit: Callable[[], None]) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._outcome |= self._reaper.channel.receive()
        self._reaper.process.wait()
        if "code" not in self._outcome and (group := self._outcome.get("pid")):
            kill_group(group)  # The reaper was killed.
        on_exit()
