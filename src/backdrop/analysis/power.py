"""How wide the gap's interval is likely to be, before the runs are made."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

from scipy.special import stdtrit

FEWEST_SCENARIOS = 10
# Both variants pass half of the time, and a scenario's runs are somewhat alike.
_ASSUMED_VARIANCE, _ASSUMED_CORRELATION = 0.5, 0.25


class Margin(NamedTuple):
    """Half of the 95% interval's width, and whether it rests on runs or on assumptions."""

    half_width: float | None
    from_runs: bool


def margin(planned: Sequence[int], seen: Sequence[Sequence[int]]) -> Margin:
    """`planned` is each scenario's count of pairs, and `seen` its drops in the pairs so far."""
    if len(planned) < 2:
        return Margin(None, False)
    drops = [drop for scenario in seen for drop in scenario]
    spread = variance(drops) if len(seen) >= FEWEST_SCENARIOS else 0
    correlation = _correlation(seen) if spread else _ASSUMED_CORRELATION
    total = sum(planned)
    # Kish's design effect for clusters, and the degrees of freedom that the report uses.
    effect = sum(size * (1 + (size - 1) * correlation) for size in planned) / total
    freedom = max(1, total**2 / sum(size**2 for size in planned) - 1)
    error = math.sqrt((spread or _ASSUMED_VARIANCE) * effect / total)
    return Margin(min(1.0, float(stdtrit(freedom, 0.975)) * error), bool(spread))


def _correlation(seen: Sequence[Sequence[int]]) -> float:
    """Estimate the correlation within scenarios, by one-way analysis of variance."""
    total, count = sum(map(len, seen)), len(seen)
    if total - count < FEWEST_SCENARIOS:
        return _ASSUMED_CORRELATION
    mean = sum(map(sum, seen)) / total
    between = sum(len(each) * (fmean(each) - mean) ** 2 for each in seen) / (count - 1)
    within = sum((len(each) - 1) * variance(each) for each in seen if len(each) > 1)
    within /= total - count
    size = (total - sum(len(each) ** 2 for each in seen) / total) / (count - 1)
    return max(0.0, (between - within) / (between + (size - 1) * within))
