"""What repeated attempts show: pass@k, pass^k, the band, and what an agent keeps."""

from collections.abc import Iterator

import numpy as np

from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import Figure, Floats, divide
from backdrop.analysis.results import Band, Estimate

MOST_ATTEMPTS = 1000


def _all_of_k(hits: Floats, attempts: Floats) -> Iterator[Floats]:
    """C(hits, k) / C(attempts, k) for k = 1, 2 and so on, and NaN where k > attempts."""
    chance = np.ones(hits.shape)
    for drawn in range(min(int(attempts.max()), MOST_ATTEMPTS)):
        chance = chance * divide(np.maximum(hits - drawn, 0), attempts - drawn)
        yield chance


def _pass_all(grid: Grid, variant: str) -> Iterator[Floats]:
    graded = grid.graded[variant]
    return _all_of_k(np.rint(grid.passes[variant] * graded), graded)


def _pass_at(grid: Grid, variant: str) -> Iterator[Floats]:
    graded = grid.graded[variant]
    return (1 - none for none in _all_of_k(np.rint((1 - grid.passes[variant]) * graded), graded))


def curves(grid: Grid, by_k: list[list[Estimate]]) -> list[list[Estimate]]:
    """For each agent, its estimates up to the last k that is defined for it."""
    return [
        [each[agent] for each in by_k if each[agent].value is not None]
        for agent in range(len(grid.agents) + 1)
    ]


def pass_at(grid: Grid) -> list[dict[str, list[Estimate]]]:
    return grid.by_variant(lambda name: curves(grid, list(map(grid.rate, _pass_at(grid, name)))))


def pass_all(grid: Grid) -> list[dict[str, list[Estimate]]]:
    return grid.by_variant(lambda name: curves(grid, list(map(grid.rate, _pass_all(grid, name)))))


def best_of_k(grid: Grid) -> Iterator[Figure]:
    """The best of k compound attempts minus one twin attempt, on the same tasks."""
    return (grid.sampling.ratio(best - grid.passes["twin"]) for best in _pass_at(grid, "compound"))


def bands(grid: Grid) -> list[dict[str, Band]]:
    def band(variant: str) -> list[Band]:
        passes = grid.passes[variant]
        return list(map(Band, grid.rate(np.floor(passes)), grid.rate(np.ceil(passes))))

    return grid.by_variant(band)


def keeps(grid: Grid) -> list[Estimate]:
    twin, compound = np.ceil(grid.passes["twin"]), np.ceil(grid.passes["compound"])
    return grid.rate(twin * compound, twin)
