"""The time of one step of `backdrop play` on an `everyday` task, as a shell sees it.

python -m benchmarks.play_step [OTHER_BACKDROP [TASK]]

Given another `backdrop` command, such as an earlier release's, the two take turns.
"""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.commands import COMMAND

ROUNDS = 3
STEPS = {
    "call": ["supervisor__show_profile"],
    "execute": ["print(apis.supervisor.show_profile())"],
}


def time_command(*command: str | Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def main(other: str = "", task: str = "approvebills_1") -> None:
    commands = {"this": COMMAND, "other": [other]} if other else {"this": COMMAND}
    seconds = defaultdict(list)
    with TemporaryDirectory() as folder:
        for name, command in commands.items():
            options = ["--task", task, "--variant", "twin", "--out", Path(folder, name)]
            time_command(*command, "play", "start", "everyday", *options)
        for _ in range(ROUNDS):
            for step, arguments in STEPS.items():
                for name, command in commands.items():
                    taken = time_command(*command, "play", step, Path(folder, name), *arguments)
                    seconds[step, name].append(taken)
    for (step, name), taken in seconds.items():
        print(f"{step}, {name}: median {statistics.median(taken):.2f} s, most {max(taken):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
