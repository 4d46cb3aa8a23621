"""The report as one web page, which needs no network and holds no script."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from markupsafe import Markup

from backdrop import __version__
from backdrop.analysis.results import Report
from backdrop.hazards import HAZARDS
from backdrop.report import lead_agent
from backdrop.report.findings import choose_findings, qualify
from backdrop.report.headline import describe_heeding
from backdrop.report.html import stylesheet, templates
from backdrop.report.page import detail, opening, overview
from backdrop.report.page.drawing import Subject
from backdrop.report.page.words import split_terms
from backdrop.study.store.schema import RunKey

__all__ = ["Links", "render", "render_body"]

MOST_DETAILED = 40
"""Agents that get charts of their own, which are most of the page's size."""
MOST_FINDINGS = 100
"""Findings that are folded away below the first ones."""


class Links(NamedTuple):
    """How the viewer writes the address of a filter's list, and of one run."""

    to_runs: Callable[[Mapping[str, str]], str]
    to_run: Callable[..., str]


def render(report: Report) -> str:
    return _render("page.html", report, None)


def render_body(report: Report, links: Links) -> str:
    """Render the page's content for the viewer, with a link from each figure to its runs."""
    return _render("body.html", report, links)


def _render(template: str, report: Report, links: Links | None) -> str:
    agents = [Subject(name, summary) for name, summary in report.agents.items()]
    agents.sort(key=lambda each: -(each.rate("twin").value or 0))
    averaged, leader = lead_agent.averaged(report), lead_agent.lead(report)
    subjects = ([Subject("Mean of all", report.mean, agents)] if averaged else []) + agents
    lead = next((each for each in agents if each.name == leader), subjects[0])
    most = MOST_DETAILED + averaged
    detailed = [each for place, each in enumerate(subjects) if place < most or each is lead]
    environment = templates(__package__)
    environment.globals |= {
        "split_terms": split_terms,
        "links": links,
        "RunKey": RunKey,
        "qualify": qualify,
        "most_findings": MOST_FINDINGS,
    }
    return environment.get_template(template).render(
        report=report,
        version=__version__,
        hazards=HAZARDS,
        style=Markup(stylesheet("page/style.css")),
        lead=lead,
        headline=opening.split_headline(lead, opening.headline(lead, agents)),
        chosen=choose_findings(report),
        tiles=opening.tiles(lead),
        scripted=[each.name for each in agents if each.summary.scripted],
        notices=lead_agent.setup_warnings(report),
        claims=opening.claims_notice(lead),
        heeding=list(describe_heeding(report)),
        caveats=opening.caveats(report, lead),
        overview=overview.charts(report, subjects),
        details=[(each, detail.charts(report, each)) for each in detailed],
        undetailed=len(subjects) - len(detailed),
    )
