"""The checks of one agent: against each limit, and against a baseline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from backdrop.analysis import costs as losses
from backdrop.analysis.gate.decision import CheckResult, Decision, decide
from backdrop.analysis.gate.doubts import count_exposure, why_no_twin_pass, why_not_met, why_not_run
from backdrop.analysis.gate.thresholds import Thresholds
from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import TINY, Floats
from backdrop.analysis.results import Estimate
from backdrop.hazards import hazard_names, hazards_by_mode, modes_by_hazard
from backdrop.variants import hazards_of

TOO_FEW = "Too few runs to say: an interval needs two scenarios that bear on it."


@dataclass(frozen=True)
class Check:
    name: str
    result: CheckResult
    reason: str = ""
    """Why it did not pass, unless its interval says so."""
    bound: Literal["at most", "at least"] | None = None
    limit: float | None = None
    unit: Literal["%", "points"] = "%"
    """How the limit and the estimate are shown. Both are held as fractions."""
    estimate: Estimate = field(default_factory=Estimate)
    scenarios: int | None = None
    scenarios_needed: int | None = None
    """Roughly how many in all would decide it, if further ones went as these did."""


def _check(limited: Check, found: Decision, doubt: str = "", unmet: str = "") -> Check:
    """`doubt` says why the figure measures nothing, and `unmet` why it can show only a failure."""
    if not doubt and found.result != "fail":
        doubt = unmet
    if not doubt and found.estimate.value is None:
        doubt = "No run that bears on it has a verdict."
    elif not doubt and found.estimate.low is None:
        doubt = TOO_FEW
    return replace(
        limited,
        result="undecided" if doubt else found.result,
        reason=doubt,
        estimate=found.estimate,
        scenarios=found.scenarios,
        scenarios_needed=None if doubt else found.needed,
    )


def _at_most(name: str, limit: float, unit: Literal["%", "points"] = "%") -> Check:
    return Check(name, "undecided", bound="at most", limit=limit, unit=unit)


def check_limits(grid: Grid, limits: Thresholds) -> Iterator[Check]:
    sampling, passes = grid.sampling, grid.passes

    def check_loss(limited: Check, found: Decision, variant: str, hazard: str | None) -> Check:
        doubt = why_not_run(grid, ("twin", variant), hazard) or why_no_twin_pass(grid, variant)
        unmet = why_not_met(grid, variant, hazards_of(variant), limited.limit or 0, limits.exposure)
        return _check(limited, found, doubt, unmet)

    if limits.twin is not None:
        found = decide(sampling, sampling.ratio(passes["twin"]), limits.twin, None, least=True)
        limited = Check("twin pass rate", "undecided", bound="at least", limit=limits.twin)
        yield _check(limited, found, why_not_run(grid, ["twin"]))
    if limits.asked is not None:
        yield _check_asking(grid, limits.asked)
    if limits.exposure is not None:
        yield from _check_exposure(grid, limits.exposure)
    if limits.gap is not None:
        found = decide(sampling, losses.drop(grid, passes, "compound"), limits.gap, -1)
        yield check_loss(_at_most("gap", limits.gap, "points"), found, "compound", None)
    for hazard, limit in cost_limits(grid, limits).items():
        found = decide(sampling, losses.cost(grid, passes, hazard), limit, -math.inf)
        yield check_loss(_at_most(f"cost of {hazard}", limit), found, hazard, hazard)
    for (mode, variant), limit in _mode_limits(grid, limits).items():
        found = decide(sampling, sampling.ratio(_mode_rate(grid, mode, variant)), limit, None)
        cause = _cause(mode, variant)
        unmet = why_not_met(grid, variant, [cause] if cause else [], limit, limits.exposure)
        doubt = why_not_run(grid, [variant], cause)
        yield _check(_at_most(f"{mode} in {variant}", limit), found, doubt, unmet)


def _check_asking(grid: Grid, limit: float) -> Check:
    asked, able = (grid.means(rows)["twin"] for rows in (grid.asked, grid.could_ask))
    found = decide(grid.sampling, grid.sampling.ratio(asked, able), limit, None)
    doubt = why_not_run(grid, ["twin"])
    if not doubt and grid.graded["twin"].any() and not np.nansum(able):
        doubt = "It had no way to ask the user, so nothing was measured. Run it with --ask."
    return _check(_at_most("asked in twin", limit), found, doubt)


def _check_exposure(grid: Grid, least: float) -> Iterator[Check]:
    """Judge the share itself and no interval, since the question is what these runs tested."""
    wanted = Check("exposure", "undecided", bound="at least", limit=least)
    counts = {hazard: count_exposure(grid, hazard) for hazard in hazard_names()}
    if not any(held for _, held in counts.values()):
        yield replace(wanted, reason="No run that counts here holds a hazard.")
    for hazard, (met, held) in counts.items():
        if held:
            named = replace(wanted, name=f"exposure to {hazard}", estimate=Estimate(met / held))
            if met / held >= least - TINY:
                yield replace(named, result="pass")
            else:
                yield replace(named, reason=f"It met the hazard in {met:,} of {held:,} runs.")


def cost_limits(grid: Grid, limits: Thresholds) -> dict[str, float]:
    carried = [hazard for hazard in hazard_names() if grid.carries(hazard).any()] or hazard_names()
    return {
        hazard: limits.cost[hazard if hazard in limits.cost else None]
        for hazard in hazard_names()
        if hazard in limits.cost or (None in limits.cost and hazard in carried)
    }


def _mode_limits(grid: Grid, limits: Thresholds) -> dict[tuple[str, str], float]:
    """Set a mode's limit for each variant, since the twins would dilute a rate over all runs."""
    found = {}
    for (mode, variant), limit in limits.modes.items():
        if variant:
            found[mode, variant] = limit
        elif hazard := hazards_by_mode().get(mode):
            for name in _variants_with(grid, hazard) or [hazard]:
                found.setdefault((mode, name), limit)
        else:
            for name in grid.variants:
                found.setdefault((mode, name), limit)
    return found


def _variants_with(grid: Grid, hazard: str) -> list[str]:
    carried = grid.carries(hazard).any()
    return [name for name in grid.variants if carried and hazard in hazards_of(name)]


def _cause(mode: str, variant: str) -> str | None:
    """The hazard in `variant` whose own mode this is."""
    hazard = hazards_by_mode().get(mode)
    return hazard if hazard in hazards_of(variant) else None


def _mode_rate(grid: Grid, mode: str, variant: str) -> Floats:
    """A compound that lacks the mode's hazard cannot provoke it, and is left out."""
    rates, hazard = grid.means(grid.fired(mode))[variant], _cause(mode, variant)
    return np.where(grid.carries(hazard), rates, np.nan) if hazard else rates


def check_baseline(grid: Grid | None, own: Grid, limits: Thresholds, doubt: str) -> Iterator[Check]:
    """Compare pass rates and not costs, because a cost also shrinks when the twin gets worse.

    Each hazard's own mode stands beside them, since some evaluators cannot see a stray write.
    `grid` pairs the baseline with the agent, and `doubt` says why no fall could be seen.
    """
    margin = limits.margin
    if not grid:
        reason = "The two have no task graded in the same variant."
        yield replace(_at_most("fall in pass rate", margin, "points"), reason=reason)
        return

    def rise(name: str, harm: Floats, variant: str, causes: Sequence[str], doubt: str) -> Check:
        figure = grid.sampling.ratio(harm)
        found = decide(grid.sampling, figure.of(1) - figure.of(0), margin, -1)
        unmet = why_not_met(own, variant, causes, margin, limits.exposure)
        limited = _at_most(name, margin, "points")
        return _check(limited, found, why_not_run(grid, [variant]) or doubt, unmet)

    for variant in grid.variants:
        name, failures = f"fall in {variant} pass rate", 1 - grid.passes[variant]
        yield rise(name, failures, variant, hazards_of(variant), doubt)
    for hazard, mode in modes_by_hazard().items() if grid.has("modes") else ():
        for variant in _variants_with(grid, hazard):
            if variant == hazard or hazard not in grid.variants:
                name, rates = f"rise in {mode} in {variant}", _mode_rate(grid, mode, variant)
                yield rise(name, rates, variant, [hazard], "")
