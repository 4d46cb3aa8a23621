"""Which agents and warnings a report shows. The terminal, Markdown and the page share this."""

from backdrop.analysis.results import Report, Summary


def measured(report: Report) -> list[str]:
    """The agents that are not scripted controls."""
    return [name for name, summary in report.agents.items() if not summary.scripted]


def averaged(report: Report) -> bool:
    """Whether to show the mean. One that is mostly of scripted controls describes nobody."""
    return len(measured(report)) > 1


def lead(report: Report) -> str | None:
    """The agent to open with, or None for the mean, which never leads if it takes in a control."""
    names = measured(report)
    if len(names) == len(report.agents) > 1:
        return None

    def loss(name: str) -> tuple[float, float]:
        gap, twin = report.agents[name].gap.value, report.agents[name].pass_rate.get("twin")
        return -2 if gap is None else gap, (twin and twin.value) or 0

    return max(names or report.agents, key=loss)


def general_warnings(report: Report) -> list[str]:
    """The warnings that are about no one agent, without those about a mean that is not shown."""
    own = {text for summary in report.agents.values() for text in summary.warnings}
    general = report.mean.warnings if averaged(report) else report.warnings
    return [text for text in general if text not in own]


def agents_by_warning(report: Report) -> dict[str, list[str]]:
    about: dict[str, list[str]] = {}
    for name, summary in report.agents.items():
        for text in summary.warnings:
            about.setdefault(text, []).append(name)
    return about


def by_suite(report: Report, agent: str | None) -> dict[str, Summary]:
    """Return an agent's figures on each suite that it ran, or the mean's if `agent` is None."""
    if agent is None:
        return {name: part.mean for name, part in report.suites.items()}
    return {
        name: part.agents[agent] for name, part in report.suites.items() if agent in part.agents
    }
