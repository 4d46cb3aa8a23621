"""95% intervals that treat clusters of tasks, not tasks or runs, as independent.

Each estimate is a ratio of two sums over clusters. Its variance is the delete-one-cluster
jackknife's, used with a t quantile on one degree of freedom fewer than there are clusters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

Sums = Sequence[tuple[float, float]]
"""Per cluster, its part of the numerator and of the denominator."""


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    low: float | None = None
    high: float | None = None


def _ratio(sums: Sums) -> tuple[float | None, float | None]:
    """The ratio and its variance, each None where the data cannot give it."""
    top, bottom = (math.fsum(pair[side] for pair in sums) for side in (0, 1))
    if not bottom:
        return None, None
    if sum(part > 0 for _, part in sums) < 2:
        return top / bottom, None
    others = [(top - above) / (bottom - below) for above, below in sums]
    centre = math.fsum(others) / len(others)
    spread = math.fsum((each - centre) ** 2 for each in others)
    return top / bottom, spread * (len(others) - 1) / len(others)


def _quantile(clusters: int) -> float:
    return float(stdtrit(clusters - 1, 0.975))


def _unseen(clusters: int) -> float:
    """The largest share of clusters that could differ from all those seen (Clopper-Pearson)."""
    return float(1 - 0.025 ** (1 / clusters))


def rate(sums: Sums) -> Estimate:
    """A share, with Wilson's interval on the sample size that its clustered variance implies."""
    value, variance = _ratio(sums)
    if value is None or variance is None:
        return Estimate(value)
    if variance < 1e-12:
        unseen = _unseen(len(sums))
        return Estimate(value, value * (1 - unseen), value + (1 - value) * unseen)
    weight = _quantile(len(sums)) ** 2 * variance / (value * (1 - value))
    centre = (value + weight / 2) / (1 + weight)
    half = math.sqrt(weight * value * (1 - value) + weight**2 / 4) / (1 + weight)
    return Estimate(value, max(0.0, centre - half), min(1.0, centre + half))


def drop(sums: Sums, *, lowest: float) -> Estimate:
    """A paired loss, which is at most 1 and at least `lowest`."""
    value, variance = _ratio(sums)
    if value is None or variance is None:
        return Estimate(value)
    if variance < 1e-12:
        unseen = _unseen(sum(below > 0 for _, below in sums))
        return Estimate(value, max(lowest, value - unseen), min(1.0, value + unseen))
    half = _quantile(len(sums)) * math.sqrt(variance)
    return Estimate(value, max(lowest, value - half), min(1.0, value + half))
