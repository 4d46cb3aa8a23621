"""95% intervals that treat clusters of tasks, never single runs, as independent.

A figure is computed on all the data and on each replicate, for every agent at once. Agents and
variants share their replicates, so any sum, difference or mean of figures is paired.

By scenario, a replicate leaves one scenario out (the jackknife), and the interval is Student's t.
By task, a replicate draws families with replacement, as Lia and Roy Dipta do (arXiv:2609.38469),
and the interval lies between percentiles.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from backdrop.analysis.results import ClusterBy, Estimate
from backdrop.errors import BadInput

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Whole = NDArray[np.int64]

RESAMPLES = 2000
SEED = 0
MOST_RESAMPLED_TASKS = 20_000
TINY = 1e-12
"""Differences smaller than this are rounding errors."""


def divide(top: Floats | Whole, bottom: Floats | Whole) -> Floats:
    """Divide, giving NaN where `bottom` is not positive. NaN never leaves this package."""
    out = np.full(np.broadcast_shapes(top.shape, bottom.shape), np.nan)
    np.divide(top, bottom, out=out, where=bottom > 0)
    return out


def defined(number: float) -> float | None:
    if not math.isfinite(number):
        return None
    return 0.0 if abs(number) < TINY else float(number)


def with_mean(values: Floats) -> Floats:
    """`values` by agent, followed by their mean over the agents for whom they are defined."""
    known = ~np.isnan(values)
    mean = divide(np.where(known, values, 0).sum(0, keepdims=True), known.sum(0, keepdims=True))
    return np.concatenate([values, mean])


@dataclass(frozen=True)
class Figure:
    """One statistic, with a row for each agent."""

    draws: Floats
    """Its value, and then its value on each replicate."""
    support: Whole
    """How many tasks of each cluster it is computed over."""
    basis: Whole
    """How many clusters add to its denominator."""

    @property
    def values(self) -> Floats:
        return self.draws[:, 0]

    def __sub__(self, other: "Figure") -> "Figure":
        return combine(np.subtract, self, other)

    def only(self, agents: Flags, otherwise: float = math.nan) -> "Figure":
        """This figure for `agents`, and a constant for the others."""
        return Figure(
            np.where(agents[:, None], self.draws, otherwise),
            self.support * agents[:, None],
            np.where(agents, self.basis, self.support.shape[1]),
        )

    def of(self, agent: int) -> "Figure":
        return Figure(self.draws[[agent]], self.support[[agent]], self.basis[[agent]])

    def with_mean(self) -> "Figure":
        known = ~np.isnan(self.values)
        return Figure(
            with_mean(np.where(known[:, None], self.draws, np.nan)),
            np.vstack([self.support, self.support[known].max(0, initial=0)]),
            np.append(self.basis, self.basis[known].max(initial=0)),
        )


def combine(formula: Callable[..., Floats], *figures: Figure) -> Figure:
    return Figure(
        formula(*(figure.draws for figure in figures)),
        reduce(np.maximum, (figure.support for figure in figures)),
        reduce(np.minimum, (figure.basis for figure in figures)),
    )


def total(figures: Iterable[Figure]) -> Figure:
    return combine(lambda *each: reduce(np.add, each), *figures)


class Sampling:
    """The replicates of one set of tasks, which are in order of their scenario."""

    def __init__(self, scenario_of_task: Whole, cluster: ClusterBy) -> None:
        tasks = len(scenario_of_task)
        self._starts = np.flatnonzero(np.diff(scenario_of_task, prepend=-1))
        self._weights: Floats | None = None
        if cluster == "task":
            if tasks > MOST_RESAMPLED_TASKS:
                raise BadInput(
                    f"--cluster task resamples up to {MOST_RESAMPLED_TASKS:,} tasks, and there "
                    f"are {tasks:,}. Leave the option out."
                )
            draw = np.random.default_rng(SEED)
            self._weights = np.empty((RESAMPLES, tasks))
            for row in self._weights:
                row[:] = np.bincount(draw.integers(tasks, size=tasks), minlength=tasks)

    def ratio(self, top: Floats, bottom: Floats | float = 1.0) -> Figure:
        """The ratio of two sums over tasks. A task counts where both of its parts are defined."""
        counted = ~np.isnan(top + bottom)
        parts = np.vstack([np.where(counted, top, 0), np.where(counted, bottom, 0)])
        support = counted.astype(np.int64)
        if self._weights is None:
            parts = np.add.reduceat(parts, self._starts, axis=1)
            support = np.add.reduceat(support, self._starts, axis=1)
            replicates = parts.sum(1, keepdims=True) - parts
        else:
            used = parts.any(0)
            few = used.sum() * 8 < used.size
            replicates = (
                parts[:, used] @ self._weights[:, used].T if few else parts @ self._weights.T
            )
        sums, agents = np.hstack([parts.sum(1, keepdims=True), replicates]), len(top)
        return Figure(divide(sums[:agents], sums[agents:]), support, (parts[agents:] > 0).sum(1))

    def rates(self, figure: Figure) -> list[Estimate]:
        """A share's estimate for each agent, and last for their mean."""
        figure = figure.with_mean()
        value = np.clip(figure.values, 0, 1)
        if self._weights is None:
            # Wilson's interval, on the sample size that the clustered variance implies.
            error, freedom = _jackknife(figure)
            spread = value * (1 - value)
            weight = np.nan_to_num(divide((stdtrit(freedom, 0.975) * error) ** 2, spread))
            centre = (value + weight / 2) / (1 + weight) + 0 * error
            half = np.sqrt(weight * spread + weight**2 / 4) / (1 + weight)
            low, high = centre - half, centre + half
        else:
            low, high = _percentiles(figure)
        alike, unseen = high - low < 1e-9, _unseen(figure)
        low = np.where(alike, value * (1 - unseen), low)
        high = np.where(alike, value + (1 - value) * unseen, high)
        return _estimates(figure, value, low.clip(0, 1), high.clip(0, 1))

    def estimates(
        self, figure: Figure, lowest: float = -1.0, highest: float = 1.0
    ) -> list[Estimate]:
        """Estimate any figure. The interval is cut at each bound that the value is within."""
        figure = figure.with_mean()
        value = figure.values
        if self._weights is None:
            error, freedom = _jackknife(figure)
            half = stdtrit(freedom, 0.975) * error
            low, high = value - half, value + half
        else:
            low, high = _percentiles(figure)
        alike, unseen = high - low < 1e-9, _unseen(figure)
        low, high = np.where(alike, value - unseen, low), np.where(alike, value + unseen, high)
        high = np.where(value > highest + TINY, high, np.minimum(high, highest))
        return _estimates(figure, value, np.maximum(low, lowest), high)

    def p_value(self, figure: Figure) -> float | None:
        """Test, on both sides, whether the first agent's figure is zero."""
        value, replicates = figure.values[0], figure.draws[0, 1:]
        if np.isnan(value) or figure.basis[0] < 2:
            return None
        if abs(value) < TINY:
            return 1.0
        if np.nanmax(replicates) - np.nanmin(replicates) < TINY:
            # Every cluster moved alike, which leaves the sign test.
            return min(1.0, 2 * 0.5 ** int(figure.basis[0]))
        if self._weights is None:
            error, freedom = _jackknife(figure)
            p = float(2 * stdtr(freedom[0], -abs(value) / max(error[0], TINY)))
            return None if math.isnan(p) else p
        beyond = min((replicates < TINY).sum(), (replicates > -TINY).sum())
        return min(1.0, float(2 * (beyond + 1) / ((~np.isnan(replicates)).sum() + 1)))


def _jackknife(figure: Figure) -> tuple[Floats, Floats]:
    """The standard error, and its degrees of freedom.

    Those are one fewer than Kish's effective number of clusters, which is their plain number when
    they are equal in size. With the plain number, ten uneven scenarios are covered too seldom.
    """
    clusters = (figure.support > 0).sum(1)
    effective = divide(figure.support.sum(1) ** 2, (figure.support**2).sum(1))
    replicates = np.where(figure.support, figure.draws[:, 1:], 0)
    centre = divide(replicates.sum(1), clusters)
    squares = (np.where(figure.support, replicates - centre[:, None], 0) ** 2).sum(1)
    return np.sqrt(divide(squares * (clusters - 1), clusters)), np.fmax(effective - 1, 1)


def _percentiles(figure: Figure) -> tuple[Floats, Floats]:
    """Take percentiles over the replicates where the figure is defined. NaN sorts last."""
    ordered = np.sort(figure.draws[:, 1:], axis=1)
    last, rows = np.maximum((~np.isnan(ordered)).sum(1) - 1, 0), np.arange(len(ordered))
    tail = np.floor(0.025 * last).astype(np.int64)
    return ordered[rows, tail], ordered[rows, last - tail]


def _unseen(figure: Figure) -> Floats:
    """The largest share of clusters that could differ from all those seen (Clopper-Pearson)."""
    share: Floats = 1 - 0.025 ** (1 / np.maximum(figure.basis, 1))
    return share


def _estimates(figure: Figure, value: Floats, low: Floats, high: Floats) -> list[Estimate]:
    known = (figure.basis >= 2) & ~np.isnan(value + low + high)
    low, high = np.minimum(low, value), np.maximum(high, value)
    columns = value, np.where(known, low, np.nan), np.where(known, high, np.nan)
    return [Estimate(*map(defined, row)) for row in np.column_stack(columns).tolist()]
