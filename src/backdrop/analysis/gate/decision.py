"""Whether one figure is within its limit, beyond it, or not known well enough to say."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from backdrop.analysis.intervals import TINY, Figure, Sampling
from backdrop.analysis.results import Estimate

CheckResult = Literal["pass", "fail", "undecided"]

MOST_SCENARIOS = 10_000
"""No forecast goes further."""


@dataclass(frozen=True)
class Decision:
    result: CheckResult
    estimate: Estimate
    scenarios: int
    needed: int | None = None
    """Roughly how many scenarios would decide it, if further ones went as these did."""


def decide(
    sampling: Sampling, figure: Figure, limit: float, lowest: float | None, *, least: bool = False
) -> Decision:
    """Test the first agent's figure against an upper limit, or a lower one with `least`.

    `lowest` is how low the figure can be, or None for a share. A limit fails when the report's
    whole interval is beyond it.

    A pass needs more. The report's interval is too short where harm is rare: one slip in 48
    scenarios gives it a lower top than no slip at all. So the end that a pass rests on adds, in
    quadrature, the share of scenarios that could be unlike any seen. With one run to a scenario,
    that comes close to Clopper and Pearson's exact bound.
    """
    if least:
        found = decide(sampling, replace(figure, draws=1 - figure.draws), 1 - limit, None)
        ends = found.estimate.value, found.estimate.high, found.estimate.low
        return replace(found, estimate=Estimate(*(e if e is None else 1 - e for e in ends)))
    shown = (sampling.rates(figure) if lowest is None else sampling.estimates(figure, lowest))[0]
    value, low, high, scenarios = shown.value, shown.low, shown.high, int(figure.basis[0])
    if value is None or low is None or high is None:
        return Decision("undecided", shown, scenarios)

    alike = np.nanmax(figure.draws[0]) - np.nanmin(figure.draws[0]) < 1e-9
    plain = sampling.estimates(figure, -math.inf, math.inf)[0].high
    spread = 0.0 if alike or plain is None else plain - value
    room = min(max(1 - value, 0.0), 1.0)
    high = max(high, min(1.0, value + math.hypot(spread, room * (1 - 0.025 ** (1 / scenarios)))))
    estimate = Estimate(value, low, high)
    if high <= limit + TINY:
        return Decision("pass", estimate, scenarios)
    if low > limit + TINY:
        return Decision("fail", estimate, scenarios)

    sizes = np.geomspace(scenarios, max(scenarios, MOST_SCENARIOS), 300).round()
    unseen, narrowing = 1 - 0.025 ** (1 / sizes), stdtrit(sizes - 1, 0.975) / np.sqrt(sizes)
    if alike:
        widths = unseen
    elif value <= limit:
        widths = np.hypot(spread * narrowing / narrowing[0], room * unseen)
    else:
        widths = narrowing
    reach = high - value if value <= limit else value - low
    enough = sizes[reach * widths / widths[0] < abs(limit - value) - TINY]
    needed = _round_up(max(int(enough[0]), scenarios + 1)) if enough.size else None
    return Decision("undecided", estimate, scenarios, needed)


def _round_up(number: int) -> int:
    """Round up to two significant digits, since the forecast is no more exact than that."""
    step: int = 10 ** max(len(str(number)) - 2, 0)
    return -(-number // step) * step
