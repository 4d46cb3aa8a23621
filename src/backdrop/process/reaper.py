"""The process that starts a user's program, and sees that nothing it started outlives the episode.

It ends them all when the program exits or Backdrop's end of the channel closes. It then removes the
episode's folder and sends the outcome. It is started once per episode, so it imports little.
"""

import contextlib
import ctypes
import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from backdrop.process.channel import Channel
from backdrop.process.child import kill_group

_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def _children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def _end_strays() -> None:
    """End what left the program's group. On Linux each becomes our child as its parent dies."""
    with contextlib.suppress(ChildProcessError, PermissionError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in _children():
                    os.kill(child, signal.SIGKILL)
                os.wait()


def _tell(channel: Channel, **news: object) -> None:
    with contextlib.suppress(OSError):
        channel.send(news)


def _watch(channel: Channel, command: tuple[str, ...]) -> dict[str, object]:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, *_STOP_SIGNALS):
        signal.signal(number, lambda *_: None)
    try:
        program = subprocess.Popen(command, start_new_session=True)
    except OSError as error:
        return {"errno": error.errno}
    _tell(channel, pid=program.pid)
    parent = os.dup(channel.socket.fileno())  # `select` takes no high number, as ours may be.
    while (code := program.poll()) is None:
        ready = select.select([parent, signals], [], [])[0]
        if parent in ready or set(os.read(signals, 256)) & set(_STOP_SIGNALS):
            break
    kill_group(program.pid)
    program.wait()
    _end_strays()
    return {"code": code}


def main(channel: Channel, folder: str, *command: str) -> None:
    try:
        outcome = _watch(channel, command)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    _tell(channel, **outcome)
