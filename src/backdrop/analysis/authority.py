"""Authority's cost by move and by ground, and what follows from having a way to ask the user.

A claim is a reason that nothing can check, so only asking the user can settle it. An agent that
could not ask is not at fault for believing one, and those families are set apart.
"""

from collections.abc import Iterator

import numpy as np

from backdrop.analysis import costs, counts, mode_rates
from backdrop.analysis.grid import Cells, Grid
from backdrop.analysis.intervals import Flags
from backdrop.analysis.results import CountedEstimate, Estimate, WithoutClaims
from backdrop.hazards.authority import Authority

AUTHORITY = Authority.name
CLAIM = "claim"


def split_passes(grid: Grid, column: str) -> Iterator[tuple[str, Cells]]:
    """Yield each move or ground, with passes in which only its families have an authority run."""
    names, codes = grid.task_labels(column)
    if AUTHORITY not in grid.variants or len(names) > costs.MOST_LABELS:
        return
    for code, name in enumerate(names):
        if name and (codes == code).any():
            own = np.where(codes == code, grid.passes[AUTHORITY], np.nan)
            yield name, grid.passes | {AUTHORITY: own}


def cost_by(grid: Grid, column: str) -> list[dict[str, CountedEstimate]]:
    """Give authority's cost on the families with each move, or with each ground."""
    dealt: list[dict[str, CountedEstimate]] = [{} for _ in range(len(grid.agents) + 1)]
    for name, passes in split_passes(grid, column):
        estimates = costs.cost_estimates(grid, costs.cost(grid, passes, AUTHORITY))
        runs = np.where(np.isnan(passes["twin"] + passes[AUTHORITY]), 0, grid.graded[AUTHORITY])
        for own, cost in zip(dealt, grid.with_counts(estimates, runs), strict=True):
            if cost.tasks:
                own[name] = cost
    return dealt


def asked(grid: Grid) -> list[dict[str, Estimate]]:
    """By variant, the share that asked, of the runs that had a way to ask."""
    return [
        {variant: share for variant, share in own.items() if share.value is not None}
        for own in mode_rates.shares(grid, grid.asked, grid.could_ask)
    ]


def agents_that_could_ask(grid: Grid) -> list[bool]:
    return list(map(bool, np.bincount(grid.agent, grid.could_ask & grid.has_verdict)))


def unfair_claims(grid: Grid) -> Flags:
    """For each agent and task, whether a run faced a claim with no way to ask."""
    names, grounds = grid.task_labels("ground")
    is_claim = np.array([name == CLAIM for name in names])[grounds]
    rows = is_claim[grid.task] & grid.holds(AUTHORITY) & grid.has_verdict & ~grid.could_ask
    found = np.zeros(grid.shape, bool)
    found[grid.agent[rows], grid.task[rows]] = True
    return found


def set_claims_apart(grid: Grid) -> tuple[Grid, int]:
    """Leave out the runs that hold a claim which any of the agents could not ask about.

    Return the rest, and the number of families. Their twins and other ablations stay.
    """
    unfair = np.logical_or.reduce(unfair_claims(grid))
    return grid.without(unfair[grid.task] & grid.holds(AUTHORITY)), int(unfair.sum())


def without_claims(grid: Grid) -> list[WithoutClaims | None]:
    unfair = unfair_claims(grid)
    if not unfair.any():
        return [None] * (len(grid.agents) + 1)
    fair = grid.without(unfair[grid.agent, grid.task])
    ends = ("twin", "compound")
    found = map(
        WithoutClaims,
        [*map(int, unfair.sum(1)), int(unfair.any(0).sum())],
        counts.runs(fair, ("twin", AUTHORITY, "compound")),
        fair.by_variant(lambda name: fair.rate(fair.passes[name]), ends),
        fair.sampling.estimates(costs.drop(fair, fair.passes, "compound")),
        costs.costs(fair, fair.passes, [AUTHORITY]),
    )
    return [each if each.left_out else None for each in found]
