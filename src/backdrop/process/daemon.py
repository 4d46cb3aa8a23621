"""A background process that answers one user's commands over a Unix socket.

The first command that finds no daemon starts one. Each connection carries one request. The daemon
says that it has accepted a request before acting on it, so a command may always send again a
request that was not accepted.
"""

import fcntl
import os
import select
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from backdrop.digests import short_digest
from backdrop.errors import Killed
from backdrop.process.channel import Channel
from backdrop.process.child import BOOTSTRAP

_TRIES = 3
_TICK_SECONDS = 0.5
_LONGEST_ADDRESS = 100  # A socket's path has room for 104 bytes on macOS, and 108 on Linux.


class Unreachable(Exception):
    """No daemon accepted the request, so nothing was done."""


class Job(Protocol):
    """The work on one request. Each job has a thread of its own."""

    def run(self) -> object:
        """Return the reply, as JSON data."""

    def cancel(self) -> None:
        """Stop early, because the command has gone. This is called from another thread."""


def find_address(subject: str) -> Path:
    """Return the socket of the daemon for `subject`, in a folder that only this user can enter."""
    relative = Path(f"backdrop-{os.getuid()}", f"{short_digest(os.fsencode(subject), 20)}.sock")
    address = Path(tempfile.gettempdir(), relative)
    if len(bytes(address)) > _LONGEST_ADDRESS:
        address = Path("/tmp", relative)
    address.parent.mkdir(mode=0o700, exist_ok=True)
    found = address.parent.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{address.parent} is not a folder that only you can use")
    return address


def ask(module: str, subject: str, version: str, request: object) -> Any:
    """Send a request to the daemon for `subject`, and return its reply.

    A new daemon runs `main(channel, subject, version)` of `module`, which must call `serve`. A
    daemon of another `version` is replaced.
    """
    for _ in range(_TRIES):
        try:
            channel = _connect(module, subject, version)
        except OSError as error:
            raise Unreachable(str(error)) from error
        with closing(channel):
            try:
                channel.send([version, request])
                channel.receive()
            except (EOFError, OSError):
                continue  # It was just ending, or was of another version.
            try:
                return channel.receive()
            except (EOFError, OSError) as error:
                raise Killed("The background process was ended before it replied.") from error
    raise Unreachable("it did not accept the request")


def _connect(module: str, subject: str, version: str) -> Channel:
    address = find_address(subject)
    with ExitStack() as on_failure, socket.socket(socket.AF_UNIX) as listener:
        ours = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        with _locked(address.parent):
            absent = ours.connect_ex(str(address)) != 0
            if absent:
                # Listening before the daemon exists lets other commands queue up while it loads.
                address.unlink(missing_ok=True)
                listener.bind(str(address))
                listener.listen(socket.SOMAXCONN)
                ours.connect(str(address))
        if absent:
            subprocess.run(
                [sys.executable, "-P", BOOTSTRAP, module, str(listener.fileno()), subject, version],
                pass_fds=[listener.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        on_failure.pop_all()
    return Channel(ours)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def serve(
    listener: socket.socket,
    version: str,
    make_job: Callable[[Any], Job],
    is_needed: Callable[[], bool],
) -> None:
    """Answer requests until there is none and `is_needed` says no, or another version asks."""
    if os.fork():  # The command waits for its own child, and this leaves it none.
        os._exit(0)
    daemon = _Daemon(listener, version, make_job)
    try:
        while daemon.is_reachable() and (daemon.wait_for_work() or is_needed()):
            pass
    finally:
        daemon.stop_listening()
    while daemon.wait_for_work():
        pass


class _Daemon:
    def __init__(
        self, listener: socket.socket, version: str, make_job: Callable[[Any], Job]
    ) -> None:
        self._listener, self._version, self._make_job = listener, version, make_job
        self._address = Path(listener.getsockname())
        self._inode = self._address.stat().st_ino
        self._working: dict[threading.Thread, tuple[Channel, Job]] = {}
        self._cancelled: set[threading.Thread] = set()

    def is_reachable(self) -> bool:
        """Say whether commands still find this daemon. Systems clear their temporary folders."""
        with suppress(OSError):
            return self._listener.fileno() != -1 and self._address.stat().st_ino == self._inode
        return False

    def stop_listening(self) -> None:
        with suppress(OSError), _locked(self._address.parent):
            if self.is_reachable():
                self._address.unlink()
        self._listener.close()

    def wait_for_work(self) -> bool:
        """Wait a moment for a new request or a hang-up, and say whether any job is running."""
        watch = select.poll()
        if self._listener.fileno() != -1:
            watch.register(self._listener, select.POLLIN)
        for thread in self._working.keys() - self._cancelled:
            watch.register(self._working[thread][0].socket, select.POLLIN)
        ready = dict(watch.poll(_TICK_SECONDS * 1000))
        for thread, (channel, job) in list(self._working.items()):
            if channel.socket.fileno() in ready:  # A command sends nothing more, so it has gone.
                self._cancelled.add(thread)
            if not thread.is_alive():
                channel.close()
                del self._working[thread]
                self._cancelled.discard(thread)
            elif thread in self._cancelled:
                job.cancel()
        if self._listener.fileno() in ready:
            self._accept()
        return bool(self._working)

    def _accept(self) -> None:
        channel = Channel(self._listener.accept()[0])
        with suppress(EOFError, OSError):
            version, request = channel.receive()
            if version == self._version:
                channel.send("accepted")
                job = self._make_job(request)
                thread = threading.Thread(target=_reply, args=(channel, job), daemon=True)
                self._working[thread] = channel, job
                thread.start()
                return
            self.stop_listening()
        channel.close()


def _reply(channel: Channel, job: Job) -> None:
    reply = job.run()
    with suppress(OSError):
        channel.send(reply)
