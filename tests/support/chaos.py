"""A study whose processes are killed at seeded random moments."""

import random
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

import psutil

from tests.support.commands import COMMAND, environment, eventually, is_running


def _victims(coordinator):
    """This command's own processes, by kind."""
    found = {"coordinator": [coordinator]}
    with suppress(psutil.Error):
        for engine in coordinator.children():
            shells = "aw_shell" in engine.cmdline()
            found.setdefault("engine", []).append(engine)
            found.setdefault("shell" if shells else "world", []).extend(engine.children())
    return {kind: each for kind, each in found.items() if each}


def run_with_kills(arguments, server, requests, weights, kills=20, seed=0):
    """Run a command until it succeeds, and give the count of kills by kind.

    The server holds its replies whenever a kill is due, so the study cannot end before the last.
    """
    dice, done, seen = random.Random(seed), Counter(), set()
    moments = sorted(dice.sample(range(1, int(0.9 * requests)), kills))
    changed = threading.Condition()

    def policy(request, turn):
        with changed:
            changed.wait_for(lambda: not moments or len(server.requests) <= moments[0] + 2, 120)

    def start():
        command = [*COMMAND, *map(str, arguments)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return psutil.Popen(command, env=environment(), **quiet)

    server.policy, running = policy, start()
    try:
        while moments:
            if running.poll() is not None:
                running = start()
            time.sleep(dice.uniform(0, 0.02))
            victims = _victims(running)
            seen.update(each.pid for kind in victims.values() for each in kind)
            if len(server.requests) >= moments[0] and "world" in victims:
                # The dice depend on timing, so they alone might never pick a rare kind.
                kinds = [each for each in victims if weights[each] and not done[each]] or victims
                (kind,) = dice.choices(list(kinds), [weights[kind] for kind in kinds])
                with suppress(psutil.NoSuchProcess), changed:
                    dice.choice(victims[kind]).kill()
                    done[kind] += 1
                    del moments[0]
                    changed.notify_all()
        if running.wait():
            running = start()
            assert running.wait() == 0
    finally:
        with suppress(psutil.NoSuchProcess):
            running.kill()
    eventually(lambda: not any(map(is_running, seen)))
    return done
