"""Runs per CPU-second, of Backdrop and of a warm stock AppWorld process, taking turns.

python -m benchmarks.against_stock [RUNS]

Both play the scripted episode of padded.py and evaluate it, once with each of its two evaluators.
Neither side's start-up is counted.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil

from backdrop.engines.appworld.package import VENV
from backdrop.engines.base import Suite
from backdrop.process.venv import VARIABLES
from backdrop.study.worker import run_episode
from benchmarks import padded

WARM_UPS = 2

# The loop of AppWorld's own agents, which ask after each step whether the task is complete.
STOCK = """
import json, sys
from appworld import AppWorld

replies, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    task, steps = json.loads(line)
    with AppWorld(task, experiment_name="stock") as world:
        outputs = []
        for code in steps:
            outputs.append(world.execute(code))
            if world.task_completed():
                break
        tracker = world.evaluate()
    met = {each["requirement"]: True for each in tracker.passes}
    met |= {each["requirement"]: False for each in tracker.failures}
    print(json.dumps([outputs, tracker.success, met]), file=replies, flush=True)
"""


def spent(stock: int) -> Counter[str]:
    """CPU-seconds so far, by process. A server's children count once it has waited for them."""
    seconds = Counter({"coordinator": time.process_time()})
    for server in psutil.Process().children():
        while server.pid != stock and any(map(_is_running, server.children())):
            time.sleep(0.01)
        before = None
        while (times := server.cpu_times()) != before:  # A fork may be reaped while we look.
            before, unreaped = times, sum(map(_seconds, server.children()))
        own, forks = times.user + times.system, times.children_user + times.children_system
        if server.pid == stock:
            seconds["stock"] = own + forks
        else:
            seconds["servers"] += own
            seconds["shells" if "aw_shell" in server.cmdline() else "worlds"] = forks + unreaped
    return seconds


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _seconds(process: psutil.Process) -> float:
    try:
        return sum(process.cpu_times()[:4])
    except psutil.NoSuchProcess:
        return 0


def compare(suite: Suite, task: str, stock: "subprocess.Popen[str]", runs: int) -> None:
    family, agent = padded.family(suite, task), padded.Scripted(padded.steps())

    def turn() -> None:
        print(json.dumps([task, agent.steps]), file=stock.stdin, flush=True)
        theirs = json.loads(stock.stdout.readline())
        trace = run_episode(suite, family, "twin", agent)
        met = {each.name: each.passed for each in trace.verdict.requirements}
        ours = [[step.output for step in trace.steps], trace.verdict.passed, met]
        if ours != theirs:
            sys.exit(f"Backdrop gave\n{ours}\nand stock gave\n{theirs}")
        if not trace.verdict.passed or len(trace.entries) != padded.CALLS:
            sys.exit(f"The episode made {len(trace.entries)} calls, and met {met}.")

    for _ in range(WARM_UPS):
        turn()
    before = spent(stock.pid)
    for _ in range(runs):
        turn()
    seconds = spent(stock.pid) - before
    if not (seconds["worlds"] and seconds["shells"]):
        sys.exit("The forks' CPU time was not recorded: their servers must wait for them.")
    theirs = seconds.pop("stock") / runs
    ours = seconds.total() / runs
    print(f"{task}: outputs and verdicts were identical in all {runs} runs.")
    for name, each in (("Stock", theirs), ("Backdrop", ours)):
        print(f"  {name}: {1 / each:.2f} runs per CPU-second, {each * 1000:.0f} ms a run")
    for name, each in seconds.most_common():
        print(f"    {name}: {each / runs * 1000:.0f} ms")
    print(f"  Ratio: {theirs / ours:.1f}")


def main(runs: int) -> None:
    root = padded.root()
    print(f"{padded.rows(root):,} rows, {len(padded.steps())} steps, {padded.CALLS} calls.")
    with tempfile.TemporaryDirectory() as scratch, closing(padded.suite()) as suite:
        Path(scratch, "data").symlink_to(root / "data")
        with subprocess.Popen(
            [VENV.python(), "-s", "-c", STOCK],
            cwd=scratch,
            env={**VARIABLES, **VENV.variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as stock:
            for task in (padded.TASK, padded.OFFICIAL_STYLE):
                compare(suite, task, stock, runs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
