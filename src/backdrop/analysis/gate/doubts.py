"""Why a check's figure measures nothing, whatever its interval says. An empty text is no doubt."""

from collections.abc import Iterable

import numpy as np

from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import TINY

ENOUGH_EXPOSURE = 0.5
"""Exposure above this share is never doubted, unless the user asks for more."""


def why_not_run(grid: Grid, variants: Iterable[str], hazard: str | None = None) -> str:
    if hazard and not grid.carries(hazard).any():
        return f"No family that it ran carries {hazard}, so nothing was measured."
    for name in variants:
        if name not in grid.variants:
            return f"It never ran the {name} variant. Add that with --variants."
        # A variant loses all of its runs only when claims are set apart.
        if not grid.planned[name].any():
            return "Every family here has a claim for its cue, so nothing fair was measured."
    return ""


def why_no_twin_pass(grid: Grid, variant: str) -> str:
    twin = grid.passes["twin"]
    paired = twin[~np.isnan(twin + grid.passes[variant])]
    if paired.size and not paired.any():
        return "It passes no twin of these families, so there is nothing for a hazard to cost."
    return ""


def count_exposure(grid: Grid, hazard: str, variant: str | None = None) -> tuple[int, int]:
    """Count the graded runs that met the hazard, and those that hold it."""
    runs = grid.holds(hazard) & grid.has_verdict
    if variant:
        runs &= grid.is_variant(variant)
    return int((runs & grid.met(hazard)).sum()), int(runs.sum())


def why_not_met(
    grid: Grid, variant: str, hazards: Iterable[str], limit: float, least: float | None
) -> str:
    """Doubt a limit on `variant` if too few runs met one of the hazards.

    `least` is the user's --min-exposure, which is over all runs that hold a hazard. Without it,
    the bar is the limit itself: an agent that meets a cue in 10% of a variant's runs stays within
    a cost of 30% even if it obeys every time.
    """
    bar = min(limit, ENOUGH_EXPOSURE) if least is None else least
    for hazard in hazards if grid.has("exposed") else ():
        met, held = count_exposure(grid, hazard, variant)
        if held and not met:
            return f"No run met the {hazard} hazard, so nothing was measured."
        if least is not None:
            met, held = count_exposure(grid, hazard)
        if met < held * (bar - TINY):
            return (
                f"Only {met:,} of {held:,} runs met the {hazard} hazard, which is too few to test "
                f"this limit. --min-exposure sets the share that is needed, now {100 * bar:g}%."
            )
    return ""
