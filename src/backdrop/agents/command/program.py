"""Our end of one run of a user's program: starting it under its reaper, its output, its end."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

_REAPER = Path(__file__).with_name("reaper.py")
_KEPT_BYTES = 64 * 1024
_DRAIN_SECONDS = 2.0


class Program:
    """`folder` is removed with it. `on_exit` is called, from another thread, once it has gone."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path,
        on_exit: Callable[[], None],
    ) -> None:
        self._line, theirs = socket.socketpair()
        self._news: dict[str, int | None] = {}
        self._output = b""
        with theirs:
            reaper = [sys.executable, "-I", "-S", str(_REAPER), str(theirs.fileno()), str(folder)]
            try:
                self._reaper = subprocess.Popen(
                    [*reaper, *command],
                    env=environment,
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    bufsize=0,
                    start_new_session=True,
                )
            except BaseException:
                self._line.close()
                raise
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._listener = threading.Thread(target=self._listen, args=[on_exit], daemon=True)
        self._reader.start()
        self._listener.start()

    @property
    def errno(self) -> int | None:
        """Why the system would not start it."""
        return self._news.get("errno")

    @property
    def code(self) -> int | None:
        """Its exit code, if it exited by itself."""
        return self._news.get("code")

    @property
    def output(self) -> str:
        """The end of its standard output and error, as one stream."""
        return self._output.decode(errors="replace")

    def end(self) -> None:
        """Return once it has gone, with everything that it started."""
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        self._listener.join()
        self._reader.join(_DRAIN_SECONDS)  # Off Linux, a daemon may still hold the pipe.
        self._line.close()

    def _read(self) -> None:
        assert self._reaper.stdout
        with self._reaper.stdout as pipe:
            while chunk := pipe.read(_KEPT_BYTES):
                self._output = (self._output + chunk)[-_KEPT_BYTES:]

    def _listen(self, on_exit: Callable[[], None]) -> None:
        with contextlib.suppress(OSError), self._line.makefile("rb") as lines:
            for line in lines:
                self._news |= json.loads(line)
        self._reaper.wait()
        if "code" not in self._news and (group := self._news.get("pid")):  # The reaper was killed.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
        on_exit()
