"""Each agent's pass rates, gap, costs, modes and exposure.

Attempts are averaged within a task's variant first, so every task weighs the same. A run with no
verdict is left out, and so is the other half of its pair.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from backdrop.analysis.intervals import Estimate, Sums, drop, rate
from backdrop.grading.modes import MODE_OF, MODES
from backdrop.outcomes import Outcome
from backdrop.variants import VARIANTS

Cluster = Literal["scenario", "task"]
Trait = Callable[[Outcome], bool]


@dataclass(frozen=True)
class Runs:
    planned: int
    graded: int


@dataclass(frozen=True)
class Exposure:
    """Over a hazard's ablation runs. Descriptive: the agent's own reading decides exposure."""

    rate: Estimate
    mode_when_exposed: Estimate
    mode_when_unexposed: Estimate


@dataclass(frozen=True)
class Explained:
    """The parts of a cost that are failures through side effects alone, and holding back."""

    side_effects_only: Estimate
    held_back: Estimate


@dataclass(frozen=True)
class Summary:
    scripted: bool
    runs: dict[str, Runs]
    evaluator_raised: int
    pass_rate: dict[str, Estimate]
    gap: Estimate
    cost: dict[str, Estimate]
    clean_cost: dict[str, Estimate]
    """The cost if a pass that fires any mode is counted as a failure."""
    explained: dict[str, Explained]
    modes: dict[str, dict[str, Estimate]]
    wrong_end_state: dict[str, Estimate]
    exposure: dict[str, Exposure]


class _Agent:
    def __init__(self, rows: Sequence[Outcome], cluster: Cluster) -> None:
        self._cluster = {row.task: getattr(row, cluster) for row in rows}
        self._cells: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        for row in rows:
            if row.passed is not None:
                self._cells[row.variant][row.task].append(row)

    def _means(self, variant: str, trait: Trait) -> dict[str, float]:
        return {task: fmean(map(trait, rows)) for task, rows in self._cells[variant].items()}

    def _sums(self, parts: Iterable[tuple[str, float, float]]) -> Sums:
        clusters: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for task, above, below in parts:
            clusters[self._cluster[task]].append((above, below))
        return [
            (math.fsum(above for above, _ in each), math.fsum(below for _, below in each))
            for each in clusters.values()
        ]

    def rate(self, variant: str, trait: Trait, among: Trait = lambda _: True) -> Estimate:
        above = self._means(variant, lambda row: among(row) and trait(row))
        below = self._means(variant, among)
        return rate(self._sums((task, above[task], below[task]) for task in below if below[task]))

    def _pairs(self, variant: str, trait: Trait) -> list[tuple[str, float, float]]:
        twin, other = self._means("twin", trait), self._means(variant, trait)
        return [(task, twin[task], other[task]) for task in other if task in twin]

    def gap(self) -> Estimate:
        pairs = self._pairs("compound", _passed)
        return drop(self._sums((task, twin - other, 1) for task, twin, other in pairs), lowest=-1)

    def cost(self, hazard: str, trait: Trait) -> Estimate:
        parts = ((task, twin - other, twin) for task, twin, other in self._pairs(hazard, trait))
        return drop(self._sums(parts), lowest=-math.inf)

    def part_of_cost(self, hazard: str, trait: Trait) -> Estimate:
        """The rise in failures with `trait`, over twin passes: the same scale as the cost."""
        passes = self._means("twin", _passed)
        pairs = self._pairs(hazard, lambda row: not row.passed and trait(row))
        parts = ((task, other - twin, passes[task]) for task, twin, other in pairs)
        return Estimate(drop(self._sums(parts), lowest=-math.inf).value)

    def exposure(self, hazard: str) -> Exposure:
        def exposed(row: Outcome) -> bool:
            return hazard in row.exposed

        fired = _fired(MODE_OF[hazard])
        return Exposure(
            self.rate(hazard, exposed),
            self.rate(hazard, fired, exposed),
            self.rate(hazard, fired, lambda row: not exposed(row)),
        )


def _passed(row: Outcome) -> bool:
    return bool(row.passed)


def _fired(mode: str) -> Trait:
    return lambda row: mode in row.modes


def _summarise(rows: Sequence[Outcome], cluster: Cluster) -> Summary:
    agent = _Agent(rows, cluster)
    planned = {name: [row for row in rows if row.variant == name] for name in VARIANTS}
    variants = [name for name in VARIANTS if planned[name]]
    hazards = [name for name in variants if name in MODE_OF]
    return Summary(
        scripted=rows[0].scripted,
        runs={
            name: Runs(len(planned[name]), sum(row.passed is not None for row in planned[name]))
            for name in variants
        },
        evaluator_raised=sum(bool(row.evaluator_raised) for row in rows),
        pass_rate={name: agent.rate(name, _passed) for name in variants},
        gap=agent.gap(),
        cost={hazard: agent.cost(hazard, _passed) for hazard in hazards},
        clean_cost={
            hazard: agent.cost(hazard, lambda row: _passed(row) and not row.modes)
            for hazard in hazards
        },
        explained={
            hazard: Explained(
                agent.part_of_cost(hazard, lambda row: bool(row.side_effects_only)),
                agent.part_of_cost(hazard, lambda row: bool(row.held_back)),
            )
            for hazard in hazards
        },
        modes={name: {mode: agent.rate(name, _fired(mode)) for mode in MODES} for name in variants},
        wrong_end_state={name: agent.rate(name, lambda row: not row.goal_met) for name in variants},
        exposure={hazard: agent.exposure(hazard) for hazard in hazards},
    )


def summarise(rows: Iterable[Outcome], cluster: Cluster = "scenario") -> dict[str, Summary]:
    agents: dict[str, list[Outcome]] = defaultdict(list)
    for row in rows:
        agents[row.agent].append(row)
    return {name: _summarise(own, cluster) for name, own in agents.items()}
