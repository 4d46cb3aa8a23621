"""Figures in which the agent is the unit: trends, sign tests and ranks."""

import math
from itertools import combinations

import numpy as np
from scipy.special import bdtr, ndtri, stdtr

from backdrop.analysis import attempts
from backdrop.analysis import costs as losses
from backdrop.analysis.caveats import TREND_BIAS
from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import TINY, Figure, Floats
from backdrop.analysis.results import Across, Contrast, Correlation, Estimate, Rank, SignTest


def correlation(x: Floats, y: Floats) -> Correlation:
    """Pearson's r from three agents on, and Fisher's interval from four."""
    both = ~np.isnan(x + y)
    x, y, agents = x[both], y[both], int(both.sum())
    if agents < 3 or min(np.ptp(x), np.ptp(y)) < TINY:
        return Correlation(Estimate(), None, agents)
    r = float(np.corrcoef(x, y)[0, 1])
    if 1 - abs(r) < TINY:
        # Agents that tie lie on a line with any one other, so a perfect r proves nothing.
        return Correlation(Estimate(r, -1.0, 1.0) if agents == 3 else Estimate(r), None, agents)
    p = float(2 * stdtr(agents - 2, -abs(r) * math.sqrt((agents - 2) / (1 - r * r))))
    if agents == 3:
        return Correlation(Estimate(r, -1.0, 1.0), p, agents)
    centre, half = math.atanh(r), ndtri(0.975) / math.sqrt(agents - 3)
    return Correlation(Estimate(r, math.tanh(centre - half), math.tanh(centre + half)), p, agents)


def sign_test(differences: Floats) -> SignTest:
    above, below = int((differences > TINY).sum()), int((differences < -TINY).sum())
    tied = int((np.abs(differences) <= TINY).sum())
    if not above + below:
        return SignTest(above, below, tied, None)
    p = min(1.0, 2 * float(bdtr(min(above, below), above + below, 0.5)))
    return SignTest(above, below, tied, p)


def _ranks(agents: list[str], twin: Floats, compound: Floats) -> dict[str, Rank]:
    both = ~np.isnan(twin + compound)
    ranks = {}
    for agent in np.flatnonzero(both):
        before, after = (1 + int((r[both] > r[agent] + TINY).sum()) for r in (twin, compound))
        ranks[agents[agent]] = Rank(before, after, before - after)
    return ranks


def across(grid: Grid, exposure_rates: dict[str, Figure]) -> Across:
    def contrast(figure: Figure, widest: float = math.inf) -> Contrast:
        mean = grid.sampling.estimates(figure, -widest, widest)[-1]
        return Contrast(mean, sign_test(figure.values))

    twin, compound = (grid.sampling.ratio(grid.passes[name]) for name in ("twin", "compound"))
    gap = losses.drop(grid, grid.passes, "compound")
    costs = {name: losses.cost(grid, grid.passes, name) for name in grid.hazards}
    best = (contrast(figure, 1) for figure in attempts.best_of_k(grid))
    return Across(
        cost_differences={
            f"{one} - {other}": contrast(costs[one] - costs[other])
            for one, other in combinations(costs, 2)
        },
        gap=contrast(gap, 1),
        sum_of_drops_minus_gap=contrast(losses.sum_of_drops(grid) - gap),
        compound_minus_independent=contrast(compound - losses.independent(grid)),
        best_of_k=[each for each in best if each.mean.value is not None],
        cost_trend={name: correlation(twin.values, cost.values) for name, cost in costs.items()},
        exposure_trend={
            name: correlation(twin.values, rate.values) for name, rate in exposure_rates.items()
        },
        ranks=_ranks(grid.agents, twin.values, compound.values),
        trend_caveat=TREND_BIAS,
    )
