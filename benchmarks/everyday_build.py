"""Times generating and proving `everyday`, and the wait for its first episode.

Each command starts with the engine installed and nothing else cached. With --against, the same
build is made by another checkout's Python too, such as that of a release, and the ratio is given.

Run: python benchmarks/everyday_build.py [--against PYTHON] [--seed N] [--instances N] [--tasks P]
"""

import argparse
import ctypes
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from backdrop.cache import cache_folder

PR_SET_CHILD_SUBREAPER = 36
AGENT = """
from pathlib import Path


def act(episode):
    Path(__file__).with_name("started").touch()
"""


@contextmanager
def empty_cache() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        (cache_folder() / "engines").mkdir(parents=True, exist_ok=True)
        Path(folder, "engines").symlink_to(cache_folder() / "engines")
        yield Path(folder)


def start(python: str, cache: Path, *arguments: str) -> subprocess.Popen[bytes]:
    variables = os.environ | {"BACKDROP_CACHE": str(cache)}
    command = [python, "-m", "backdrop", *arguments]
    return subprocess.Popen(command, cwd=cache, env=variables, stdout=subprocess.DEVNULL)


def count_cpu_seconds() -> float:
    """Wait for every process that the commands started, and give what all of them have used."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def time_build(label: str, python: str, cache: Path, options: Sequence[str]) -> tuple[float, float]:
    """Give the seconds on the clock, and the CPU-seconds of all the command's processes."""
    before, began = count_cpu_seconds(), time.monotonic()
    if start(python, cache, "build", "everyday", *options, "--out", label).wait():
        sys.exit(f"{label}: the build failed.")
    clock, cpu = time.monotonic() - began, count_cpu_seconds() - before
    print(f"{label}: {clock:.0f} s, {cpu:.0f} CPU-seconds", flush=True)
    return clock, cpu


def time_first_episode(options: Sequence[str]) -> None:
    with empty_cache() as cache:
        (cache / "agent.py").write_text(AGENT)
        run = "run", "everyday", *options, "--agent", "agent.py:act", "--out", "study"
        began = time.monotonic()
        with start(sys.executable, cache, *run) as command:
            while not (cache / "started").exists():
                if command.poll() is not None:
                    sys.exit("The run ended before its first episode.")
                time.sleep(0.05)
            print(f"First episode: after {time.monotonic() - began:.0f} s", flush=True)
            command.send_signal(signal.SIGTERM)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PYTHON", help="the Python of another checkout")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--instances", default="3")
    parser.add_argument("--tasks", action="append", default=[], metavar="PATTERN")
    given = parser.parse_args()
    options = ["--seed", given.seed, "--instances", given.instances]
    options += [part for pattern in given.tasks for part in ("--tasks", pattern)]
    if sys.platform == "linux":  # Forks that outlive their engine then count towards the CPU time.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    other = given.against and str(Path(given.against).absolute())
    for python in filter(None, (sys.executable, other)):
        with empty_cache() as cache:  # This installs the engine, if need be.
            time_build("Warming up", python, cache, ["--tasks", "potluck_1"])
    print(f"On {os.cpu_count()} cores:")
    time_first_episode(options)
    with empty_cache() as cache:
        ours = time_build("From nothing", sys.executable, cache, options)
        time_build("From the cache", sys.executable, cache, options)
    if other:
        with empty_cache() as cache:
            theirs = time_build("The other checkout", other, cache, options)
        clock, cpu = (their / our for their, our in zip(theirs, ours, strict=True))
        print(f"This checkout is {clock:.1f} times as fast, and {cpu:.1f} times in CPU-seconds.")


if __name__ == "__main__":
    main()
