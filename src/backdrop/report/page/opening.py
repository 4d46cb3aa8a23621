"""The top of the page: the finding, its main figures, and the reasons for doubt."""

from collections.abc import Sequence
from typing import NamedTuple

from backdrop.analysis.results import Estimate, Report
from backdrop.report import lead_agent
from backdrop.report.page.drawing import Subject, interval, percent, points

_MOST_NAMED = 3


class Tile(NamedTuple):
    label: str
    text: str
    aside: str
    tone: str = ""


def headline(subject: Subject, agents: Sequence[Subject]) -> str:
    who = f"On average, {len(agents)} agents" if subject.is_mean else subject.name
    if subject.summary.scripted:
        who = f"The scripted control {who}"
    twin, compound = (subject.rate(variant).value for variant in ("twin", "compound"))
    quiet, noisy = "of tasks with nothing planted", "with every hazard"
    if twin is None and compound is None:
        return f"{who} had no twin or compound run with a verdict."
    if twin is None or compound is None:
        only = f"{percent(compound)} {noisy}" if twin is None else f"{percent(twin)} {quiet}"
        return f"{who} passed {only}."
    gap = subject.summary.gap.value
    # With runs missing, the two rates are over different tasks, and only the gap is paired.
    paired = gap is not None and abs(twin - compound - gap) < 1e-9
    caution = "" if paired else ", though not on the same tasks"
    return f"{who} passed {percent(twin)} {quiet} and {percent(compound)} {noisy}{caution}."


def tiles(subject: Subject) -> list[Tile]:
    def tile(label: str, estimate: Estimate, text: str, tone: str = "") -> Tile:
        return Tile(label, text, interval(estimate), tone)

    gap = subject.summary.gap
    found = [tile("Gap", gap, points(gap.value) + (" points" if gap.value is not None else ""))]
    for hazard, cost in subject.summary.cost.items():
        found.append(tile(f"Cost of {hazard}", cost, percent(cost.value), hazard))
    return found


def caveats(report: Report) -> list[tuple[str, str]]:
    """Each warning once, after the agents that it is about."""
    about = lead_agent.agents_by_warning(report)

    def who(names: list[str]) -> str:
        if len(names) == len(report.agents):
            return "Every agent" if len(names) > 1 else ""
        more = len(names) - _MOST_NAMED
        return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")

    general = report.notes + lead_agent.general_warnings(report)
    return [("", each) for each in general] + [(who(n), each) for each, n in about.items()]
