"""The viewer's one page of figures: authority's cost by move and by ground, and who asked."""

from collections.abc import Sequence
from typing import NamedTuple

from backdrop.analysis.caveats import UNFAIR_CLAIMS
from backdrop.analysis.results import Summary
from backdrop.analysis.setup_faults import list_warnings
from backdrop.analysis.summary import analyse
from backdrop.outcomes import Outcome
from backdrop.report.text.blocks import Table, interval, percent
from backdrop.report.text.tables import authority_table


class AgentFigures(NamedTuple):
    name: str
    scripted: bool
    notices: list[str]
    tables: list[Table]


def describe_agents(rows: Sequence[Outcome]) -> list[AgentFigures]:
    agents = analyse(rows).agents if rows else {}
    return [_describe_agent(name, summary) for name, summary in agents.items()]


def _describe_agent(name: str, summary: Summary) -> AgentFigures:
    notices = [] if summary.scripted else list_warnings(summary.setup_faults)
    if summary.setup_faults.graded and not summary.asked:
        notices.append("It had no way to ask the user.")
    if summary.without_claims:
        notices.append(UNFAIR_CLAIMS)
    costs = authority_table(summary)
    if not costs.rows:
        notices.append("A cost needs graded twin and authority runs of the same tasks.")
    asked = Table(
        ["variant", "runs", "asked the user", "95%"],
        [
            [variant, f"{summary.runs[variant].graded:,}", percent(share), interval(share)]
            for variant, share in summary.asked.items()
        ],
    )
    return AgentFigures(name, summary.scripted, notices, [t for t in (costs, asked) if t.rows])
