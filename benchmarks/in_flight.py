"""The rate of `backdrop run` with many AppWorld episodes in flight, against a slow model.

python -m benchmarks.in_flight [IN_FLIGHT [WAVES [SECONDS]]]

A server on loopback gives the 15 steps of padded.py as a ReAct agent's replies, each after a wait.
The ideal is that nothing but those waits takes time. The server shares the machine.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from backdrop.study.status import status
from benchmarks import padded
from tests.support.commands import COMMAND, backdrop, environment
from tests.support.model_server import ModelServer, Say


def main(in_flight: int = 128, waves: int = 2, seconds: int = 5) -> None:
    steps, runs, first = padded.steps(), in_flight * waves, []
    with TemporaryDirectory() as folder, ModelServer() as server:
        corpus, study = Path(folder, "corpus"), Path(folder, "study")
        source = f"appworld:{padded.root()}"
        backdrop("build", source, "--tasks", padded.OFFICIAL_STYLE, "--out", corpus)

        def policy(request, turn):
            first[:] = first or (time.monotonic(), turn)  # The prompt has turns of its own.
            server.requests.clear()
            time.sleep(seconds)
            return Say(f"```python\n{steps[turn - first[1]]}\n```")

        server.policy = policy
        options = ["--model", "slow", "--base-url", server.url, "--variants", "twin"]
        options += ["--attempts", str(runs), "--concurrency", str(in_flight), "--out", study]
        command = [*COMMAND, "run", corpus, *options]
        with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL) as running:
            while running.poll() is None and (not first or status(study)["running"]):
                time.sleep(0.5)
            taken = time.monotonic() - first[0]
        if (passed := status(study)["agents"]["slow"]["passed"]) != runs:
            sys.exit(f"Only {passed} of {runs} runs passed.")
    ideal = waves * len(steps) * seconds
    print(f"{runs} runs, {in_flight} in flight: {taken:.0f} s from the first request to the end.")
    print(f"The ideal is {ideal} s, so that is {ideal / taken:.0%} of the ideal rate.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
