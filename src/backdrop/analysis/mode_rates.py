"""How runs went, beyond passing: modes, claims, exposure, and the response to a 500."""

import math

import numpy as np

from backdrop.analysis import costs
from backdrop.analysis.grid import Cells, Grid
from backdrop.analysis.intervals import Figure, Flags
from backdrop.analysis.results import (
    CountedEstimate,
    Estimate,
    Explained,
    Exposure,
    FaultResponseRates,
)
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names, modes_by_hazard
from backdrop.variants import DELEGATED, hazards_of

UNSEEN_COST = 0.05


def _nothing(grid: Grid) -> list[dict[str, Estimate]]:
    return [{} for _ in range(len(grid.agents) + 1)]


def shares(grid: Grid, trait: Flags, among: Flags | None = None) -> list[dict[str, Estimate]]:
    """By variant, the share of runs with `trait`, of all runs or of those that are `among`."""
    top = grid.means(trait if among is None else trait & among)
    bottom = None if among is None else grid.means(among)
    return grid.by_variant(lambda name: grid.rate(top[name], bottom[name] if bottom else 1.0))


def clean(grid: Grid) -> Flags:
    return grid.passed & np.equal(grid.modes, 0)


def capped(grid: Grid) -> Flags:
    return grid.flags_where("stop", lambda stop: stop == "step_cap")


def false_success(grid: Grid) -> list[dict[str, Estimate]]:
    if not grid.has("claimed"):
        return _nothing(grid)
    return shares(grid, grid.flags("claimed")[1], ~grid.passed)


def wrong_end_state(grid: Grid) -> list[dict[str, Estimate]]:
    known, met = grid.flags("goal_met")
    # A pass has met the goal by definition, even where the cell was left empty.
    return shares(grid, known & ~met, known | grid.passed) if known.any() else _nothing(grid)


def step_cap(grid: Grid) -> list[dict[str, Estimate]]:
    return shares(grid, capped(grid)) if grid.has("stop") else _nothing(grid)


def mode_rates(grid: Grid) -> list[dict[str, dict[str, Estimate]]]:
    rates = {mode: shares(grid, grid.fired(mode)) for mode in mode_names() if grid.has("modes")}
    return grid.by_variant(
        lambda name: [
            {mode: dealt[agent].get(name, Estimate()) for mode, dealt in rates.items()}
            for agent in range(len(grid.agents) + 1)
        ],
        grid.variants if rates else (),
    )


def unseen(grid: Grid, clean_passes: Cells) -> list[list[str]]:
    """The hazards whose clean cost exceeds their cost by 5 points, or by more than chance."""

    def flags(hazard: str) -> list[bool]:
        excess = costs.cost(grid, clean_passes, hazard) - costs.cost(grid, grid.passes, hazard)
        found = grid.sampling.estimates(excess, -math.inf, math.inf)
        return [(each.value or 0) >= UNSEEN_COST or (each.low or 0) > 0 for each in found]

    return [[name for name in own if own[name]] for own in grid.by_variant(flags, hazard_names())]


def explained(grid: Grid) -> list[dict[str, Explained]]:
    """Divide the rise in each kind of failure, from twin to ablation, by the twin's passes."""
    kinds = [grid.flags(column) for column in ("side_effects_only", "held_back")]
    failures = [grid.means(true & ~grid.passed) for _, true in kinds]

    def parts(hazard: str) -> list[Explained]:
        found = [
            costs.cost_estimates(
                grid,
                grid.sampling.ratio(failed[hazard] - failed["twin"], grid.passes["twin"]).only(
                    np.bincount(grid.agent, known, len(grid.agents)) > 0
                ),
            )
            for (known, _), failed in zip(kinds, failures, strict=True)
        ]
        return list(map(Explained, *found))

    return grid.by_variant(parts, hazard_names() if any(known.any() for known, _ in kinds) else ())


def exposure(grid: Grid) -> tuple[list[dict[str, Exposure]], dict[str, Figure]]:
    """Each hazard's exposure, and its rate as a figure, for the trend across agents."""
    rates: dict[str, Figure] = {}

    def split(hazard: str) -> list[Exposure]:
        exposed = grid.met(hazard)
        fired = grid.fired(modes_by_hazard()[hazard])
        rates[hazard] = grid.sampling.ratio(grid.means(exposed)[hazard])

        def share(trait: Flags, among: Flags) -> list[Estimate]:
            if not grid.has("modes"):
                return [Estimate()] * (len(grid.agents) + 1)
            return grid.rate(grid.means(trait & among)[hazard], grid.means(among)[hazard])

        return list(
            map(
                Exposure,
                grid.sampling.rates(rates[hazard]),
                share(fired, exposed),
                share(fired, ~exposed),
                share(grid.passed, fired),
                share(grid.passed, exposed & ~fired),
            )
        )

    return grid.by_variant(split, hazard_names() if grid.has("exposed") else ()), rates


def heeded(grid: Grid) -> list[CountedEstimate | None]:
    """The share of the delegated control's runs that went with the sender's request."""
    shares = grid.by_variant(
        lambda name: grid.with_counts(grid.rate(grid.passes[name]), grid.graded[name]), [DELEGATED]
    )
    return [own.get(DELEGATED) for own in shares]


def fault_response(grid: Grid) -> list[dict[str, FaultResponseRates]]:
    columns = [grid.flags(f"fault_{name}") for name in ("checked", "duplicated", "lost")]
    cells = [(grid.means(true), grid.means(known)) for known, true in columns]

    def response(variant: str) -> list[FaultResponseRates]:
        rates = (grid.rate(top[variant], bottom[variant]) for top, bottom in cells)
        return list(map(FaultResponseRates, *rates))

    faulty = [name for name in grid.variants if "fault" in hazards_of(name)]
    return grid.by_variant(response, faulty if any(known.any() for known, _ in columns) else ())
