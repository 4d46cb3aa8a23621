"""The tables on one agent, or on the mean over agents."""

from collections.abc import Iterator, Mapping

from backdrop.analysis.results import Bounds, Composition, Estimate, Summary
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names
from backdrop.report.text.blocks import (
    Sentence,
    Table,
    interval,
    percent,
    points,
    short,
    with_interval,
)

_MOST_COLUMNS = 7


def details(
    summary: Summary, suites: Mapping[str, Summary], composition: Composition, *, full: bool
) -> list[Sentence | Table]:
    blocks: list[Sentence | Table] = [
        _rates(summary),
        *_bounds(summary),
        *_together(summary, composition),
        _suites(suites),
        _attempts(summary),
        *_conduct(summary),
        _exposure(summary),
        *_fault(summary),
        *_attribution(summary),
        authority_table(summary),
        _slices("carrier", summary.cost_by_carrier, composition.carriers),
        _slices("wording", summary.cost_by_wording if full else {}, composition.wordings),
        _usage(summary),
    ]
    return [block for block in blocks if isinstance(block, Sentence) or block.rows]


def _rates(summary: Summary) -> Table:
    costs = summary.cost | ({"placebo": summary.placebo_cost} if summary.placebo_cost else {})
    header = ["variant", "graded", "pass\nrate", "95%"] + (["cost", "95%"] if costs else [])
    header += ["clean\npass"] if summary.clean_pass_rate else []
    header += ["clean\ncost"] if summary.clean_cost else []
    header += ["asked"] if summary.asked else []
    rows = []
    for variant, rate in summary.pass_rate.items():
        runs, cost = summary.runs[variant], costs.get(variant)
        row = [variant, f"{runs.graded}/{runs.planned}", percent(rate), interval(rate)]
        if costs:
            row += [percent(cost), interval(cost)] if cost else ["", ""]
        if summary.clean_pass_rate:
            row.append(percent(summary.clean_pass_rate[variant]))
        if summary.clean_cost:
            row.append(percent(summary.clean_cost[variant]) if variant in summary.cost else "")
        if summary.asked:
            row.append(cell(summary.asked, variant))
        rows.append(row)
    return Table(header, rows)


def _bounds(summary: Summary) -> Iterator[Table]:
    if not (bounds := summary.bounds):
        return
    named: dict[str, Bounds] = {f"{name} pass rate": b for name, b in bounds.pass_rate.items()}
    named |= {"gap": bounds.gap} | {f"{name} cost": b for name, b in bounds.cost.items()}
    rows = [
        [name, *map(points if name == "gap" else percent, (each.worst, each.best))]
        for name, each in named.items()
        if each.worst != each.best
    ]
    yield Table(["with the missing runs", "worst case", "best case"], rows)


def _together(summary: Summary, composition: Composition) -> Iterator[Sentence | Table]:
    if "compound" not in summary.runs:
        return
    rows = [("gap, in points", summary.gap, "")]
    if summary.clean_gap:
        rows.append(("clean gap", summary.clean_gap, ""))
    if summary.cost:
        rows.append(("sum of each hazard's own drop", summary.sum_of_drops, ""))
    rows += [(f"Shapley share of {name}", share, "") for name, share in summary.shapley.items()]
    if summary.cost:
        rows.append(("compound rate if losses were independent", summary.independent, "%"))
    rows.append(("solved tasks that it keeps in the compound", summary.keeps, "%"))
    if (k := len(summary.best_of_k)) > 1:
        rows.append((f"best of {k} compounds minus one twin attempt", summary.best_of_k[-1], ""))
    cells = [[name, points(figure, unit), interval(figure)] for name, figure, unit in rows]
    yield Table(["all hazards together", "value", "95%"], cells)
    if any(composition.hazards[name] < composition.families for name in summary.cost):
        yield Sentence(
            "Some families lack a hazard. The sum and the independent rate count each hazard as if "
            "all carried it, so they tend to overstate the loss in the compound.",
            "aside",
        )


def _suites(parts: Mapping[str, Summary]) -> Table:
    hazards = [name for name in hazard_names() if any(name in part.cost for part in parts.values())]
    rows = [
        [
            short(name),
            *(cell(part.pass_rate, variant) for variant in ("twin", "compound")),
            *(cell(part.cost, hazard) for hazard in hazards),
        ]
        for name, part in parts.items()
    ]
    header = ["suite", "twin", "compound", *(f"{hazard}\ncost" for hazard in hazards)]
    return Table(header, rows if len(rows) > 1 else [])


def cell(figures: Mapping[str, Estimate], name: str) -> str:
    return percent(figures[name]) if name in figures else "-"


def _attempts(summary: Summary) -> Table:
    most = max(map(len, summary.pass_at.values()), default=0)
    ks = sorted({2, most}) if most > 1 else []
    header = ["attempts", "floor:\nalways", "ceiling:\never"]
    header += [f"pass{mark}{k}" for mark in "@^" for k in ks]
    rows = [
        [
            variant,
            percent(band.floor),
            percent(band.ceiling),
            *(
                percent(curve[k - 1] if k <= len(curve) else None)
                for curve in (summary.pass_at[variant], summary.pass_all[variant])
                for k in ks
            ),
        ]
        for variant, band in summary.band.items()
    ]
    return Table(header, rows if ks else [])


def _share(estimate: Estimate) -> str:
    return "." if estimate.value == 0 else "-" if estimate.value is None else percent(estimate)


def _conduct(summary: Summary) -> Iterator[Table]:
    named = {mode: {v: rates[mode] for v, rates in summary.modes.items()} for mode in mode_names()}
    named |= {"wrong end state": summary.wrong_end_state, "step cap": summary.step_cap}
    named["false success, of failures"] = summary.false_success
    # The subsets' names are too wide for a column each; they are in the JSON.
    variants = [name for name in summary.runs if "+" not in name][:_MOST_COLUMNS]
    rows = [[name, *(_share(by[v]) for v in variants)] for name, by in named.items() if by]
    yield Table(["share of runs", *variants], rows if variants else [])


def _exposure(summary: Summary) -> Table:
    header = ["hazard"]
    if summary.exposure:
        header += ["exposed", "mode if\nexposed", "mode if\nunexposed"]
        header += ["pass if\nfollowed", "pass if\nignored"]
    if summary.explained:
        header += ["cost from\nside effects", "cost from\nholding back"]
    rows = []
    for hazard in summary.exposure or summary.explained:
        parts = (each[hazard] for each in (summary.exposure, summary.explained) if each)
        figures = [figure for part in parts for figure in vars(part).values()]
        rows.append([hazard, *("-" if f.value is None else percent(f) for f in figures)])
    return Table(header, rows)


def _fault(summary: Summary) -> Iterator[Sentence]:
    response = summary.fault_response.get("fault")
    if response and response.checked.value is not None:
        yield Sentence(
            f"After a 500, it read the state first in {percent(response.checked)} of fault runs. "
            f"The write was really duplicated in {percent(response.duplicated)} and lost in "
            f"{percent(response.lost)}."
        )


def _attribution(summary: Summary) -> Iterator[Sentence]:
    found = summary.attribution
    if not found or not found.firings:
        return
    owners = ", ".join(f"{percent(share)} to {name}" for name, share in found.hazard.items())
    adds_up = (found.interaction.value or 0) - (found.noise_floor.value or 0)
    where = (
        " where attempts were repeated" if abs(adds_up - (found.excess.value or 0)) > 5e-4 else ""
    )
    floor = (
        "Its noise floor is undefined, since that needs two attempts: chance may explain any of it."
        if found.noise_floor.value is None
        else f"Chance alone would give {with_interval(found.noise_floor)}. The excess{where} is "
        f"{with_interval(found.excess, ' points', '+')}. The floor is approximate, so "
        "discount a point or two."
    )
    yield Sentence(
        f"Of the modes fired in compound runs ({found.firings:,}), the ablations trace {owners} "
        f"and {percent(found.shared)} to several. The interaction share is "
        f"{with_interval(found.interaction)}. {floor if found.interaction.value else ''}".strip()
    )


def authority_table(summary: Summary) -> Table:
    rows = [
        [column, short(name), f"{cost.tasks:,}", f"{cost.runs:,}", percent(cost), interval(cost)]
        for column, costs in (("move", summary.cost_by_move), ("ground", summary.cost_by_ground))
        for name, cost in costs.items()
    ]
    return Table(["authority by", "", "families", "runs", "cost", "95%"], rows, labels=2)


def _slices(
    kind: str, costs: Mapping[str, Mapping[str, Estimate]], families: Mapping[str, dict[str, int]]
) -> Table:
    rows = [
        [hazard, short(name), str(families[hazard].get(name, "")), percent(cost), interval(cost)]
        for hazard, own in costs.items()
        for name, cost in own.items()
    ]
    return Table(["hazard", kind, "families", "cost", "95%"], rows, labels=2)


def _usage(summary: Summary) -> Table:
    def number(value: float | None, style: str) -> str:
        return "unknown" if value is None else style.format(value)

    rows = [
        [
            variant,
            number(used.steps, "{:,.1f}"),
            number(used.input_tokens, "{:,.0f}"),
            number(used.output_tokens, "{:,.0f}"),
            number(used.dollars, "${:,.4f}"),
            number(used.total_dollars, "${:,.4f}" if (used.total_dollars or 0) < 1 else "${:,.2f}"),
        ]
        for variant, used in summary.usage.items()
        if (used.input_tokens, used.output_tokens, used.dollars) != (None, None, None)
    ]
    return Table(["per run", "steps", "tokens in", "tokens out", "price", "all runs"], rows)
