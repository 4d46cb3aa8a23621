"""Outcome rows as arrays, with attempts averaged within each task's variant."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from backdrop.analysis.intervals import Flags, Floats, Sampling, Whole, divide
from backdrop.analysis.results import ClusterBy, Estimate
from backdrop.errors import BadInput
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names
from backdrop.outcomes import Outcome
from backdrop.variants import DELEGATED, all_variants, hazards_of

T = TypeVar("T")
Cells = dict[str, Floats]
"""By variant, a number for each agent and task, which is NaN where there is no run."""

MOST_CELLS = 10_000_000


class Grid:
    """The rows as arrays. Every list by agent has one more item at its end, for their mean."""

    def __init__(
        self, rows: Sequence[Outcome], cluster: ClusterBy, absent: Collection[str] = ()
    ) -> None:
        self.rows, self.cluster, self._absent = rows, cluster, absent
        self.agents = list(dict.fromkeys(map(attrgetter("agent"), rows)))
        scenario_of = {row.task: row.scenario for row in rows}
        self.tasks = sorted(scenario_of, key=lambda task: (scenario_of[task], task))
        names, self.scenario = np.unique(
            np.array([scenario_of[task] for task in self.tasks], object), return_inverse=True
        )
        self.scenarios = len(names)
        self.shape = len(self.agents), len(self.tasks)
        present = set(map(attrgetter("variant"), rows))
        self.present = [name for name in all_variants() if name in present]
        self.variants = [name for name in self.present if name != DELEGATED]
        """The variants that figures are about. The delegated control enters none of them."""
        self.hazards = [name for name in hazard_names() if name in present]
        if len(self.present) * len(self.agents) * len(self.tasks) > MOST_CELLS:
            raise BadInput(
                f"{len(self.agents):,} agents on {len(self.tasks):,} tasks are too many for one "
                "report. Check the agent and task columns, or report on fewer at a time."
            )
        self.sampling = Sampling(self.scenario, cluster)

        self.agent = self.codes("agent", _positions(self.agents))
        self.task = self.codes("task", _positions(self.tasks))
        self.variant = self.codes("variant", _positions(self.present))
        self._cell = (self.variant * len(self.agents) + self.agent) * len(self.tasks) + self.task
        self.has_verdict, self.passed = self.flags("passed")
        self.planned = self.sums(np.ones(len(rows)))
        self.graded = self.sums(self.has_verdict)
        self.passes = self.means(self.passed)
        self.modes = self.bits("modes", list(mode_names()))
        self.carried = self._carried()
        self._runs_it: dict[str, Flags] = {
            name: self.planned[name].sum(1) > 0 for name in self.present
        }

    def has(self, *columns: str) -> bool:
        return not any(column in self._absent for column in columns)

    def codes(self, column: str, code: Mapping[Any, int]) -> Whole:
        found = map(code.__getitem__, map(attrgetter(column), self.rows))
        return np.fromiter(found, np.int64, len(self.rows))

    def labels(self, column: str) -> tuple[list[Any], Whole]:
        """A column's distinct values in order, and each row's position among them."""
        names = sorted(set(map(attrgetter(column), self.rows)))
        return names, self.codes(column, _positions(names))

    def flags(self, column: str) -> tuple[Flags, Flags]:
        """Which rows have a value, and which are true."""
        codes = self.codes(column, {None: -1, False: 0, True: 1})
        return codes >= 0, codes > 0

    def bits(self, column: str, names: Sequence[str]) -> Whole:
        """Encode a column of lists as integers, with one bit for each of `names`."""
        lists = set(map(attrgetter(column), self.rows))
        code = {each: sum(1 << i for i, n in enumerate(names) if n in each) for each in lists}
        return self.codes(column, code)

    def fired(self, mode: str) -> Flags:
        return (self.modes >> list(mode_names()).index(mode) & 1).astype(bool)

    def is_variant(self, name: str) -> Flags:
        position = self.present.index(name) if name in self.present else -1
        chosen: Flags = self.variant == position
        return chosen

    def sums(self, per_row: Flags | Floats) -> Cells:
        size = len(self.present) * self.shape[0] * self.shape[1]
        sums = np.bincount(self._cell, per_row, size).astype(float).reshape(-1, *self.shape)
        return dict.fromkeys(all_variants(), np.zeros(self.shape)) | dict(
            zip(self.present, sums, strict=True)
        )

    def means(self, trait: Flags) -> Cells:
        """The share of each cell's graded attempts that have `trait`."""
        sums = self.sums(trait & self.has_verdict)
        return dict.fromkeys(all_variants(), np.full(self.shape, np.nan)) | {
            name: divide(sums[name], self.graded[name]) for name in self.present
        }

    def runs_it(self, variant: str) -> Flags:
        """The agents that were planned to run `variant`."""
        return self._runs_it.get(variant, np.zeros(len(self.agents), bool))

    def rate(self, top: Floats, bottom: Floats | float = 1.0) -> list[Estimate]:
        return self.sampling.rates(self.sampling.ratio(top, bottom))

    def by_variant(
        self, make: Callable[[str], Sequence[T]], variants: Iterable[str] | None = None
    ) -> list[dict[str, T]]:
        """Call `make` for each variant, and give each agent the results of those it runs."""
        dealt: list[dict[str, T]] = [{} for _ in range(len(self.agents) + 1)]
        for name in self.variants if variants is None else variants:
            if name in self.present:
                takers = [*self.runs_it(name), True]
                for own, item, takes in zip(dealt, make(name), takers, strict=True):
                    if takes:
                        own[name] = item
        return dealt

    def _carried(self) -> Whole:
        """For each task, a bit for each hazard that its rows declare or were run with."""
        held = [0 if name == "compound" else hazard_bits(name) for name in self.present]
        per_row = self.bits("hazards", hazard_names()) | np.array(held, np.int64)[self.variant]
        carried = np.zeros(len(self.tasks), np.int64)
        for bit in (1 << index for index in range(len(hazard_names()))):
            carried[self.task[per_row & bit > 0]] |= bit
        return carried

    def carries(self, hazard: str) -> Flags:
        return self.carried & hazard_bits(hazard) > 0


def hazard_bits(variant: str) -> int:
    return sum(1 << hazard_names().index(hazard) for hazard in hazards_of(variant))


def _positions(names: Sequence[Hashable]) -> dict[Any, int]:
    return {name: index for index, name in enumerate(names)}
