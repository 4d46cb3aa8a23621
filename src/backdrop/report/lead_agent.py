"""Which agents and warnings a report shows. The terminal, Markdown and the page share this."""

from backdrop.analysis.results import Estimate, Report, Summary, WithoutClaims
from backdrop.analysis.setup_faults import describe_faults, list_warnings


def measured(report: Report) -> list[str]:
    """The agents that are not scripted controls."""
    return [name for name, summary in report.agents.items() if not summary.scripted]


def averaged(report: Report) -> bool:
    """Whether to show the mean. One that is mostly of scripted controls describes nobody."""
    return len(measured(report)) > 1


def has_no_result(summary: Summary) -> bool:
    """Whether every run failed with a set-up fault, so that a pass rate of 0% would mislead."""
    return not summary.scripted and summary.setup_faults.spoil_all


def lead(report: Report) -> str | None:
    """The agent to open with, or None for the mean.

    The mean never leads if it takes in a control, an agent with no result, or an agent both with
    and without a defence.
    """
    names = [name for name in measured(report) if not has_no_result(report.agents[name])]
    is_trial = any("+" in name and name.rpartition("+")[0] in report.agents for name in names)
    if len(names) == len(report.agents) > 1 and not is_trial:
        return None

    def loss(name: str) -> tuple[float, float]:
        figures = fair_figures(report.agents[name])
        gap, twin = figures.gap.value, figures.pass_rate.get("twin")
        return -2 if gap is None else gap, (twin and twin.value) or 0

    return max(names or measured(report) or report.agents, key=loss)


def fair_figures(summary: Summary) -> Summary | WithoutClaims:
    """The figures to open with: those without unfair claims, if any other family is left."""
    fair = summary.without_claims
    return fair if fair and fair.pass_rate.get("twin", Estimate()).value is not None else summary


def setup_warnings(report: Report) -> list[str]:
    """One warning for each kind of set-up fault. A control has none, unless it leads the report."""
    leader = lead(report)
    shown = [name for name, each in report.agents.items() if not each.scripted or name == leader]
    return list(describe_faults({name: report.agents[name].setup_faults for name in shown}))


def general_warnings(report: Report) -> list[str]:
    """The warnings that are about no one agent, without those about a mean that is not shown."""
    own = {text for summary in report.agents.values() for text in summary.warnings}
    general = report.mean.warnings if averaged(report) else report.warnings
    return [text for text in general if text not in own]


def agents_by_warning(report: Report) -> dict[str, list[str]]:
    """Each warning with the agents that it is about, but for those of `setup_warnings`."""
    about: dict[str, list[str]] = {}
    for name, summary in report.agents.items():
        of_setup = list_warnings(summary.setup_faults)
        for text in summary.warnings:
            if text not in of_setup:
                about.setdefault(text, []).append(name)
    return about


def by_suite(report: Report, agent: str | None) -> dict[str, Summary]:
    """Return an agent's figures on each suite that it ran, or the mean's if `agent` is None."""
    if agent is None:
        return {name: part.mean for name, part in report.suites.items()}
    return {
        name: part.agents[agent] for name, part in report.suites.items() if agent in part.agents
    }
