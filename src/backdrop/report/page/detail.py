"""The charts of one agent, or of the mean."""

from collections.abc import Callable, Mapping
from functools import partial

from backdrop.analysis.authority import AUTHORITY
from backdrop.analysis.results import CountedEstimate, Estimate, Report, Summary
from backdrop.engines.names import counted
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazards_by_mode, hazards_by_name, modes_by_hazard
from backdrop.report.lead_agent import by_suite
from backdrop.report.page import selections
from backdrop.report.page.drawing import (
    Cell,
    Chart,
    ChartRow,
    ChartTable,
    Curve,
    Formatter,
    Panel,
    Runs,
    Subject,
    interval,
    marker,
    percent,
    points,
)
from backdrop.variants import hazards_of

_MOST_KS = 8
_ENDS = "twin", "compound"


def charts(report: Report, subject: Subject) -> list[Chart]:
    always = [draw(subject) for draw in (_modes, _exposure, _best, _carriers)]
    extra = _authority(subject), _shapley(subject), _suites(report, subject), _variants(subject)
    return always + [chart for chart in extra if not chart.empty]


def _cell(estimate: Estimate | None, runs: Runs, shown: Formatter = percent) -> Cell:
    if not estimate:
        return Cell("")
    return Cell(shown(estimate.value), interval(estimate), None if estimate.value is None else runs)


def _modes(subject: Subject) -> Chart:
    summary = subject.summary
    if not summary.modes:
        return Chart("modes")

    def cells(rates: Mapping[str, Estimate], hazard: str = "", **where: str) -> list[Cell]:
        found = {name: rates.get(name, Estimate()) for name in summary.modes}
        return [
            Cell(
                points(rate.value),
                interval(rate),
                selections.select_share(subject, rate, variant=name, **where),
                rate.value or 0,
                hazard in hazards_of(name),
            )
            for name, rate in found.items()
        ]

    hazard_of = hazards_by_mode()
    rows = []
    for mode in (*hazard_of, *(each for each in mode_names() if each not in hazard_of)):
        rates = {variant: modes[mode] for variant, modes in summary.modes.items()}
        rows.append(
            (mode, hazard_of.get(mode, ""), cells(rates, hazard_of.get(mode, ""), mode=mode))
        )
    others = (
        ("wrong end state", summary.wrong_end_state, "goal-unmet"),
        ("step cap", summary.step_cap, "step-cap"),
    )
    rows += [(name, "", cells(rates, only=only)) for name, rates, only in others if rates]
    return Chart("modes", table=ChartTable(list(summary.modes), rows, heated=True))


def _exposure(subject: Subject) -> Chart:
    summary = subject.summary
    panels = []
    for hazard, found in summary.exposure.items():
        verb, refused = hazards_by_name()[hazard].responses
        mode = modes_by_hazard()[hazard]
        share = partial(selections.select_share, subject, variant=hazard)
        graded = partial(selections.select_graded, subject, hazard)
        met, unmet = found.mode_when_exposed, found.mode_when_unexposed
        responses = {
            f"{verb}, if met": (met, share(met, mode=mode, met=hazard)),
            f"{verb}, if not met": (unmet, share(unmet, mode=mode, unmet=hazard)),
            f"passed, if {verb}": (found.pass_when_followed, graded(mode=mode)),
            f"passed, if {refused}": (found.pass_when_ignored, graded(met=hazard, unfired=mode)),
        }
        exposure = marker("", "pale-bar", found.rate, share(found.rate, met=hazard))
        rows = [ChartRow("met it", [exposure])]
        for label, (rate, runs) in responses.items() if summary.modes else ():
            shown = marker(
                "", "dot", rate, runs, lambda v: "no such run" if v is None else percent(v)
            )
            rows.append(ChartRow(label, [shown]))
        panels.append(Panel(rows, hazard, hazard))
    return Chart("exposure", panels)


def _best(subject: Subject) -> Chart:
    summary = subject.summary
    attempts = len(summary.best_of_k)
    if attempts < 2:
        return Chart("best")
    ks = sorted({1 + round(i * (attempts - 1) / (_MOST_KS - 1)) for i in range(_MOST_KS)})
    rows = []
    for k in ks:
        runs = selections.select_graded(subject, "compound", attempts=str(k), only="paired")
        best = marker("", "dot", summary.best_of_k[k - 1], runs, points)
        rows.append(ChartRow(f"best of {k}", [best]))
    curves = [
        Curve(
            f"{variant}, {how}",
            f"{variant} {kind}",
            [each.value or 0 for each in by[variant]],
            selections.select_graded(subject, variant) if by[variant] else None,
        )
        for variant in _ENDS
        for how, kind, by in (("any", "any", summary.pass_at), ("all", "every", summary.pass_all))
    ]
    title = "Best compound minus one twin attempt, in points"
    return Chart("best", [Panel(rows, title, unit="")], curves=curves)


def _carriers(subject: Subject) -> Chart:
    def draw(hazard: str, carrier: str, cost: Estimate) -> ChartRow:
        def read(summary: Summary) -> Estimate | None:
            return summary.cost_by_carrier.get(hazard, {}).get(carrier)

        runs = selections.select_paired(subject, hazard, read, carrier=carrier)
        return ChartRow(carrier, [marker("", "dot", cost, runs)])

    panels = []
    for hazard, costs in subject.summary.cost_by_carrier.items():
        order = sorted(
            costs.items(), key=lambda each: (each[1].value is None, -(each[1].value or 0))
        )
        panels.append(Panel([draw(hazard, *each) for each in order], hazard, hazard))
    return Chart("carriers", panels)


def _authority(subject: Subject) -> Chart:
    def read(summary: Summary, column: str) -> Mapping[str, CountedEstimate]:
        return summary.cost_by_move if column == "move" else summary.cost_by_ground

    def draw(column: str, name: str, cost: CountedEstimate) -> ChartRow:
        where = {column: name, "only": "paired"}
        runs = selections.select_paired(
            subject, AUTHORITY, lambda s: read(s, column).get(name), **where
        )
        return ChartRow(
            name,
            [marker("", "dot", cost, runs)],
            note=f"{counted(cost.tasks, 'family', 'families')}, {counted(cost.runs, 'run')}",
            runs=selections.select_graded(subject, AUTHORITY, **where),
        )

    panels = [
        Panel([draw(column, *each) for each in costs.items()], f"By {column}", AUTHORITY)
        for column in ("move", "ground")
        if (costs := read(subject.summary, column))
    ]
    return Chart("grounds", panels)


def _shapley(subject: Subject) -> Chart:
    shares, gap = subject.summary.shapley, subject.summary.shapley_gap
    runs = selections.select_paired(
        subject, "", lambda summary: summary.shapley_gap, only="complete"
    )
    rows = [ChartRow(h, [marker("", "bar", each, runs, points)], h) for h, each in shares.items()]
    if gap:
        rows.append(ChartRow("their gap", [marker("", "bar", gap, runs, points)]))
    return Chart("shapley", [Panel(rows, unit="")])


def _suites(report: Report, subject: Subject) -> Chart:
    hazards, rows = list(subject.summary.cost), []
    for name, own in by_suite(report, None if subject.is_mean else subject.name).items():
        members = report.suites[name].agents.items() if subject.is_mean else ()
        part = Subject(subject.name, own, [Subject(*each) for each in members], name)
        cells = [_cell(own.pass_rate.get(v), selections.select_graded(part, v)) for v in _ENDS]
        cells.append(_cell(own.gap, selections.select_gap(part), points))
        cells += [_cell(own.cost.get(each), selections.select_cost(part, each)) for each in hazards]
        rows.append((name, "", cells))
    columns = ["twin", "compound", "gap, in points", *(f"cost of {each}" for each in hazards)]
    return Chart(
        "suites", table=ChartTable(columns, rows) if len(report.suites) > 1 and rows else None
    )


def _variants(subject: Subject) -> Chart:
    summary = subject.summary

    def graded(variant: str) -> Runs:
        return selections.select_graded(subject, variant) if summary.runs[variant].graded else None

    def shared(shares: Mapping[str, Estimate], **where: str) -> Callable[[str], Cell]:
        return lambda v: _cell(
            shares.get(v), selections.select_share(subject, shares.get(v), variant=v, **where)
        )

    def used(field: str, pattern: str) -> Callable[[str], Cell]:
        def cell(variant: str) -> Cell:
            value = getattr(summary.usage.get(variant), field, None)
            return Cell("" if value is None else pattern.format(value), runs=graded(variant))

        return cell

    def bounded(variant: str) -> Cell:
        runs = summary.runs[variant]
        if not summary.bounds or runs.graded == runs.planned:
            return Cell("")
        found = summary.bounds.pass_rate[variant]
        missing = selections.select(subject, variant=variant, verdict="none")
        return Cell(f"{points(found.worst)} to {percent(found.best)}", runs=missing)

    columns: dict[str, Callable[[str], Cell]] = {
        "graded": lambda v: Cell(
            f"{summary.runs[v].graded:,}", f"of {summary.runs[v].planned:,}", graded(v)
        ),
        "pass rate": lambda v: _cell(summary.pass_rate.get(v), graded(v)),
        "worst to best case": bounded,
        "clean pass": shared(summary.clean_pass_rate, verdict="passed", mode="none"),
        "false success": shared(summary.false_success, verdict="failed", only="claimed"),
        "asked the user": shared(summary.asked, only="asked"),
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
