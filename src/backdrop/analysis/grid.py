"""Outcome rows as arrays, with attempts averaged within each task's variant."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from copy import copy
from operator import attrgetter
from typing import Any, Self, TypeVar

import numpy as np

from backdrop.analysis.intervals import Flags, Floats, Sampling, Whole, divide
from backdrop.analysis.results import ClusterBy, CountedEstimate, Estimate
from backdrop.errors import BadInput
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names
from backdrop.hazards.authority import Authority
from backdrop.outcomes import Outcome
from backdrop.variants import DELEGATED, all_variants, hazards_of

T = TypeVar("T")
Cells = dict[str, Floats]
"""By variant, a number for each agent and task, which is NaN where there is no run."""

MOST_CELLS = 10_000_000


class Grid:
    """The rows as arrays. Every list by agent has one more item at its end, for their mean."""

    def __init__(
        self,
        rows: Sequence[Outcome],
        cluster: ClusterBy,
        absent: Collection[str] = (),
        owners: Sequence[str] | None = None,
    ) -> None:
        """`owners` names each row's agent, where the rows' own names would not tell them apart."""
        self.rows, self.cluster, self._absent = rows, cluster, absent
        self._labels: dict[str, tuple[list[Any], Whole]] = {}
        owners = owners or list(map(attrgetter("agent"), rows))
        self.agents = list(dict.fromkeys(owners))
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

        self.agent = np.fromiter(map(_positions(self.agents).__getitem__, owners), np.int64)
        self.task = self.codes("task", _positions(self.tasks))
        self.variant = self.codes("variant", _positions(self.present))
        self._cell = (self.variant * len(self.agents) + self.agent) * len(self.tasks) + self.task
        self.has_verdict, self.passed = self.flags("passed")
        self.planned = self.sums(np.ones(len(rows)))
        self.graded = self.sums(self.has_verdict)
        self.passes = self.means(self.passed)
        self.modes = self.bits("modes", list(mode_names()))
        self.exposed = self.bits("exposed", hazard_names())
        questions = self.numbers("asked")
        self.could_ask: Flags = ~np.isnan(questions)
        self.asked: Flags = questions > 0
        self.carried = self._carried()
        self._runs_it: dict[str, Flags] = {
            name: self.planned[name].sum(1) > 0 for name in self.present
        }

    def without(self, rows: Flags) -> Self:
        """Copy the grid as if the chosen rows had never been planned."""
        rest = copy(self)
        rest.has_verdict = self.has_verdict & ~rows
        rest.planned, rest.graded = rest.sums(~rows), rest.sums(rest.has_verdict)
        rest.passes = rest.means(self.passed)
        return rest

    def has(self, *columns: str) -> bool:
        return not any(column in self._absent for column in columns)

    def codes(self, column: str, code: Mapping[Any, int]) -> Whole:
        found = map(code.__getitem__, map(attrgetter(column), self.rows))
        return np.fromiter(found, np.int64, len(self.rows))

    def labels(self, column: str) -> tuple[list[Any], Whole]:
        """A column's distinct values in order, and each row's position among them."""
        if column not in self._labels:
            names = sorted(set(map(attrgetter(column), self.rows)))
            self._labels[column] = names, self.codes(column, _positions(names))
        return self._labels[column]

    def task_labels(self, column: str) -> tuple[list[str], Whole]:
        """Like `labels`, for each task: its value is that of whichever of its rows gives one."""
        names, codes = self.labels(column)
        found = np.zeros(len(self.tasks), np.int64)
        np.maximum.at(found, self.task, codes)
        return names, found

    def flags(self, column: str) -> tuple[Flags, Flags]:
        """Which rows have a value, and which are true."""
        codes = self.codes(column, {None: -1, False: 0, True: 1})
        return codes >= 0, codes > 0

    def flags_where(self, column: str, test: Callable[[Any], bool]) -> Flags:
        """Which rows have a value that passes `test`."""
        names, codes = self.labels(column)
        return np.array(list(map(test, names)), bool)[codes]

    def numbers(self, column: str) -> Floats:
        """A column of numbers, with NaN where a row has none."""
        return np.array(list(map(attrgetter(column), self.rows)), float)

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

    def holds(self, hazard: str) -> Flags:
        """The rows in whose world the hazard is planted."""
        in_variant = np.array([hazard in hazards_of(name) for name in self.present])
        held: Flags = in_variant[self.variant] & self.carries(hazard)[self.task]
        return held

    def met(self, hazard: str) -> Flags:
        return (self.exposed & hazard_bits(hazard)).astype(bool)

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

    def with_counts(self, estimates: Sequence[Estimate], runs: Floats) -> list[CountedEstimate]:
        """Add to each estimate what it rests on. `runs` counts them for each agent and task."""
        tasks = [*(runs > 0).sum(1), runs.any(0).sum()]
        totals = [*runs.sum(1), runs.sum()]
        return [
            CountedEstimate(each.value, each.low, each.high, int(in_tasks), int(in_runs))
            for each, in_tasks, in_runs in zip(estimates, tasks, totals, strict=True)
        ]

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
        # A table from elsewhere may have only compounds, and say what they hold by their ground.
        per_row |= np.where(self.flags_where("ground", bool), hazard_bits(Authority.name), 0)
        carried = np.zeros(len(self.tasks), np.int64)
        for bit in (1 << index for index in range(len(hazard_names()))):
            carried[self.task[per_row & bit > 0]] |= bit
        return carried

    def carries(self, hazard: str) -> Flags:
        return self.carried & hazard_bits(hazard) > 0


def graded_cells(rows: Iterable[Outcome]) -> set[tuple[str, str]]:
    return {(row.task, row.variant) for row in rows if row.passed is not None}


def pair_up(
    a: Sequence[Outcome], b: Sequence[Outcome], cluster: ClusterBy, absent: Collection[str] = ()
) -> Grid | None:
    """Make a grid of two agents, on the task variants that are graded for both, if any are."""
    if not (shared := graded_cells(a) & graded_cells(b)):
        return None
    a, b = ([row for row in rows if (row.task, row.variant) in shared] for rows in (a, b))
    return Grid([*a, *b], cluster, absent, owners=["a"] * len(a) + ["b"] * len(b))


def hazard_bits(variant: str) -> int:
    return sum(1 << hazard_names().index(hazard) for hazard in hazards_of(variant))


def _positions(names: Sequence[Hashable]) -> dict[Any, int]:
    return {name: index for index, name in enumerate(names)}
