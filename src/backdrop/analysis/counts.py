"""Plain counts: what the rows cover, and what the runs used."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import Flags, Floats, defined, divide
from backdrop.analysis.results import Composition, Runs, Usage
from backdrop.hazards import hazard_names

_USED = ("steps", "calls", "input_tokens", "output_tokens", "dollars")
_TOTALLED = _USED[2:]


def tally(per_agent: Floats) -> list[int]:
    return [*map(int, per_agent), int(per_agent.sum())]


def runs(grid: Grid, variants: Iterable[str] | None = None) -> list[dict[str, Runs]]:
    return grid.by_variant(
        lambda name: list(
            map(Runs, tally(grid.planned[name].sum(1)), tally(grid.graded[name].sum(1)))
        ),
        variants,
    )


def rows_with(grid: Grid, column: str) -> list[int]:
    return tally(np.bincount(grid.agent, grid.flags(column)[1], len(grid.agents)).astype(float))


def usage(grid: Grid) -> list[dict[str, Usage]]:
    """One run of unknown price makes its total unknown, since a partial sum would look whole."""
    sums = {}
    for column in _USED:
        sums[column] = grid.sums(np.where(grid.has_verdict, grid.numbers(column), 0))

    def used(variant: str) -> list[Usage]:
        graded = grid.graded[variant].sum(1)
        totals = {c: np.where(graded > 0, sums[c][variant].sum(1), np.nan) for c in _USED}
        means = {column: divide(totals[column], graded) for column in _USED}
        ran = graded > 0 if graded.any() else graded == 0
        columns = [np.append(means[column], means[column][ran].mean()) for column in _USED]
        columns += [np.append(totals[column], totals[column][ran].sum()) for column in _TOTALLED]
        return [Usage(*map(defined, row)) for row in np.column_stack(columns).round(9).tolist()]

    return [
        {
            name: each
            for name, each in own.items()
            if any(v is not None for v in vars(each).values())
        }
        for own in grid.by_variant(used, grid.present)
    ]


def _families_by(grid: Grid, column: str, chosen: list[Flags]) -> list[dict[str, int]]:
    """For each choice of rows, how many families have each value of `column` there."""
    names, codes = grid.labels(column)
    found = []
    for rows in chosen:
        label = np.full(len(grid.tasks), -1)
        np.maximum.at(label, grid.task[rows], codes[rows])
        counted = sorted(Counter(label[label >= 0].tolist()).items())
        found.append({names[code]: count for code, count in counted if names[code]})
    return found


def composition(grid: Grid) -> Composition:
    ablations = [grid.is_variant(name) for name in grid.hazards]
    carriers, wordings = (
        {
            name: counted
            for name, counted in zip(
                grid.hazards, _families_by(grid, column, ablations), strict=True
            )
            if counted
        }
        for column in ("carrier", "wording")
    )
    return Composition(
        scenarios=grid.scenarios,
        families=len(grid.tasks),
        variants=sum(int(grid.planned[name].any(0).sum()) for name in grid.present),
        runs=Runs(len(grid.rows), int(grid.has_verdict.sum())),
        suites=_families_by(grid, "suite", [np.ones(len(grid.rows), bool)])[0],
        hazards={
            name: count for name in hazard_names() if (count := int(grid.carries(name).sum()))
        },
        hazards_per_family=dict(sorted(Counter(map(int.bit_count, grid.carried.tolist())).items())),
        carriers=carriers,
        wordings=wordings,
    )
