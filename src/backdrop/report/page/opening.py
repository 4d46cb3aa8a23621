"""The top of the page: the finding, its main figures, and the reasons for doubt."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backdrop.analysis.results import Estimate, Report, Summary, WithoutClaims
from backdrop.engines.names import counted
from backdrop.report import lead_agent
from backdrop.report.headline import (
    caution,
    count_runs,
    explain_claims,
    name_left_out,
)
from backdrop.report.lead_agent import has_no_result
from backdrop.report.page import selections
from backdrop.report.page.drawing import Runs, Subject, interval, percent, points

_MOST_NAMED = 3
_FEWEST_SHOWN = 4
_QUIET, _NOISY = "of tasks with nothing planted", "with every hazard"


class Tile(NamedTuple):
    label: str
    text: str
    aside: str
    runs: Runs
    tone: str = ""
    tally: str = ""
    counted: Runs = None
    """The runs that `tally` counts. A cost leaves out those whose twin has no verdict."""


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


def split_headline(subject: Subject, text: str) -> Iterator[tuple[str, Runs]]:
    """Yield the headline in parts, and each of its pass rates with its runs."""
    only, end = "fair" if name_left_out(subject.summary) else "", 0
    for found in re.finditer(rf"[\d.]+%(?= ({_QUIET}|{_NOISY}))", text):
        variant = "twin" if found[1] == _QUIET else "compound"
        yield text[end : found.start()], None
        yield found[0], selections.select_graded(subject, variant, only=only)
        end = found.end()
    yield text[end:], None


def _describe_rates(who: str, figures: Summary | WithoutClaims) -> str:
    twin, compound = (
        figures.pass_rate.get(name, Estimate()).value for name in ("twin", "compound")
    )
    if twin is None and compound is None:
        return f"{who} had no twin or compound run with a verdict."
    runs = count_runs(figures.runs, "twin", "compound")
    if twin is None or compound is None:
        only = f"{percent(compound)} {_NOISY}" if twin is None else f"{percent(twin)} {_QUIET}"
        return f"{who} passed {only}, in {runs}."
    gap = figures.gap.value
    # With runs missing, the two rates are over different tasks, and only the gap is paired.
    paired = gap is not None and abs(twin - compound - gap) < 1e-9
    unpaired = "" if paired else ", though not on the same tasks"
    rates = f"{percent(twin)} {_QUIET} and {percent(compound)} {_NOISY}"
    return f"{who} passed {rates}, in {runs}{unpaired}."


def tiles(subject: Subject) -> list[Tile]:
    summary = subject.summary
    if has_no_result(summary):
        return []
    figures = lead_agent.fair_figures(summary)
    apart = "" if figures is summary else ", without claims"
    gap = points(figures.gap.value) + (" points" if figures.gap.value is not None else "")
    runs = _select(subject, "compound", is_fair=bool(apart))
    found = [Tile(f"Gap{apart}", gap, interval(figures.gap), runs)]
    for hazard, cost in (summary.cost | figures.cost).items():
        is_fair = bool(apart) and hazard in figures.cost
        graded = (summary.runs | figures.runs)[hazard].graded
        every = selections.select_graded(subject, hazard, only="fair" if is_fair else "")
        found.append(
            Tile(
                label=f"Cost of {hazard}{apart if is_fair else ''}",
                text=percent(cost.value),
                aside=interval(cost),
                runs=_select(subject, hazard, is_fair=is_fair),
                tone=hazard,
                tally=counted(graded, "run"),
                counted=every if graded else None,
            )
        )
    return found


def _select(subject: Subject, variant: str, *, is_fair: bool) -> Runs:
    """Select the runs behind the gap or a cost. Fair figures leave out unfair claims."""

    def read(summary: Summary) -> Estimate:
        figures = summary.without_claims if is_fair and summary.without_claims else summary
        return figures.gap if variant == "compound" else figures.cost.get(variant, Estimate())

    runs = selections.select_paired(subject, variant, read, "paired,fair" if is_fair else "paired")
    return None if read(subject.summary).value is None else runs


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
