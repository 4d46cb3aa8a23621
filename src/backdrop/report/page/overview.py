"""The charts that have a row for every agent."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from backdrop.analysis.results import Attribution, Estimate, Report
from backdrop.hazards import hazard_names
from backdrop.report.page import selections
from backdrop.report.page.drawing import (
    Cell,
    Chart,
    ChartRow,
    ChartTable,
    Marker,
    Panel,
    Runs,
    Segment,
    Shape,
    Subject,
    difference,
    marker,
    minus,
    percent,
    points,
    row_of,
)

Subjects = Sequence[Subject]


def charts(report: Report, subjects: Subjects) -> list[Chart]:
    first, *rest = (draw(subjects) for draw in (_passes, _sums, _bands, _attribution))
    if len(subjects) == 1:
        return [_drop_labels(first), _own_costs(subjects[0]), *map(_drop_labels, rest)]
    trends = _trends(report, subjects[0]) if subjects[0].is_mean else []
    return [first, _costs(subjects), *_unseen(subjects), *rest, *trends]


def _drop_labels(chart: Chart) -> Chart:
    """A lone agent needs no label, so each of its marks takes that place, and needs no legend."""

    def spread(panel: Panel) -> Panel:
        markers = (each for row in panel.rows for each in row.markers)
        notes = [f"In points: {row.note}." for row in panel.rows if row.note]
        rows = [ChartRow(each.name, [replace(each, name="")]) for each in markers]
        return replace(panel, rows=rows, note=" ".join([*notes, panel.note]).strip())

    return replace(chart, panels=list(map(spread, chart.panels)))


def _mark_rate(name: str, shape: Shape, subject: Subject, variant: str) -> Marker:
    return marker(name, shape, subject.rate(variant), selections.select_graded(subject, variant))


def _mark_cost(subject: Subject, variant: str) -> Marker:
    cost = selections.read_cost(subject.summary, variant) or Estimate()
    return marker("cost", "dot", cost, selections.select_cost(subject, variant))


def _passes(subjects: Subjects) -> Chart:
    rows = [
        row_of(
            each,
            _mark_rate("twin", "pale-bar", each, "twin"),
            _mark_rate("compound", "bar", each, "compound"),
            note=difference("gap", each.summary.gap),
            runs=selections.select_gap(each),
        )
        for each in subjects
    ]
    return Chart("passes", [Panel(rows)])


def _both_costs(subject: Subject, hazard: str) -> list[Marker]:
    markers = [_mark_cost(subject, hazard)]
    if clean := subject.summary.clean_cost.get(hazard):
        runs = selections.select_paired(
            subject, hazard, lambda summary: summary.clean_cost.get(hazard)
        )
        markers.append(marker("clean cost", "ring", clean, runs))
    return markers


def _own_costs(subject: Subject) -> Chart:
    summary = subject.summary
    rows = [ChartRow(hazard, _both_costs(subject, hazard), hazard) for hazard in summary.cost]
    if summary.placebo_cost:
        rows.append(ChartRow("placebo", [_mark_cost(subject, "placebo")]))
    note = "A clean cost counts a pass that fired a failure mode as a failure."
    return Chart("costs", [Panel(rows, note=note if summary.clean_cost else "")])


def _costs(subjects: Subjects) -> Chart:
    def rows(name: str) -> list[ChartRow]:
        costed = (each for each in subjects if selections.read_cost(each.summary, name))
        return [row_of(each, _mark_cost(each, name)) for each in costed]

    panels = (Panel(rows(name), name, name) for name in (*hazard_names(), "placebo"))
    return Chart("costs", [panel for panel in panels if panel.rows])


def _unseen(subjects: Subjects) -> list[Chart]:
    panels = []
    for hazard in hazard_names():
        flagged = (each for each in subjects if hazard in each.summary.unseen)
        if rows := [row_of(each, *_both_costs(each, hazard)) for each in flagged]:
            panels.append(Panel(rows, hazard, hazard))
    return [Chart("unseen", panels)] if panels else []


def _sums(subjects: Subjects) -> Chart:
    if all(None in (s.summary.sum_of_drops.value, s.summary.gap.value) for s in subjects):
        return Chart("sums")

    def select(subject: Subject, read: selections.Reader) -> Runs:
        return selections.select_paired(subject, "", read, only="single,paired")

    drops = [
        row_of(
            each,
            marker(
                "sum of drops",
                "pale-bar",
                each.summary.sum_of_drops,
                select(each, lambda summary: summary.sum_of_drops),
                points,
            ),
            marker("gap", "bar", each.summary.gap, selections.select_gap(each), points),
        )
        for each in subjects
    ]
    rates = [
        row_of(
            each,
            marker(
                "if independent",
                "pale-bar",
                each.summary.independent,
                select(each, lambda summary: summary.independent),
            ),
            _mark_rate("measured", "bar", each, "compound"),
        )
        for each in subjects
    ]
    panels = [Panel(drops, "Points lost", unit=""), Panel(rates, "Compound pass rate")]
    return Chart("sums", panels, shared_axis=False)


def _bands(subjects: Subjects) -> Chart:
    shapes: dict[str, Shape] = {"twin": "pale-span", "compound": "span"}

    def markers(subject: Subject) -> list[Marker]:
        found, summary = [], subject.summary
        for variant, shape in shapes.items():
            if len(summary.pass_at.get(variant, ())) > 1:
                floor, ceiling = summary.band[variant].floor, summary.band[variant].ceiling
                span = Estimate(ceiling.value, floor.value, ceiling.value)
                text = f"{points(floor.value)} to {percent(ceiling.value)}"
                runs = selections.select_graded(subject, variant)
                found.append(Marker(variant, shape, span, text, "", runs))
        return found

    rows = [row_of(each, *found) for each in subjects if (found := markers(each))]
    left_out = "Agents with one attempt have no band." if len(rows) < len(subjects) else ""
    return Chart("bands", [Panel(rows, note=left_out)])


def _select_traced(subject: Subject, share: Estimate, to: str) -> Runs:
    return selections.select_share(subject, share, variant="compound", traced=to)


def _stack(subject: Subject, found: Attribution) -> Marker:
    parts = found.hazard | {"shared": found.shared, "interaction": found.interaction}
    shares = [each.value or 0 for each in parts.values()]
    runs = [_select_traced(subject, share, name) for name, share in parts.items()]
    segments = tuple(map(Segment, parts, accumulate(shares, initial=0.0), shares, runs))
    whole, fired = Estimate(1.0), f"{found.firings:,} fired"
    every = _select_traced(subject, whole, "any")
    return Marker("share of modes", "bar", whole, "", fired, every, segments)


def _attribution(subjects: Subjects) -> Chart:
    fired = [(s, found) for s in subjects if (found := s.summary.attribution) and found.firings]
    chance = [
        row_of(
            subject,
            marker(
                "interaction",
                "dot",
                found.interaction,
                _select_traced(subject, found.interaction, "interaction"),
            ),
            # What chance alone would give is a calculation, which counts no run.
            marker("noise floor", "ring", found.noise_floor, None),
            note=difference("excess", found.excess),
        )
        for subject, found in fired
    ]
    left_out = (
        "Agents with no mode to attribute are left out." if len(fired) < len(subjects) else ""
    )
    unknown = any(found.noise_floor.value is None for _, found in fired)
    caution = "The noise floor needs two attempts. Without it, an interaction may be chance."
    return Chart(
        "attribution",
        [
            Panel(
                [row_of(s, _stack(s, found)) for s, found in fired], "Whose modes", note=left_out
            ),
            Panel(chance, "Interaction against chance", note=caution if unknown else ""),
        ],
        shared_axis=False,
    )


def _trends(report: Report, mean: Subject) -> list[Chart]:
    def cell(name: str, hazard: str) -> Cell:
        found = trends[name].get(hazard)
        if not found or found.r.value is None or found.p is None:
            return Cell("undefined")
        r, p = found.r, "p < 0.001" if found.p < 0.001 else f"p = {found.p:.3f}"
        ends = "" if r.low is None else f"{r.low:.2f} to {r.high:.2f}, "
        select = selections.select_cost if name == "cost" else selections.select_graded
        return Cell(minus(f"{r.value:.2f}"), minus(f"{ends}{p}"), select(mean, hazard))

    trends = {"cost": report.across.cost_trend, "exposure": report.across.exposure_trend}
    trends = {name: each for name, each in trends.items() if each}
    if all(each.r.value is None for trend in trends.values() for each in trend.values()):
        return []
    rows = [
        (hazard, hazard, [cell(name, hazard) for name in trends])
        for hazard in hazard_names()
        if hazard in report.across.cost_trend
    ]
    return [Chart("trends", table=ChartTable(list(trends), rows))]
