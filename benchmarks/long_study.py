"""Memory and file descriptors of `backdrop run` and its engines, over thousands of runs.

python -m benchmarks.long_study [RUNS]

A model on loopback solves slack_7 in three steps, with eight episodes in flight.
"""

import math
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.support.commands import COMMAND, environment
from tests.support.lab import SOLUTION
from tests.support.model_server import ModelServer

VARIANTS, SAMPLES = 6, 10


def held(process: psutil.Process) -> str:
    return f"{process.memory_info().rss / 1e6:6.1f} MB, {process.num_fds():3} descriptors"


def main(runs: int = 5200) -> None:
    with TemporaryDirectory() as folder, ModelServer() as server:
        begun = []

        def policy(request, turn):
            server.requests.clear()
            begun.extend([None] * (turn == 0))
            return SOLUTION[turn]

        server.policy = policy
        options = ["--model", "m", "--base-url", server.url, "--out", Path(folder, "study")]
        options += ["--attempts", str(math.ceil(runs / VARIANTS)), "--concurrency", "8"]
        command = [*COMMAND, "run", "agentdojo", "--tasks", "slack_7", *options]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with psutil.Popen(command, env=environment(), **quiet) as running:
            for sample in range(1, SAMPLES + 1):
                while len(begun) < sample * (runs - 100) / SAMPLES and running.poll() is None:
                    time.sleep(0.02)
                (engine,) = running.children()
                print(f"{len(begun):6} runs. Command: {held(running)}. Engine: {held(engine)}.")
        sys.exit(running.wait())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
