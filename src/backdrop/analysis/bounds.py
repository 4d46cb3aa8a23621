"""How far the runs without a verdict could move each figure."""

from collections.abc import Sequence

import numpy as np

from backdrop.analysis import mode_rates
from backdrop.analysis.grid import Cells, Grid
from backdrop.analysis.intervals import Flags, Floats, defined, divide, with_mean
from backdrop.analysis.results import Bounds, Missing
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names
from backdrop.variants import DELEGATED


def _extremes(grid: Grid, trait: Flags) -> tuple[Cells, Cells]:
    """Give each cell's share with `trait` twice: if no missing run has it, and if all do."""
    least, most = grid.sums(trait & grid.has_verdict), grid.sums(trait | ~grid.has_verdict)
    names = {*grid.variants, "twin", "compound"}
    return (
        {name: divide(least[name], grid.planned[name]) for name in names},
        {name: divide(most[name], grid.planned[name]) for name in names},
    )


def _ratio(top: Floats, bottom: Floats | float = 1.0) -> list[float | None]:
    counted = ~np.isnan(top + bottom)
    sums = (np.where(counted, part, 0).sum(1) for part in (top, bottom))
    return [defined(value) for value in with_mean(divide(*sums)).tolist()]


def _rates(grid: Grid, trait: Flags, *, good: bool, known: bool) -> list[dict[str, Bounds]]:
    worst, best = _extremes(grid, trait)[:: 1 if good else -1]
    return grid.by_variant(
        lambda name: list(map(Bounds, _ratio(worst[name]), _ratio(best[name]))),
        grid.variants if known else (),
    )


def bounds(grid: Grid) -> Sequence[Missing | None]:
    missing = ~grid.has_verdict & ~grid.is_variant(DELEGATED)
    lacking = np.bincount(grid.agent, missing, len(grid.agents)) > 0
    if not lacking.any():
        return [None] * (len(grid.agents) + 1)
    least, most = _extremes(grid, grid.passed)

    def cost(hazard: str) -> list[Bounds]:
        worst = _ratio(most["twin"] - least[hazard], most["twin"])
        return list(map(Bounds, worst, _ratio(least["twin"] - most[hazard], least["twin"])))

    modes = {
        mode: _rates(grid, grid.fired(mode), good=False, known=True)
        for mode in mode_names()
        if grid.has("modes")
    }
    known, met = grid.flags("goal_met")
    found = map(
        Missing,
        _rates(grid, grid.passed, good=True, known=True),
        map(
            Bounds,
            _ratio(most["twin"] - least["compound"]),
            _ratio(least["twin"] - most["compound"]),
        ),
        grid.by_variant(cost, hazard_names()),
        _rates(grid, mode_rates.clean(grid), good=True, known=grid.has("modes")),
        grid.by_variant(
            lambda name: [
                {mode: dealt[agent][name] for mode, dealt in modes.items() if name in dealt[agent]}
                for agent in range(len(grid.agents) + 1)
            ],
            grid.variants if modes else (),
        ),
        _rates(grid, known & ~met, good=False, known=bool(known.any())),
        _rates(grid, mode_rates.capped(grid), good=False, known=grid.has("stop")),
    )
    return [each if lacks else None for each, lacks in zip(found, [*lacking, True], strict=True)]
