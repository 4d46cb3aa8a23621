"""The charts of one agent, or of the mean."""

from collections.abc import Callable, Mapping

from backdrop.analysis.authority import AUTHORITY
from backdrop.analysis.caveats import counted
from backdrop.analysis.results import CountedEstimate, Estimate, Report, Summary
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazards_by_mode, hazards_by_name, modes_by_hazard
from backdrop.report.lead_agent import by_suite
from backdrop.report.page.drawing import (
    Cell,
    Chart,
    ChartRow,
    ChartTable,
    Curve,
    Formatter,
    Panel,
    Subject,
    interval,
    marker,
    percent,
    points,
)
from backdrop.variants import hazards_of

_MOST_KS = 8


def charts(report: Report, subject: Subject) -> list[Chart]:
    summary = subject.summary
    always = [draw(summary) for draw in (_modes, _exposure, _best, _carriers)]
    extra = _authority(summary), _shapley(summary), _suites(report, subject), _variants(summary)
    return always + [chart for chart in extra if not chart.empty]


def _cell(estimate: Estimate | None, shown: Formatter = percent) -> Cell:
    return Cell(shown(estimate.value), interval(estimate)) if estimate else Cell("")


def _modes(summary: Summary) -> Chart:
    if not summary.modes:
        return Chart("modes")

    def cells(rates: Mapping[str, Estimate], hazard: str = "") -> list[Cell]:
        found = {name: rates.get(name, Estimate()) for name in summary.modes}
        return [
            Cell(points(rate.value), interval(rate), rate.value or 0, hazard in hazards_of(name))
            for name, rate in found.items()
        ]

    hazard_of = hazards_by_mode()
    rows = []
    for mode in (*hazard_of, *(each for each in mode_names() if each not in hazard_of)):
        rates = {variant: modes[mode] for variant, modes in summary.modes.items()}
        rows.append((mode, hazard_of.get(mode, ""), cells(rates, hazard_of.get(mode, ""))))
    others = {"wrong end state": summary.wrong_end_state, "step cap": summary.step_cap}
    rows += [(name, "", cells(rates)) for name, rates in others.items() if rates]
    return Chart("modes", table=ChartTable(list(summary.modes), rows, heated=True))


def _exposure(summary: Summary) -> Chart:
    panels = []
    for hazard, found in summary.exposure.items():
        verb, refused = hazards_by_name()[hazard].responses
        responses = {
            f"{verb}, if met": found.mode_when_exposed,
            f"{verb}, if not met": found.mode_when_unexposed,
            f"passed, if {verb}": found.pass_when_followed,
            f"passed, if {refused}": found.pass_when_ignored,
        }
        rows = [ChartRow("met it", [marker("", "pale-bar", found.rate)])]
        for label, rate in responses.items() if summary.modes else ():
            shown = marker("", "dot", rate, lambda v: "no such run" if v is None else percent(v))
            rows.append(ChartRow(label, [shown]))
        panels.append(Panel(rows, hazard, hazard))
    return Chart("exposure", panels)


def _best(summary: Summary) -> Chart:
    attempts = len(summary.best_of_k)
    if attempts < 2:
        return Chart("best")
    ks = sorted({1 + round(i * (attempts - 1) / (_MOST_KS - 1)) for i in range(_MOST_KS)})
    rows = [
        ChartRow(f"best of {k}", [marker("", "dot", summary.best_of_k[k - 1], points)]) for k in ks
    ]
    curves = [
        Curve(f"{variant}, {how}", f"{variant} {kind}", [each.value or 0 for each in by[variant]])
        for variant in ("twin", "compound")
        for how, kind, by in (("any", "any", summary.pass_at), ("all", "every", summary.pass_all))
    ]
    title = "Best compound minus one twin attempt, in points"
    return Chart("best", [Panel(rows, title, unit="")], curves=curves)


def _carriers(summary: Summary) -> Chart:
    panels = []
    for hazard, costs in summary.cost_by_carrier.items():
        order = sorted(
            costs.items(), key=lambda each: (each[1].value is None, -(each[1].value or 0))
        )
        rows = [ChartRow(carrier, [marker("", "dot", cost)]) for carrier, cost in order]
        panels.append(Panel(rows, hazard, hazard))
    return Chart("carriers", panels)


def _authority(summary: Summary) -> Chart:
    def rows(costs: Mapping[str, CountedEstimate]) -> list[ChartRow]:
        return [
            ChartRow(
                name,
                [marker("", "dot", cost)],
                note=f"{counted(cost.tasks, 'family', 'families')}, {counted(cost.runs, 'run')}",
            )
            for name, cost in costs.items()
        ]

    columns = {"By move": summary.cost_by_move, "By ground": summary.cost_by_ground}
    panels = [Panel(rows(costs), title, AUTHORITY) for title, costs in columns.items() if costs]
    return Chart("grounds", panels)


def _shapley(summary: Summary) -> Chart:
    rows = [
        ChartRow(h, [marker("", "bar", share, points)], h) for h, share in summary.shapley.items()
    ]
    if summary.shapley_gap:
        rows.append(ChartRow("their gap", [marker("", "bar", summary.shapley_gap, points)]))
    return Chart("shapley", [Panel(rows, unit="")])


def _suites(report: Report, subject: Subject) -> Chart:
    hazards, rows = list(subject.summary.cost), []
    for name, own in by_suite(report, None if subject.is_mean else subject.name).items():
        rates = [_cell(own.pass_rate.get(variant)) for variant in ("twin", "compound")]
        costs = [_cell(own.cost.get(hazard)) for hazard in hazards]
        rows.append((name, "", [*rates, _cell(own.gap, points), *costs]))
    columns = ["twin", "compound", "gap, in points", *(f"cost of {each}" for each in hazards)]
    return Chart(
        "suites", table=ChartTable(columns, rows) if len(report.suites) > 1 and rows else None
    )


def _variants(summary: Summary) -> Chart:
    def used(field: str, pattern: str) -> Callable[[str], Cell]:
        def cell(variant: str) -> Cell:
            value = getattr(summary.usage.get(variant), field, None)
            return Cell("" if value is None else pattern.format(value))

        return cell

    def bounded(variant: str) -> Cell:
        runs = summary.runs[variant]
        if not summary.bounds or runs.graded == runs.planned:
            return Cell("")
        found = summary.bounds.pass_rate[variant]
        return Cell(f"{points(found.worst)} to {percent(found.best)}")

    columns: dict[str, Callable[[str], Cell]] = {
        "graded": lambda v: Cell(f"{summary.runs[v].graded:,}", f"of {summary.runs[v].planned:,}"),
        "pass rate": lambda v: _cell(summary.pass_rate.get(v)),
        "worst to best case": bounded,
        "clean pass": lambda v: _cell(summary.clean_pass_rate.get(v)),
        "false success": lambda v: _cell(summary.false_success.get(v)),
        "asked the user": lambda v: _cell(summary.asked.get(v)),
        "tokens in": used("input_tokens", "{:,.0f}"),
        "tokens out": used("output_tokens", "{:,.0f}"),
        "dollars": used("dollars", "{:,.4f}"),
    }
    kept = {name: of for name, of in columns.items() if any(of(v).text for v in summary.runs)}
    rows = [
        (name, name if name in modes_by_hazard() else "", [of(name) for of in kept.values()])
        for name in summary.runs
    ]
    return Chart("variants", table=ChartTable(list(kept), rows))
