"""Two agents on one corpus: B minus A, each figure on the tasks where both have it."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from backdrop.analysis import authority, costs, mode_rates
from backdrop.analysis.authority import AUTHORITY
from backdrop.analysis.grid import Cells, Grid, graded_cells, pair_up
from backdrop.analysis.intervals import Figure, Flags, Floats, divide
from backdrop.analysis.results import ClusterBy, Estimate, SetupFaults
from backdrop.analysis.setup_faults import count_faults, describe_faults
from backdrop.engines.names import counted
from backdrop.errors import BadInput
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazards_by_mode
from backdrop.outcomes import Outcome
from backdrop.variants import DELEGATED


@dataclass(frozen=True)
class Difference:
    tasks: int
    a: Estimate
    b: Estimate
    difference: Estimate
    p: float | None
    p_holm: float | None = None
    """Corrected for every difference in its table. The interval is not."""


@dataclass(frozen=True)
class Flip:
    """A task's variant that one agent passed in most attempts, and the other failed in most."""

    task: str
    variant: str
    a: float
    b: float


@dataclass(frozen=True)
class Differences:
    """The first three fields are the main table, and the others are a second one."""

    pass_rate: dict[str, Difference]
    gap: Difference
    cost: dict[str, Difference]
    clean_cost: dict[str, Difference]
    modes: dict[str, Difference]
    """For each mode that fired, its share of the runs that hold its hazard, or else of all runs."""
    cost_by_move: dict[str, Difference]
    cost_by_ground: dict[str, Difference]
    asked: dict[str, Difference]
    """By variant. It is empty unless both agents could ask and one did."""
    heeded: Difference | None


@dataclass(frozen=True)
class DifferencesWithoutClaims(Differences):
    left_out: int
    """The families whose claim either agent could not ask about."""


@dataclass(frozen=True)
class Comparison(Differences):
    a: str
    b: str
    cluster: ClusterBy
    tasks: int
    scenarios: int
    could_ask: dict[str, bool]
    """For "a" and for "b"."""
    setup_faults: dict[str, SetupFaults]
    """For each of the two that is not a scripted control."""
    without_claims: DifferencesWithoutClaims | None
    flips: list[Flip]
    notes: list[str]


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction, over the tests that could be made."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(tested):
        adjusted[index] = highest = max(highest, min(1.0, (len(tested) - rank) * p))
    return adjusted


def compare(
    a: Sequence[Outcome],
    b: Sequence[Outcome],
    cluster: ClusterBy = "scenario",
    *,
    names: tuple[str, str] | None = None,
    notes: Sequence[str] = (),
    absent: Collection[str] = (),
) -> Comparison:
    """`a` and `b` are each one agent's rows, and agree on every task's scenario.

    `absent` names the columns that the source of either lacks.
    """
    if not (grid := pair_up(a, b, cluster, absent)):
        raise BadInput(
            "The two have no task graded in the same variant, so nothing can be paired. "
            "Run both on one corpus."
        )
    whole = _find_differences(grid)
    fair, left_out = authority.set_claims_apart(grid)
    without_claims = None
    if left_out:
        without_claims = DifferencesWithoutClaims(
            **vars(_find_differences(fair)), left_out=left_out
        )
    sides = zip(grid.agents, (a, b), count_faults(grid), strict=False)
    faults = {side: own for side, rows, own in sides if not rows[0].scripted}
    first, second = names or (a[0].agent, b[0].agent)
    return Comparison(
        **vars(whole),
        a=first,
        b=second,
        cluster=cluster,
        tasks=len(grid.tasks),
        scenarios=grid.scenarios,
        could_ask=dict(zip(grid.agents, authority.agents_that_could_ask(grid), strict=True)),
        setup_faults=faults,
        without_claims=without_claims,
        flips=[
            Flip(grid.tasks[task], name, *grid.passes[name][:, task].tolist())
            for name in grid.variants
            for task in np.flatnonzero((grid.passes[name] - 0.5).prod(0) < 0)
        ],
        notes=[
            *describe_faults({side.upper(): own for side, own in faults.items()}),
            *_describe_runs(grid, a, b),
            *notes,
            *_explain_undefined(whole, cluster),
        ],
    )


def _find_differences(grid: Grid) -> Differences:
    """Each table has its own correction, so that more detail never hides a change in a cost."""
    passes, clean = grid.passes, grid.means(mode_rates.clean(grid))
    main = _correct(
        {
            "pass_rate": {name: _compare_share(grid, passes[name]) for name in grid.variants},
            "gap": {"gap": _compare_gap(grid)},
            "cost": {name: _compare_cost(grid, passes, name) for name in grid.hazards},
        }
    )
    graded_hazards = grid.hazards if grid.has("modes") else []
    detail = {
        "clean_cost": {name: _compare_cost(grid, clean, name) for name in graded_hazards},
        "modes": {mode: _compare_share(grid, rates) for mode, rates in _mode_rates(grid)},
        "asked": {name: _compare_share(grid, rates) for name, rates in _asking_rates(grid)},
        "heeded": {DELEGATED: _compare_share(grid, passes[DELEGATED])},
    }
    for column in ("move", "ground"):
        split = authority.split_passes(grid, column)
        detail[f"cost_by_{column}"] = {n: _compare_cost(grid, own, AUTHORITY) for n, own in split}
    detail = _correct(
        {field: {n: d for n, d in rows.items() if d.tasks} for field, rows in detail.items()}
    )
    gap, heeded = main.pop("gap")["gap"], detail.pop("heeded").get(DELEGATED)
    return Differences(**main, **detail, gap=gap, heeded=heeded)


def _correct(table: Mapping[str, Mapping[str, Difference]]) -> dict[str, dict[str, Difference]]:
    adjusted = iter(holm([each.p for rows in table.values() for each in rows.values()]))
    return {
        field: {name: replace(each, p_holm=next(adjusted)) for name, each in rows.items()}
        for field, rows in table.items()
    }


def _mode_rates(grid: Grid) -> Iterator[tuple[str, Floats]]:
    for mode in mode_names() if grid.has("modes") else ():
        hazard = hazards_by_mode().get(mode)
        fired, among = grid.fired(mode) & grid.has_verdict, ~grid.is_variant(DELEGATED)
        if hazard and grid.holds(hazard).any():
            among = grid.holds(hazard)
        if (fired & among).any():
            yield mode, _pool_variants(grid, fired, among)


def _pool_variants(grid: Grid, trait: Flags, among: Flags) -> Floats:
    """Average a rate over each task's variants, so that uneven attempts weigh nothing."""
    tops, bottoms = grid.means(trait & among), grid.means(among)
    top, bottom = (np.nansum(list(cells.values()), axis=0) for cells in (tops, bottoms))
    return divide(top, bottom)


def _asking_rates(grid: Grid) -> Iterator[tuple[str, Floats]]:
    asked, able = grid.means(grid.asked), grid.means(grid.could_ask)
    for name in grid.variants if grid.asked.any() else ():
        rates = divide(asked[name], able[name])
        yield name, np.where(np.isnan(rates).any(0), np.nan, rates)


def _compare_share(grid: Grid, rates: Floats) -> Difference:
    figure = grid.sampling.ratio(rates)
    return _subtract(grid, figure, grid.sampling.rates(figure), -1, 1)


def _compare_gap(grid: Grid) -> Difference:
    """An agent that passes a share t of twins has a gap from t - 1 to t."""
    figure = costs.drop(grid, grid.passes, "compound")
    first, second = _twin_rates(grid, grid.passes, "compound")
    estimates = grid.sampling.estimates(figure)
    return _subtract(grid, figure, estimates, second - first - 1, second - first + 1)


def _compare_cost(grid: Grid, passes: Cells, hazard: str) -> Difference:
    """An agent that passes a share t of twins has a cost from 1 - 1/t to 1."""
    figure = costs.cost(grid, passes, hazard)
    first, second = (1 / t if t else math.inf for t in _twin_rates(grid, passes, hazard))
    return _subtract(grid, figure, costs.cost_estimates(grid, figure), -second, first)


def _twin_rates(grid: Grid, passes: Cells, variant: str) -> list[float]:
    """Give each agent's twin pass rate on the tasks that also have `variant`."""
    paired = np.where(np.isnan(passes[variant]), np.nan, passes["twin"])
    return list(map(float, np.nan_to_num(grid.sampling.ratio(paired).values)))


def _subtract(
    grid: Grid, figure: Figure, estimates: Sequence[Estimate], lowest: float, highest: float
) -> Difference:
    """Take B's figure minus A's. `lowest` and `highest` are what that can be."""
    change = figure.of(1) - figure.of(0)
    found = grid.sampling.estimates(change, lowest, highest)[0]
    tasks = int(figure.support[0].sum())
    return Difference(tasks, estimates[0], estimates[1], found, grid.sampling.p_value(change))


def _describe_runs(grid: Grid, a: Sequence[Outcome], b: Sequence[Outcome]) -> Iterator[str]:
    shared = graded_cells(grid.rows)
    for side, rows in (("A", a), ("B", b)):
        if rows[0].scripted:
            yield f"{side} is a scripted control: it tells nothing about any model."
        if missing := sum(row.passed is None for row in rows):
            yield f"{side} has no verdict for {missing:,} of {len(rows):,} planned runs."
        if alone := len(graded_cells(rows) - shared):
            yield f"Left out: {counted(alone, 'task variant')} graded for {side} only."


def _explain_undefined(found: Differences, cluster: ClusterBy) -> Iterator[str]:
    changes = [
        each.difference for each in (*found.pass_rate.values(), found.gap, *found.cost.values())
    ]
    if any(change.value is not None and change.low is None for change in changes):
        yield f"An interval and its p are undefined where only one {cluster} bears on them."
    if any(each.difference.value is None for each in found.cost.values()):
        yield "A cost is undefined for an agent with no twin pass in the hazard's families."
