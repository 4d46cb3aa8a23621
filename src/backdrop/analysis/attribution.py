"""Which hazard a compound run's modes belong to, and how much of the answer is chance.

The noise floor applies the same rule to compounds that have no interaction by construction. All of
a family's ablations in one attempt stand in for a compound, and are paired with its ablations in
each other attempt. If they fire a mode in c of n attempts, a share (n - c) / (n - 1) of those
firings find no partner. Each mode's floor is weighted by its share of the real firings, because a
mode that has nothing to do with the hazards fires more often in four ablations than in one run.
"""

import numpy as np

from backdrop.analysis.grid import Grid, hazard_bits
from backdrop.analysis.intervals import Figure, Flags, Floats, divide, total
from backdrop.analysis.results import Attribution
from backdrop.grading.modes import mode_names


class _Attempts:
    """One slot for each agent, task and attempt, with the modes that each variant fired there."""

    def __init__(self, grid: Grid) -> None:
        numbers, attempt = grid.labels("attempt")
        family = grid.agent * len(grid.tasks) + grid.task
        keys, slot = np.unique(family * len(numbers) + attempt, return_inverse=True)
        self._family, self._shape = keys // len(numbers), grid.shape
        self.modes, graded = {}, {}
        for name in (*grid.hazards, "compound"):
            own = grid.is_variant(name) & grid.has_verdict
            self.modes[name], graded[name] = np.zeros((2, len(keys)), np.int64)
            self.modes[name][slot[own]], graded[name][slot[own]] = grid.modes[own], 1
        ablations = sum(graded[name] * hazard_bits(name) for name in grid.hazards)
        self.paired: Flags = (graded["compound"] > 0) & np.equal(
            ablations, grid.carried[self._family % len(grid.tasks)]
        )
        self.paired &= np.greater(ablations, 0)

    def fired(self, variant: str, mode: int) -> Flags:
        return (self.modes[variant] >> mode & 1).astype(bool)

    def count(self, slots: Flags) -> Floats:
        size = self._shape[0] * self._shape[1]
        return np.bincount(self._family, slots, size).astype(float).reshape(self._shape)


def attribution(grid: Grid) -> list[Attribution | None]:
    if not (grid.has("modes") and grid.hazards and "compound" in grid.variants):
        return [None] * (len(grid.agents) + 1)
    slots, sampling = _Attempts(grid), grid.sampling
    attempts = slots.count(slots.paired)
    repeated = np.where(attempts > 1, attempts, 0)
    counts = {
        name: np.zeros(grid.shape)
        for name in (*grid.hazards, "shared", "interaction", "all", "unpaired")
    }
    floors: list[tuple[Figure, Floats]] = []
    for mode in range(len(mode_names())):
        in_compound = slots.fired("compound", mode)
        firing = in_compound & slots.paired
        partners = np.sum([slots.fired(name, mode) for name in grid.hazards], axis=0)
        for name in grid.hazards:
            counts[name] += slots.count(firing & (partners == 1) & slots.fired(name, mode))
        counts["shared"] += slots.count(firing & (partners > 1))
        counts["interaction"] += slots.count(firing & (partners == 0))
        counts["unpaired"] += slots.count(in_compound & ~slots.paired)
        counts["all"] += (fired := slots.count(firing))
        stand_ins = divide(slots.count(slots.paired & (partners > 0)), repeated)
        alone = stand_ins * (1 - stand_ins) * divide(repeated, repeated - 1)
        floors.append((sampling.ratio(alone, stand_ins), fired))

    def share(count: Floats, among: Floats = attempts) -> Figure:
        return sampling.ratio(divide(count, among), divide(counts["all"], among))

    weighted = []
    for floor, fired in floors:
        weight = share(fired, repeated)
        # A mode that no ablation ever fires would never fire without an interaction.
        weighted.append(
            Figure(weight.draws * np.nan_to_num(floor.draws), weight.support, weight.basis)
        )
    noise = total(weighted)
    hazards = grid.by_variant(lambda name: sampling.rates(share(counts[name])), grid.hazards)
    firings, unpaired = (
        [*map(int, counts[name].sum(1)), int(counts[name].sum())] for name in ("all", "unpaired")
    )
    found = map(
        Attribution,
        firings,
        unpaired,
        hazards,
        sampling.rates(share(counts["shared"])),
        sampling.rates(share(counts["interaction"])),
        sampling.rates(noise),
        sampling.estimates(share(counts["interaction"], repeated) - noise),
    )
    able = [*(attempts.sum(1) > 0), attempts.any()]
    return [each if has else None for each, has in zip(found, able, strict=True)]
