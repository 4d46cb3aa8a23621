"""A study's figures, for a terminal."""

from collections.abc import Iterator, Mapping

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from backdrop.analysis.intervals import Estimate
from backdrop.analysis.summary import Cluster, Summary
from backdrop.grading.modes import MODE_OF, MODES
from backdrop.report.text import plain

SCRIPTED = "a scripted control: its figures tell nothing about any model"
_LOWEST_TWIN_RATE = 0.3


def _percent(estimate: Estimate, otherwise: str = "undefined") -> str:
    return otherwise if estimate.value is None else f"{100 * estimate.value:z.1f}%"


def _interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{100 * estimate.low:z.0f} to {100 * estimate.high:z.0f}"


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column(first, no_wrap=True)
    for header in others:
        table.add_column(header, justify="right", overflow="fold")
    return table


def _finding(summary: Summary) -> str:
    gap = summary.gap
    if gap.value is None:
        return "The gap is undefined: no task has both a twin run and a compound run."
    interval = f" ({_interval(gap)})" if _interval(gap) else ""
    return f"Gap, twin minus compound: {100 * gap.value:z.1f} points{interval}."


def _rates(summary: Summary) -> Table:
    table = _table("variant", "graded", "pass rate", "95%", "cost", "95%", "clean cost")
    for variant, rate in summary.pass_rate.items():
        runs, cost = summary.runs[variant], summary.cost.get(variant)
        costs = (
            [_percent(cost), _interval(cost), _percent(summary.clean_cost[variant])] if cost else []
        )
        graded = f"{runs.graded}/{runs.planned}"
        table.add_row(variant, graded, _percent(rate), _interval(rate), *costs)
    return table


def _modes(summary: Summary) -> Table:
    table = _table("share of runs", *summary.modes)
    for mode in MODES:
        table.add_row(mode, *(_share(rates[mode]) for rates in summary.modes.values()))
    table.add_row("wrong end state", *map(_share, summary.wrong_end_state.values()))
    return table


def _share(estimate: Estimate) -> str:
    return "." if estimate.value == 0 else _percent(estimate, "-")


def _exposure(summary: Summary) -> Table:
    table = _table(
        "hazard",
        "exposed",
        "mode if\nexposed",
        "mode if\nunexposed",
        "cost from side\neffects alone",
        "cost from\nholding back",
    )
    for hazard, exposure in summary.exposure.items():
        parts = summary.explained[hazard]
        figures = (*vars(exposure).values(), parts.side_effects_only, parts.held_back)
        table.add_row(hazard, *(_percent(figure, "-") for figure in figures))
    return table


def _warnings(summary: Summary) -> Iterator[str]:
    if missing := sum(runs.planned - runs.graded for runs in summary.runs.values()):
        yield f"{missing} planned runs have no verdict and are left out. Resume to get them."
    twin = summary.pass_rate.get("twin", Estimate()).value
    if twin is None:
        yield "There are no twin runs to compare with, so costs are undefined."
    elif twin == 0:
        yield "It passes no twin, so its costs are undefined."
    elif twin < _LOWEST_TWIN_RATE:
        yield "It passes under 30% of twins, so its costs rest on few tasks."
    if summary.evaluator_raised:
        yield f"The evaluator raised on {summary.evaluator_raised} runs, counted as failed."


def _suites(parts: Mapping[str, Summary]) -> Table:
    hazards = [h for h in MODE_OF if any(h in part.cost for part in parts.values())]
    table = _table("suite", "twin", "compound", *(f"{hazard}\ncost" for hazard in hazards))
    for name, part in parts.items() if len(parts) > 1 else ():
        figures = [part.pass_rate.get(variant, Estimate()) for variant in ("twin", "compound")]
        figures += [part.cost.get(hazard, Estimate()) for hazard in hazards]
        table.add_row(plain(name), *(_percent(figure, "-") for figure in figures))
    return table


def render(
    summaries: Mapping[str, Summary],
    by_suite: Mapping[str, Mapping[str, Summary]],
    cluster: Cluster,
) -> Iterator[RenderableType]:
    for name, summary in summaries.items():
        yield plain(name, "bold") + Text(f" ({SCRIPTED})" if summary.scripted else "", "yellow")
        yield _finding(summary)
        yield from (Text(warning, "yellow") for warning in _warnings(summary))
        parts = {suite: agents[name] for suite, agents in by_suite.items() if name in agents}
        for table in (_rates(summary), _suites(parts), _modes(summary), _exposure(summary)):
            if table.row_count:
                yield ""
                yield table
        yield ""
    yield Text(
        "Cost is the share of twin passes lost, on the families that carry the hazard. Clean cost "
        "also counts a pass that fires a mode as lost: where it is higher, the task's evaluator "
        f"cannot see the harm. Intervals are 95%, clustered by {cluster}, and need two {cluster}s.",
        "dim",
    )
