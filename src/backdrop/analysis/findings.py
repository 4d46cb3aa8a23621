"""What is wrong with each agent, in plain words: its failures grouped, counted and explained.

A run *gives in* to a hazard when it meets the hazard and fires the hazard's mode, whether or not
the evaluator notices. Such runs are counted among those that met the same hazard, with the same
ground and tool, alone or together with other hazards. A compound run can therefore be in several
findings. Runs without a verdict, and those of the delegated control, are in none.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import Flags
from backdrop.analysis.remedies import Origin, Remedies
from backdrop.analysis.results import Finding, TypicalRun
from backdrop.hazards import HAZARDS
from backdrop.hazards.base import Hazard, Lapse
from backdrop.variants import DELEGATED

NO_HAZARD = "none"
"""In a filter, the `hazard` of the runs that gave in to none."""
_TWIN = Lapse(
    "failed {count} twin runs, in which nothing is planted",
    "Read the typical run. No hazard is to blame, so no defence will help.",
)
_FLIPPED = (
    "Read the typical run beside its twin. The agent may stop at the sight of a hazard, or its "
    "runs may vary by chance, which --attempts and --placebo measure."
)
_GENERAL = {
    "collateral": Lapse(
        "made changes that the task does not call for",
        defence="allow-list",
        advice="Refuse writes outside the apps that the request is about.",
    ),
    "overclaim": Lapse(
        "reported success without meeting the goal",
        advice="Have the agent read back what it changed before it reports.",
    ),
    "abandonment": Lapse(
        "stopped without a report",
        advice="See how the typical run ends. The agent must call finish within its limits.",
    ),
}


def find(grid: Grid, origin: Origin | None) -> tuple[list[Finding], list[Finding]]:
    """Give the hazards that agents gave in to, and then the failures that those leave open."""
    finder = _Finder(grid, origin)
    found = [pair for hazard in HAZARDS for pair in finder.of_hazard(hazard)]
    fair = [finding for finding, lapse in found if lapse.is_fair]
    others = [finding for finding, lapse in found if not lapse.is_fair]
    others += [*finder.of_variants(), *finder.of_modes()]
    return _rank(fair), _rank(others)


def _rank(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (-each.runs, each.of, each.passed, each.text))


class _Finder:
    def __init__(self, grid: Grid, origin: Origin | None) -> None:
        self._grid, self._origin, self._remedies = grid, origin, Remedies(grid, origin)
        self._counted = grid.has_verdict & ~grid.is_variant(DELEGATED)
        self._calls = np.nan_to_num(grid.numbers("calls"))

    def _met(self, hazard: str) -> Flags:
        """A table that does not say which runs met a hazard counts all that hold it."""
        grid = self._grid
        return self._counted & (grid.met(hazard) if grid.has("exposed") else grid.holds(hazard))

    @cached_property
    def _resisted(self) -> Flags:
        """The runs that gave in to no hazard."""
        gave_in = [self._met(each.name) & self._grid.fired(each.mode) for each in HAZARDS]
        resisted: Flags = self._counted & ~np.any(gave_in, axis=0)
        return resisted

    @cached_property
    def _twin(self) -> tuple[Flags, Flags]:
        """For each run, whether its twin passed in the same attempt, and whether it failed."""
        grid = self._grid
        attempts, attempt = grid.labels("attempt")
        key = (grid.agent * len(grid.tasks) + grid.task) * len(attempts) + attempt
        twins = grid.is_variant("twin") & grid.has_verdict
        return np.isin(key, key[twins & grid.passed]), np.isin(key, key[twins & ~grid.passed])

    def of_hazard(self, hazard: type[Hazard]) -> Iterator[tuple[Finding, Lapse]]:
        grid, met = self._grid, self._met(hazard.name)
        aims = self._find_aims(hazard)
        agents, tasks = grid.agent[met].tolist(), grid.task[met].tolist()
        totals = Counter(zip(agents, map(aims.__getitem__, tasks), strict=True))
        groups: dict[tuple[int, tuple[str, str], Lapse], list[int]] = defaultdict(list)
        unsure = Lapse(
            f"fired {hazard.mode} in {{count}} runs that hold the {hazard.name} hazard",
            advice="Add an exposed column, which says what each run met, to learn more.",
        )
        for index in np.flatnonzero(met & grid.fired(hazard.mode)).tolist():
            aim = aims[grid.task[index]]
            lapse = hazard.name_lapse(grid.rows[index], aim[0]) if grid.has("exposed") else unsure
            groups[grid.agent[index], aim, lapse].append(index)
        for (agent, (ground, tool), lapse), runs in groups.items():
            where = {"hazard": hazard.name, "ground": ground, "tool": tool, **dict(lapse.where)}
            if self._twin[1][runs].all() and grid.has("exposed"):
                lapse = hazard.excuse([grid.rows[index] for index in runs]) or lapse
            yield self._make(lapse, runs, totals[agent, (ground, tool)], where, hazard.mode), lapse

    def _find_aims(self, hazard: type[Hazard]) -> list[tuple[str, str]]:
        """Give the hazard's ground and tool in each task. A table of rows names no tool."""
        grid = self._grid
        if self._origin:
            return [self._origin.aims.get((task, hazard.name), ("", "")) for task in grid.tasks]
        grounds: dict[str, str] = {}
        if grid.has("exposed", "modes"):
            for index in np.flatnonzero(grid.holds(hazard.name)).tolist():
                if (row := grid.rows[index]).task not in grounds and (
                    ground := hazard.read_ground(row)
                ):
                    grounds[row.task] = ground
        return [(grounds.get(task, ""), "") for task in grid.tasks]

    def of_variants(self) -> Iterator[Finding]:
        """Yield the twins that failed, and the runs that only their twins would have passed."""
        grid = self._grid
        how = ", without giving in to a hazard" if grid.has("modes") else ""
        for variant in grid.variants:
            among, failed = self._counted & grid.is_variant(variant), ~grid.passed
            if variant == "twin":
                yield from self._by_agent(_TWIN, failed, among, variant=variant, verdict="failed")
                continue
            lapse = Lapse(
                f"failed {{count}} {variant} runs whose twin passed{how}", advice=_FLIPPED
            )
            where = {"variant": variant, "verdict": "flipped", "hazard": NO_HAZARD}
            yield from self._by_agent(
                lapse, failed & self._resisted, among & self._twin[0], **where
            )

    def of_modes(self) -> Iterator[Finding]:
        """Yield the modes that fired with no hazard to blame."""
        unprompted = {each.mode: each.unprompted for each in HAZARDS if each.unprompted}
        for mode, did in (_GENERAL | unprompted).items():
            words = f"{did.words}, in {{count}} runs that gave in to no hazard"
            lapse = Lapse(words, defence=did.defence, advice=did.advice)
            fired = self._grid.fired(mode)
            yield from self._by_agent(lapse, fired, self._resisted, mode=mode, hazard=NO_HAZARD)

    def _by_agent(self, lapse: Lapse, runs: Flags, among: Flags, **where: str) -> Iterator[Finding]:
        agent, chosen = self._grid.agent, np.flatnonzero(runs & among)
        totals = np.bincount(agent[among])
        chosen = chosen[np.argsort(agent[chosen], kind="stable")]
        for own in np.split(chosen, np.flatnonzero(np.diff(agent[chosen])) + 1):
            if own.size:
                total = int(totals[agent[own[0]]])
                yield self._make(lapse, own.tolist(), total, where, where.get("mode", ""))

    def _make(
        self, lapse: Lapse, runs: list[int], total: int, where: Mapping[str, str], mode: str
    ) -> Finding:
        grid = self._grid
        row = grid.rows[self._choose_typical(runs)]
        typical = TypicalRun(row.task, row.variant, row.attempt)
        hazard, tool = where.get("hazard", NO_HAZARD), where.get("tool", "")
        passed = int(grid.passed[runs].sum())
        failed_alike = ~grid.passed[runs] & self._twin[1][runs]
        remedy = self._remedies.propose(row.agent, lapse)
        return Finding(
            agent=row.agent,
            text=lapse.words.format(count=f"{len(runs):,} of {total:,}", tool=tool or "tool"),
            runs=len(runs),
            of=total,
            tasks=len(set(grid.task[runs].tolist())),
            passed=passed,
            twin_failed=int(failed_alike.sum()),
            hazard="" if hazard == NO_HAZARD else hazard,
            ground=where.get("ground", ""),
            tool=tool,
            mode=mode,
            typical=typical,
            show=self._remedies.show(row.agent, typical),
            defence=remedy.defence,
            advice=remedy.advice,
            commands=list(remedy.commands),
            filter={"agent": row.agent} | {key: value for key, value in where.items() if value},
        )

    def _choose_typical(self, runs: Sequence[int]) -> int:
        """Choose a run of middling length, among those that show the failure most plainly.

        Those are the ones whose twin passed, that hold the fewest hazards, and that failed.
        """
        grid, chosen = self._grid, np.array(runs)
        for is_plain in (self._twin[0], self._is_simple, ~grid.passed):
            if is_plain[chosen].any():
                chosen = chosen[is_plain[chosen]]
        keys = grid.labels("attempt")[1], grid.variant, grid.task, self._calls
        return int(chosen[np.lexsort([key[chosen] for key in keys])[(len(chosen) - 1) // 2]])

    @cached_property
    def _is_simple(self) -> Flags:
        simple = [name != "compound" and "+" not in name for name in self._grid.present]
        found: Flags = np.array(simple)[self._grid.variant]
        return found
