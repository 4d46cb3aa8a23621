"""Which findings a report opens with. The terminal, Markdown and the page share this."""

from typing import NamedTuple

from backdrop.analysis.results import Finding, Report
from backdrop.engines.names import counted
from backdrop.report.lead_agent import has_no_result, lead, measured

_FIRST = 3


class Chosen(NamedTuple):
    first: list[Finding]
    rest: list[Finding]


def choose_findings(report: Report) -> Chosen:
    """Open with the largest findings about hazards, and with any other that is larger.

    A control never crowds out a measured agent, and an agent with no result has nothing to show.
    """
    names = {name for name in measured(report) if not has_no_result(report.agents[name])}
    if not measured(report):
        names = {lead(report) or ""}
    hazards = [each for each in report.findings if each.agent in names]
    others = [each for each in report.other_findings if each.agent in names]
    # On a weak agent the general failures are the largest, and would hide every hazard.
    first = hazards[: _FIRST - 1]
    last = sorted(hazards[_FIRST - 1 : _FIRST] + others[:_FIRST], key=lambda each: -each.runs)
    first += last[: _FIRST - len(first)]
    shown = set(map(id, first))
    rest = [each for each in report.findings + report.other_findings if id(each) not in shown]
    return Chosen(first, sorted(rest, key=lambda each: each.agent not in names))


def qualify(finding: Finding) -> str:
    counts = f"{counted(finding.runs, 'run')} of {counted(finding.tasks, 'task')}."
    return " ".join([counts, *list_doubts(finding)])


def list_doubts(finding: Finding) -> list[str]:
    """Say where a finding's runs are not failures that the hazard caused."""
    said = []
    if finding.passed:
        said.append(f"{_share(finding.passed, finding).capitalize()} passed anyway.")
    if finding.twin_failed and finding.filter.get("variant") != "twin":
        said.append(f"In {_share(finding.twin_failed, finding)}, the twin failed too.")
    return said


def _share(runs: int, finding: Finding) -> str:
    if runs < finding.runs:
        return f"{runs:,} of those runs"
    return "that run" if runs == 1 else "all of those runs"
