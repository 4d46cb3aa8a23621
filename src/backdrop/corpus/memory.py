"""Remembering what a task's worlds answered, so that building opens none twice for the same trial.

A world gives the same replies to the same calls. So all that a world answers follows from its
plants and from what it was asked before, and the answers form a tree. Hazards wrap a world above
this memory, which therefore sees only what reaches the world itself. `check` and measured runs
never use it.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from operator import methodcaller
from typing import Any, TypeVar, cast

from backdrop.engines.base import (
    Call,
    FinalReport,
    LiveWorld,
    Plant,
    RecordChange,
    Reply,
    StartState,
    Suite,
    Verdict,
)

T = TypeVar("T")


@dataclass
class _Answer:
    value: Any = None
    after: dict[Hashable, "_Answer"] = field(default_factory=dict)
    """The answers to whatever was asked next."""


def _identify(call: Call) -> str:
    return repr((call.tool, call.arguments))


class _RememberedWorld:
    """Opens a real world only for a question that is new, and brings it up to date first."""

    def __init__(self, open_real: Callable[[], LiveWorld], start: _Answer) -> None:
        self._open_real, self._latest = open_real, start
        self._real: LiveWorld | None = None
        self._behind: list[Callable[[LiveWorld], object]] = []

    def call(self, call: Call) -> Reply:
        return self._ask(_identify(call), lambda world: world.call(call))

    def trial(self, call: Call) -> Reply:
        known = self._latest.after
        if (key := _identify(call)) not in known:
            known[key] = _Answer(self._catch_up().trial(call))
        return cast(Reply, known[key].value)

    def diff(self) -> tuple[RecordChange, ...]:
        return self._ask("diff", lambda world: world.diff())

    def evaluate(self, report: FinalReport | None) -> Verdict:
        is_new = report not in self._latest.after
        verdict: Verdict = self._ask(report, methodcaller("evaluate", report))
        if is_new:  # A later trial that differs only in wanting the diff would need another world.
            self._latest.after["diff"] = _Answer(self._catch_up().diff())
        return verdict

    def close(self) -> None:
        if self._real:
            self._real.close()

    def _ask(self, key: Hashable, question: Callable[[LiveWorld], T]) -> T:
        known = self._latest.after
        if key in known:
            self._behind.append(question)
        else:
            known[key] = _Answer(question(self._catch_up()))
        self._latest = known[key]
        return cast(T, self._latest.value)

    def _catch_up(self) -> LiveWorld:
        self._real = self._real or self._open_real()
        behind, self._behind = self._behind, []
        for question in behind:
            question(self._real)
        return self._real


class _RememberingSuite:
    """The suite, with one memory for all the worlds that are opened through it."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._starts: dict[Hashable, _Answer] = {}
        self._surveys: dict[Hashable, StartState] = {}
        self.tools = cache(suite.tools)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._suite, name)

    def open(self, task: str, plants: Sequence[Plant] = ()) -> LiveWorld:
        start = self._starts.setdefault((task, *plants), _Answer())
        return _RememberedWorld(partial(self._suite.open, task, plants), start)

    def survey(self, task: str, calls: Sequence[Call]) -> StartState:
        if (key := (task, *map(_identify, calls))) not in self._surveys:
            self._surveys[key] = self._suite.survey(task, calls)
        return self._surveys[key]


def with_memory(suite: Suite) -> Suite:
    """The suite with a memory, unless it has one. The memory lasts as long as the result."""
    return suite if isinstance(suite, _RememberingSuite) else _RememberingSuite(suite)


@contextmanager
def proving(suite: Suite, task: str) -> Iterator[Suite]:
    """Give the suite to prove a task with."""
    with suite.proving(task):
        yield with_memory(suite)
