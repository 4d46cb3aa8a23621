"""The private memory of a live AppWorld episode, world and shell together. Linux only.

python -m benchmarks.episode_memory [EPISODES]

All the episodes are live at once, each after the steps of padded.py.
"""

import re
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from backdrop.episode.live import LiveEpisode
from benchmarks import padded


def megabytes(process: psutil.Process, fields: str = "Private_Clean|Private_Dirty") -> float:
    rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
    return sum(map(int, re.findall(rf"^(?:{fields}): +(\d+) kB", rollup, re.MULTILINE))) * 1024e-6


def main(episodes: int) -> None:
    agent = padded.Scripted(padded.steps())
    with closing(padded.suite()) as suite, ExitStack() as stack:
        family = padded.family(suite)
        opened = [stack.enter_context(LiveEpisode(suite, family, "twin")) for _ in range(episodes)]
        for live in opened:
            agent.act(live, None)
        servers = psutil.Process().children()
        forks = {
            "shell" if "aw_shell" in server.cmdline() else "world": [
                fork for fork in server.children() if fork.status() != psutil.STATUS_ZOMBIE
            ]
            for server in servers
        }
        if [len(each) for each in forks.values()] != [episodes, episodes]:
            sys.exit(f"Expected {episodes} worlds and as many shells, and found {forks}.")
        private = {name: sum(map(megabytes, each)) / episodes for name, each in forks.items()}
        shared = sum(megabytes(server, "Rss") for server in servers)
        if not all(live.world.evaluate(live.report).passed for live in opened):
            sys.exit("An episode did not pass.")
    parts = ", ".join(f"{name} {size:.1f}" for name, size in private.items())
    print(f"{episodes} live episodes hold {sum(private.values()):.1f} MB each ({parts}).")
    print(f"They share the two servers' {shared:.0f} MB.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 8)
