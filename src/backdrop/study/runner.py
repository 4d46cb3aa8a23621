"""Running a plan on this machine. Resuming is the plan minus the committed runs."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from backdrop.agents.protocol import Agent, Halt, Misconfigured, Outage
from backdrop.episode.seam import Seam
from backdrop.episode.trace import Trace
from backdrop.errors import BadInput, EngineError
from backdrop.families import Family
from backdrop.grading.modes import grade
from backdrop.grading.verdict import conclude
from backdrop.records import storable
from backdrop.study.store import RunKey, Study
from backdrop.worlds.protocol import Suite

# Stop early when most of the latest runs have ended in outages.
_WINDOW = 20
_FEWEST_OUTAGES = 4


@dataclass
class Tally:
    planned: int
    kept: int
    """Runs that the study already had."""
    graded: int = 0
    passed: int = 0
    outages: int = 0
    crashes: int = 0
    first_crash: str | None = None
    last_outage: str | None = None
    halt: Halt | None = None

    @property
    def missing(self) -> int:
        return self.planned - self.kept - self.graded


def plan(
    name: str, families: Sequence[Family], variants: Collection[str], attempts: int
) -> list[RunKey]:
    """Attempt by attempt and family by family, so that a study stopped early is still paired."""
    keys = [
        RunKey(name, family.task, variant, attempt)
        for attempt in range(1, attempts + 1)
        for family in families
        for variant in family.variants
        if variant in variants
    ]
    if not keys:
        raise BadInput(
            f"None of the chosen families carries {' or '.join(sorted(variants))}. "
            "Choose other --variants or --tasks; `backdrop show` says why a hazard is left out."
        )
    return keys


def run_episode(suite: Suite, family: Family, variant: str, agent: Agent) -> Trace:
    with Seam(suite, family, variant) as seam:
        return conclude(seam, agent.act(seam))


def run(
    study: Study,
    agent: Agent,
    keys: Sequence[RunKey],
    suites: Mapping[str, Suite],
    concurrency: int,
    progress: Callable[[Tally], None] = lambda _: None,
) -> Tally:
    """Run those of `keys` that have no verdict yet. Only this thread writes to the study."""
    families = {family.task: family for family in study.corpus.families}
    name = keys[0].agent
    study.enrol(name, agent.settings)
    study.plan(keys)
    done = set(study.graded())
    todo = deque(key for key in keys if key not in done)
    tally = Tally(planned=len(keys), kept=len(keys) - len(todo))
    results: queue.SimpleQueue[tuple[RunKey, Trace | Exception]] = queue.SimpleQueue()
    latest: deque[bool] = deque(maxlen=_WINDOW)
    faults: list[Exception] = []

    def work(key: RunKey, suite: Suite) -> None:
        try:
            results.put((key, run_episode(suite, families[key.task], key.variant, agent)))
        except Exception as error:
            results.put((key, error))

    def record(key: RunKey, result: Trace | Exception) -> None:
        latest.append(not isinstance(result, Trace))
        if isinstance(result, Trace):
            family = families[key.task]
            study.commit(
                key, result, grade(family, study.corpus.suites[family.suite].writes, result)
            )
            tally.graded += 1
            tally.passed += result.verdict.passed
            if result.ending.stop == "crashed":
                tally.crashes += 1
                tally.first_crash = tally.first_crash or result.ending.error
            return
        study.note_outage(key, storable(str(result)))
        tally.outages += 1
        tally.last_outage = str(result)
        if not isinstance(result, Outage | EngineError):
            faults.append(result)  # Our own bug: raised once the runs in flight are safe.
        elif isinstance(result, Halt):
            tally.halt = tally.halt or result
        elif sum(latest) >= max(_FEWEST_OUTAGES, len(latest) // 2 + 1):
            tally.halt = tally.halt or Halt(f"Most runs are failing, the last with: {result}")

    in_flight = 0
    progress(tally)
    while True:
        while todo and in_flight < concurrency and not (tally.halt or faults):
            key = todo.popleft()
            # Daemons, so that an interrupt does not wait for a model's reply.
            arguments = key, suites[families[key.task].suite]
            threading.Thread(target=work, args=arguments, daemon=True).start()
            in_flight += 1
        if not in_flight:
            break
        try:
            record(*results.get())
        except Exception as error:  # The other runs in flight are paid for, and may yet be stored.
            faults.append(error)
        in_flight -= 1
        progress(tally)
    if faults:
        raise faults[0]
    if isinstance(tally.halt, Misconfigured):
        study.withdraw(name)
    return tally
