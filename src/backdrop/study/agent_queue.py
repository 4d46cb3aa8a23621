"""The runs that one agent has left in an invocation, and its counts so far."""

from collections import Counter, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import groupby

from backdrop.study.budget import Throttle
from backdrop.study.first_runs import FirstRuns
from backdrop.study.store.schema import RunKey
from backdrop.study.store.totals import Totals
from backdrop.study.worker import Failure, FinishedRun

# An agent stops early when most of its latest runs have ended in outages.
_WINDOW = 20
_FEWEST_OUTAGES = 4
_MAX_KILLS = 3


@dataclass
class AgentQueue:
    name: str
    totals: Totals
    throttle: Throttle
    planned: int
    kept: int
    """Runs of the plan that the study already had."""
    waiting: deque[list[RunKey]] = field(default_factory=deque)
    """The runs of each family and attempt, which are admitted together."""
    admitted: deque[RunKey] = field(default_factory=deque)
    expects_more: bool = False
    """Whether tasks are still being proved, so that more runs will be added."""
    had_outage: Collection[RunKey] = ()
    """Runs that had an outage before. If they fail again, that says nothing of the others."""
    in_flight: int = 0
    graded: int = 0
    outages: int = 0
    crashes: int = 0
    first_crash: str | None = None
    last_outage: str | None = None
    warnings: Counter[str] = field(default_factory=Counter)
    halt: Failure | None = None
    first_runs: FirstRuns | None = None
    failed_check: bool = False
    _latest: deque[bool] = field(default_factory=lambda: deque(maxlen=_WINDOW))
    _kills: Counter[RunKey] = field(default_factory=Counter)
    _held_back: list[RunKey] = field(default_factory=list)

    @property
    def missing(self) -> int:
        return self.planned - self.kept - self.graded

    def add_runs(self, keys: Iterable[RunKey]) -> None:
        """Queue runs by attempt and family. While more are expected, some have to wait.

        Later attempts wait, as they would in a whole plan. So does the latest family, so that
        even an export, which holds only the planned runs, shows that the study is unfinished.
        """
        ordered = sorted([*self._held_back, *keys], key=lambda key: key.attempt)
        groups = [list(same) for _, same in groupby(ordered, lambda key: (key.attempt, key.task))]
        due = len(groups)
        if self.expects_more:
            due = max(0, sum(group[0].attempt == 1 for group in groups) - 1)
        self.waiting.extend(groups[:due])
        self._held_back = [key for group in groups[due:] for key in group]

    def record_run(self, key: RunKey, run: FinishedRun) -> None:
        ending = run.trace.ending
        self._latest.append(False)
        self._kills.pop(key, None)
        self.graded += 1
        self.totals.add(key, run.trace)
        self.warnings.update(ending.warnings)
        if ending.stop in ("crashed", "never_connected"):
            self.crashes += 1
            self.first_crash = self.first_crash or ending.error

    def record_start(self, key: RunKey) -> None:
        self.in_flight += 1
        if self.first_runs:
            self.first_runs.record_start(key)

    def check_first_runs(self, key: RunKey, result: FinishedRun | Failure) -> str | None:
        """Stop a new model if this result shows a fault in its set-up, and return the cause."""
        if not self.first_runs or self.halt:
            return None
        self.first_runs.record_end(key, result.trace if isinstance(result, FinishedRun) else None)
        # With no run left to make, stopping would save nothing.
        if (self.missing or self.expects_more) and (cause := self.first_runs.find_cause()):
            self.halt = Failure(kind="misconfigured", cause=f"{self.name} was stopped. {cause}")
            self.failed_check = True
            return cause
        return None

    def record_failure(self, key: RunKey, failure: Failure) -> None:
        if failure.kind == "killed":
            self._kills[key] += 1
            if self._kills[key] < _MAX_KILLS:
                self.admitted.appendleft(key)
                return
        if key not in self.had_outage:
            self._latest.append(True)
        self.outages += 1
        self.last_outage = failure.cause
        if failure.kind in ("halt", "misconfigured", "bug"):
            self.halt = self.halt or failure
        elif sum(self._latest) >= max(_FEWEST_OUTAGES, len(self._latest) // 2 + 1):
            cause = f"Most runs are failing, the last with: {failure.cause}"
            self.halt = self.halt or Failure(kind="halt", cause=cause)
