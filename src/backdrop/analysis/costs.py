"""What is lost between the twin and another variant. Each figure pairs them task by task."""

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np

from backdrop.analysis.grid import Cells, Grid, hazard_bits
from backdrop.analysis.intervals import Figure, Flags, Floats, combine, total
from backdrop.analysis.results import Estimate
from backdrop.hazards import hazard_names
from backdrop.variants import subset_variants

MOST_LABELS = 500


def drop(grid: Grid, passes: Cells, variant: str) -> Figure:
    return grid.sampling.ratio(passes["twin"] - passes[variant])


def cost(grid: Grid, passes: Cells, variant: str) -> Figure:
    return grid.sampling.ratio(passes["twin"] - passes[variant], passes["twin"])


def cost_estimates(grid: Grid, figure: Figure) -> list[Estimate]:
    return grid.sampling.estimates(figure, lowest=-math.inf)


def costs(grid: Grid, passes: Cells, hazards: Iterable[str] = ()) -> list[dict[str, Estimate]]:
    return grid.by_variant(
        lambda name: cost_estimates(grid, cost(grid, passes, name)), hazards or hazard_names()
    )


def _runs_an_ablation(grid: Grid) -> Flags:
    return reduce(np.logical_or, map(grid.runs_it, hazard_names()))


def sum_of_drops(grid: Grid) -> Figure:
    drops = (drop(grid, grid.passes, name).only(grid.runs_it(name), 0) for name in hazard_names())
    return total(drops).only(_runs_an_ablation(grid))


def independent(grid: Grid) -> Figure:
    """The compound rate if each hazard took its cost from what the others had left."""
    return combine(
        lambda twin, *each: twin * math.prod(1 - one for one in each),
        grid.sampling.ratio(grid.passes["twin"]),
        *(cost(grid, grid.passes, name).only(grid.runs_it(name), 0) for name in hazard_names()),
    ).only(_runs_an_ablation(grid))


def cost_by(grid: Grid, column: str) -> list[dict[str, dict[str, Estimate]]]:
    """Each hazard's cost on the families whose ablation has each value of `column`."""
    names, codes = grid.labels(column)

    def split(hazard: str) -> list[dict[str, Estimate]]:
        own = grid.is_variant(hazard)
        label = np.full(grid.shape, -1)
        np.maximum.at(label, (grid.agent[own], grid.task[own]), codes[own])
        dealt: list[dict[str, Estimate]] = [{} for _ in range(len(grid.agents) + 1)]
        for code in np.unique(label).tolist():
            if code < 0 or not names[code]:
                continue
            passes = grid.passes | {hazard: np.where(label == code, grid.passes[hazard], np.nan)}
            found = cost_estimates(grid, cost(grid, passes, hazard))
            for agent in (*np.flatnonzero((label == code).any(1)), -1):
                dealt[agent][names[code]] = found[agent]
        return dealt

    dealt = grid.by_variant(split, hazard_names() if len(names) <= MOST_LABELS else ())
    return [{hazard: parts for hazard, parts in own.items() if parts} for own in dealt]


def shapley_parts(grid: Grid) -> dict[str, Floats]:
    """Each hazard's Shapley value in each family, or NaN in one that lacks a subset.

    The game is the drop from the twin. A hazard that a family does not carry is a null player, and
    the set of all that it does carry is its compound, so its values add up to its gap.
    """
    named = {
        hazard_bits(name): name
        for name in ("twin", *hazard_names(), *subset_variants(), "compound")
    }
    players = len(hazard_names())
    rate = {}
    for subset in named:
        planted = grid.carried & subset
        rate[subset] = np.full(grid.shape, np.nan)
        for bits in np.unique(planted).tolist():
            rate[subset] = np.where(planted == bits, grid.passes[named[bits]], rate[subset])
        rate[subset] = np.where(planted == grid.carried, grid.passes["compound"], rate[subset])
    complete = ~np.isnan(sum(rate.values())) & (grid.carried > 0)
    parts = {}
    for hazard in hazard_names():
        bit = hazard_bits(hazard)
        value = sum(
            (rate[others] - rate[others | bit])
            / (players * math.comb(players - 1, others.bit_count()))
            for others in named
            if not others & bit
        )
        parts[hazard] = np.where(complete, value, np.nan)
    return parts


def shapley(grid: Grid) -> tuple[list[dict[str, Estimate]], list[Estimate | None]]:
    """The Shapley shares, and the gap that they add up to."""
    parts = shapley_parts(grid)
    gaps = grid.passes["twin"] - grid.passes["compound"]
    complete = ~np.isnan(parts[hazard_names()[0]])
    # Unless subsets were asked for, only the families with few hazards are complete, and shares
    # of those alone would mislead.
    asked = reduce(np.logical_or, map(grid.runs_it, subset_variants()))
    able = complete.any(1) & (asked | (complete == ~np.isnan(gaps)).all(1))

    def estimates(per_task: Floats) -> list[Estimate]:
        return grid.sampling.estimates(grid.sampling.ratio(per_task).only(able))

    shares = {name: estimates(parts[name]) for name in hazard_names() if grid.carries(name).any()}
    whole = estimates(np.where(complete, gaps, np.nan))
    shown = [*able, able.any()]
    return (
        [{name: each[i] for name, each in shares.items() if has} for i, has in enumerate(shown)],
        [whole[i] if has else None for i, has in enumerate(shown)],
    )
