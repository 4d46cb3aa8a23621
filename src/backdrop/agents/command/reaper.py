"""The process that starts a user's program, and sees that nothing it started outlives the episode.

Usage: reaper.py SOCKET FOLDER PROGRAM [ARGUMENT ...]. It ends them all when the program exits or
Backdrop's end of the socket closes, as it does however Backdrop dies. It then removes FOLDER and
writes the outcome. It is run as a script, once per episode, so it imports little.
"""

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_ENDINGS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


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


def _tell(line: int, **news: object) -> None:
    with contextlib.suppress(OSError):
        os.write(line, json.dumps(news).encode() + b"\n")


def _watch(line: int, command: list[str]) -> dict[str, object]:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, *_ENDINGS):
        signal.signal(number, lambda *_: None)
    try:
        program = subprocess.Popen(command, start_new_session=True)
    except OSError as error:
        return {"errno": error.errno}
    _tell(line, pid=program.pid)
    while (code := program.poll()) is None:
        ready = select.select([line, signals], [], [])[0]
        if line in ready or set(os.read(signals, 256)) & set(_ENDINGS):
            break
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(program.pid, signal.SIGKILL)
    program.wait()
    _end_strays()
    return {"code": code}


def main(line: int, folder: str, command: list[str]) -> None:
    line = os.dup2(line, 3)  # `select` takes no high number, and a busy Backdrop passes one.
    try:
        outcome = _watch(line, command)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    _tell(line, **outcome)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
