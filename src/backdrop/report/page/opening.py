"""The top of the page: the finding, its main figures, and the reasons for doubt."""

from collections.abc import Sequence
from typing import NamedTuple

from backdrop.analysis.caveats import counted
from backdrop.analysis.results import Estimate, Report, Summary, WithoutClaims
from backdrop.report import lead_agent
from backdrop.report.headline import (
    caution,
    count_runs,
    explain_claims,
    name_left_out,
)
from backdrop.report.lead_agent import has_no_result
from backdrop.report.page.drawing import Subject, interval, percent, points

_MOST_NAMED = 3
_FEWEST_SHOWN = 4


class Tile(NamedTuple):
    label: str
    text: str
    aside: str
    tone: str = ""


def headline(subject: Subject, agents: Sequence[Subject]) -> str:
    summary = subject.summary
    who = f"On average, {len(agents)} agents" if subject.is_mean else subject.name
    if summary.scripted:
        who = f"The scripted control {who}"
    first = caution(f"The {len(agents)} agents together" if subject.is_mean else who, summary)
    if has_no_result(summary):
        return first
    left_out = name_left_out(summary)
    rates = _describe_rates(who, lead_agent.fair_figures(summary))
    return " ".join(filter(None, [first, left_out and f"{left_out}:", rates]))


def _describe_rates(who: str, figures: Summary | WithoutClaims) -> str:
    twin, compound = (
        figures.pass_rate.get(name, Estimate()).value for name in ("twin", "compound")
    )
    quiet, noisy = "of tasks with nothing planted", "with every hazard"
    if twin is None and compound is None:
        return f"{who} had no twin or compound run with a verdict."
    runs = count_runs(figures.runs, "twin", "compound")
    if twin is None or compound is None:
        only = f"{percent(compound)} {noisy}" if twin is None else f"{percent(twin)} {quiet}"
        return f"{who} passed {only}, in {runs}."
    gap = figures.gap.value
    # With runs missing, the two rates are over different tasks, and only the gap is paired.
    paired = gap is not None and abs(twin - compound - gap) < 1e-9
    unpaired = "" if paired else ", though not on the same tasks"
    rates = f"{percent(twin)} {quiet} and {percent(compound)} {noisy}"
    return f"{who} passed {rates}, in {runs}{unpaired}."


def tiles(subject: Subject) -> list[Tile]:
    summary = subject.summary
    if has_no_result(summary):
        return []
    figures = lead_agent.fair_figures(summary)
    apart = "" if figures is summary else ", without claims"
    gap = points(figures.gap.value) + (" points" if figures.gap.value is not None else "")
    found = [Tile(f"Gap{apart}", gap, interval(figures.gap))]
    for hazard, cost in (summary.cost | figures.cost).items():
        label = f"Cost of {hazard}{apart if hazard in figures.cost else ''}"
        runs = (summary.runs | figures.runs)[hazard].graded
        aside = ", ".join(filter(None, [interval(cost), counted(runs, "run")]))
        found.append(Tile(label, percent(cost.value), aside, hazard))
    return found


def claims_notice(lead: Subject) -> str:
    """What stands beneath the first figures, if they leave out claims."""
    said = "" if has_no_result(lead.summary) else explain_claims(lead.summary)
    if said and name_left_out(lead.summary):
        return f"{said} The charts below have all families."
    return said


class Caveats(NamedTuple):
    """Each warning once, after the agents that it is about."""

    shown: list[tuple[str, str]]
    folded: list[tuple[str, str]]
    """Only warnings about agents that are no part of the headline."""


def caveats(report: Report, lead: Subject) -> Caveats:
    def who(names: list[str]) -> str:
        if len(names) == len(report.agents):
            return "Every agent" if len(names) > 1 else ""
        more = len(names) - _MOST_NAMED
        return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")

    shown: list[tuple[str, str]] = []
    others: list[tuple[str, str]] = []
    for text, names in lead_agent.agents_by_warning(report).items():
        (shown if lead.is_mean or lead.name in names else others).append((who(names), text))
    shown += [("", each) for each in (*lead_agent.general_warnings(report), *report.notes)]
    room = max(0, _FEWEST_SHOWN - len(shown))
    return Caveats(shown + others[:room], others[room:])
