"""Starting and ending child processes.

A child leads its own process group. When the parent's end of its channel closes, as it does however
the parent dies, the child ends that group.
"""

import contextlib
import json
import os
import random
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from backdrop.process.channel import Channel

OUTSIDE_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
"""What an operator, a batch system or the memory killer ends a process with."""

BOOTSTRAP = Path(__file__).with_name("bootstrap.py")


class Child:
    """A process that runs `main(channel, *arguments)` of one of Backdrop's modules.

    `python` is an interpreter with its flags. `options` are passed to `subprocess.Popen`.
    """

    def __init__(
        self, python: Sequence[str | Path], module: str, *arguments: str | Path, **options: Any
    ) -> None:
        self.channel, theirs = Channel.pair()
        options.setdefault("stdin", subprocess.DEVNULL)
        with theirs:
            try:
                self.process: subprocess.Popen[bytes] = subprocess.Popen(
                    [*python, "-P", BOOTSTRAP, module, str(theirs.fileno()), *arguments],
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                    **options,
                )
            except BaseException:
                self.channel.close()
                raise

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def end(self) -> int:
        """End the child with everything that it started, and return its exit code."""
        kill_group(self.process.pid)
        self.channel.close()
        return self.process.wait()


def kill_group(leader: int = 0) -> None:
    """Kill a process group, by default the caller's own."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def killed_from_outside(code: int | None, *, may_kill_itself: bool = False) -> bool:
    """Whether an exit code shows a kill from outside, which is an outage and never a result.

    For a program that may send itself SIGKILL, only a request to end is surely from outside.
    """
    number = -(code or 0)
    return number in OUTSIDE_SIGNALS and not (may_kill_itself and number == signal.SIGKILL)


def run_in_fork(work: Callable[[], object]) -> Any:
    """Run `work` in a copy of this process, and keep nothing but its result, as JSON data.

    Raises `ChildProcessError` if `work` raises or ends the copy.
    """
    seeded, (reading, writing) = random.getstate(), os.pipe()
    if (child := os.fork()) == 0:
        try:
            random.setstate(seeded)  # A fork seeds it anew.
            with os.fdopen(writing, "w") as pipe:
                pipe.write(json.dumps(work()))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        result = pipe.read()
    os.waitpid(child, 0)
    if not result:
        raise ChildProcessError("A fork ended without a result.")
    return json.loads(result)
