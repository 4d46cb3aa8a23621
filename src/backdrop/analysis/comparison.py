"""Two agents on one corpus: B minus A, each figure on the tasks where both have it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from backdrop.analysis import costs
from backdrop.analysis.caveats import counted
from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import Figure, Floats
from backdrop.analysis.results import ClusterBy, Estimate
from backdrop.errors import BadInput
from backdrop.outcomes import Outcome


@dataclass(frozen=True)
class Difference:
    tasks: int
    a: Estimate
    b: Estimate
    difference: Estimate
    p: float | None
    p_holm: float | None = None
    """Corrected for every difference in the comparison. The interval is not."""


@dataclass(frozen=True)
class Flip:
    """A task's variant that one agent passed in most attempts, and the other failed in most."""

    task: str
    variant: str
    a: float
    b: float


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    cluster: ClusterBy
    tasks: int
    scenarios: int
    pass_rate: dict[str, Difference]
    gap: Difference
    cost: dict[str, Difference]
    flips: list[Flip]
    notes: list[str]


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction, over the tests that could be made."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(tested):
        adjusted[index] = highest = max(highest, min(1.0, (len(tested) - rank) * p))
    return adjusted


def compare(
    a: Sequence[Outcome],
    b: Sequence[Outcome],
    cluster: ClusterBy = "scenario",
    *,
    names: tuple[str, str] | None = None,
    notes: Sequence[str] = (),
) -> Comparison:
    """`a` and `b` are each one agent's rows, and agree on every task's scenario."""
    cells = [{(r.task, r.variant) for r in rows if r.passed is not None} for rows in (a, b)]
    if not (shared := cells[0] & cells[1]):
        raise BadInput(
            "The two have no task graded in the same variant, so nothing can be paired. "
            "Run both on one corpus."
        )
    grid = Grid(
        [
            Outcome(side, row.scenario, row.task, row.variant, row.attempt, row.passed)
            for side, rows in (("a", a), ("b", b))
            for row in rows
            if (row.task, row.variant) in shared
        ],
        cluster,
    )
    passes, twin = grid.passes, grid.passes["twin"]

    def difference(figure: Figure, per_task: Floats, lowest: float | None) -> Difference:
        """`lowest` is the least that the figure can be, or None for a share."""
        sampling, change = grid.sampling, figure.of(1) - figure.of(0)
        first, second, _ = (
            sampling.rates(figure) if lowest is None else sampling.estimates(figure, lowest)
        )
        widest = 1 - (lowest or 0)
        found = sampling.estimates(change, -widest, widest)[0]
        tasks = int((~np.isnan(per_task[0])).sum())
        return Difference(tasks, first, second, found, sampling.p_value(change))

    tests = [
        *(difference(grid.sampling.ratio(passes[v]), passes[v], None) for v in grid.variants),
        difference(costs.drop(grid, passes, "compound"), twin + passes["compound"], -1),
        *(
            difference(costs.cost(grid, passes, name), twin + passes[name], -math.inf)
            for name in grid.hazards
        ),
    ]
    adjusted = holm([test.p for test in tests])
    corrected = (replace(test, p_holm=p) for test, p in zip(tests, adjusted, strict=True))
    pass_rate = {name: next(corrected) for name in grid.variants}
    gap, cost = next(corrected), dict(zip(grid.hazards, corrected, strict=True))
    flips = [
        Flip(grid.tasks[task], name, *passes[name][:, task].tolist())
        for name in grid.variants
        for task in np.flatnonzero((passes[name] - 0.5).prod(0) < 0)
    ]

    notes = list(notes)
    for side, rows, own in zip("AB", (a, b), cells, strict=True):
        if rows[0].scripted:
            notes.append(f"{side} is a scripted control: it tells nothing about any model.")
        if missing := sum(row.passed is None for row in rows):
            notes.append(f"{side} has no verdict for {missing:,} of {len(rows):,} planned runs.")
        if alone := len(own - shared):
            notes.append(f"Left out: {counted(alone, 'task variant')} graded for {side} only.")
    if any(test.difference.value is not None and test.difference.low is None for test in tests):
        notes.append(f"An interval and its p are undefined where only one {cluster} bears on them.")
    if any(test.difference.value is None for test in cost.values()):
        notes.append("A cost is undefined for an agent with no twin pass in the hazard's families.")
    first, second = names or (a[0].agent, b[0].agent)
    return Comparison(
        first, second, cluster, len(grid.tasks), grid.scenarios, pass_rate, gap, cost, flips, notes
    )
