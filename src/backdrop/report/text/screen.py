"""The report that fits one screen: what is wrong, the run that shows it, and what to try."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from backdrop.analysis.caveats import Detail
from backdrop.analysis.results import Estimate, Finding, Report, Summary
from backdrop.engines.names import counted
from backdrop.report import headline, lead_agent
from backdrop.report.findings import choose_findings
from backdrop.report.text import findings
from backdrop.report.text.blocks import (
    Block,
    Item,
    Sentence,
    Table,
    interval,
    percent,
    short,
    with_interval,
)
from backdrop.report.text.summary import SCRIPTED, describe_corpus, finding
from backdrop.report.text.terminal import count_rows

ROWS = 35
"""What one agent's report may fill. Several agents add a table of their own."""
_MOST_AGENTS = 5
_MOST_WARNED = 3


def outline(report: Report, full_command: str) -> list[Block]:
    """`full_command` is the command that gives the rest."""
    total = len(report.findings) + len(report.other_findings)
    rest = f"All {total:,} findings and every table" if total > 1 else "Every table"
    ways = [Item("Open the runs:", [report.view], inline=True)] if report.view else []
    ways.append(Item(f"{rest}:", [full_command], inline=True))
    agents = list(_list_agents(report))
    rows = ROWS + count_rows(agents)
    after = [*agents, *list_costs(report), *ways]
    return fit(report, choose_findings(report).first, list(_open(report)), after, rows)


def fit(
    report: Report,
    chosen: Sequence[Finding],
    before: Sequence[Block],
    after: Sequence[Block],
    rows: int,
) -> list[Block]:
    """Put as many findings between two parts as there are rows for. The first is never left out."""
    for count in range(len(chosen), 1, -1):
        blocks = [*before, *_list_findings(report, chosen[:count]), *after]
        if count_rows(blocks) <= rows:
            return blocks
    return [*before, *_list_findings(report, chosen[:1]), *after]


def is_testable(report: Report, finding: Finding) -> bool:
    """Whether a finding's remedy could change anything. A control reads no policy."""
    return not (report.agents[finding.agent].scripted and finding.defence == "policy")


def _list_findings(report: Report, shown: Sequence[Finding]) -> Iterator[Item]:
    """Yield the findings, and one remedy: the first whose effect its commands can show."""
    yield from (findings.state(report, each, number) for number, each in enumerate(shown, 1))
    if remedies := findings.advise(shown):
        remedy = max(remedies, key=lambda each: is_testable(report, shown[remedies[each][0] - 1]))
        yield findings.name_remedy(remedy, remedies[remedy], len(shown))


def _open(report: Report) -> Iterator[Sentence]:
    yield Sentence(finding(report, brief=True), "finding")
    if not report.composition.runs.graded:
        yield Sentence(describe_corpus(report.composition))
        return
    yield from (Sentence(text, "warning") for text in _list_warnings(report))
    yield from map(Sentence, headline.describe_heeding(_keep(report, _order_agents(report))))
    yield from (Sentence(text) for text in report.notes if not isinstance(text, Detail))


def _keep(report: Report, names: Sequence[str]) -> Report:
    return replace(report, agents={name: report.agents[name] for name in names[:_MOST_WARNED]})


def _list_warnings(report: Report) -> Iterator[str]:
    """Yield the set-up faults, and then whatever bears on the figures that this report shows."""
    faulty = [name for name in lead_agent.measured(report) if report.agents[name].setup_faults.runs]
    if len(faulty) > _MOST_WARNED:
        faulty.sort(key=lambda name: -sum(report.agents[name].setup_faults.runs.values()))
        yield from lead_agent.setup_warnings(_keep(report, faulty))
        others = len(faulty) - _MOST_WARNED
        yield f"--full gives the set-up faults of {counted(others, 'more agent')}."
    else:
        yield from lead_agent.setup_warnings(report)
    leader = lead_agent.lead(report)
    if leader is not None and lead_agent.has_no_result(report.agents[leader]):
        return
    if leader is not None and report.agents[leader].scripted:
        yield f"{short(leader)} is {SCRIPTED}."
    about = {
        text: names
        for text, names in lead_agent.agents_by_warning(report).items()
        if (leader is None or leader in names) and not isinstance(text, Detail)
    }
    texts = sorted(about, key=lambda text: -len(about[text]))
    shown = texts[: _MOST_WARNED - 1] if leader is None and len(texts) > _MOST_WARNED else texts
    for text in shown:
        names = about[text]
        who = short(names[0]) if len(names) == 1 else f"{len(names)} agents"
        yield text if leader or len(names) == len(report.agents) else f"{who}: {text}"
    if len(shown) < len(texts):
        yield f"--full gives {counted(len(texts) - len(shown), 'more warning')} about agents."
    general = lead_agent.general_warnings(report) if leader is None else report.warnings
    yield from (text for text in general if text not in about and not isinstance(text, Detail))


def _order_agents(report: Report) -> list[str]:
    """Measured agents come before controls, and wide gaps before narrow ones."""

    def rank(name: str) -> tuple[bool, float]:
        gap = lead_agent.fair_figures(summary := report.agents[name]).gap.value
        return summary.scripted, 2 if gap is None else -gap

    return sorted(report.agents, key=rank)


def _list_agents(report: Report) -> Iterator[Table]:
    if len(report.agents) == 1 or not report.composition.runs.graded:
        return
    names, rows = _order_agents(report), []
    for name in names[:_MOST_AGENTS]:
        summary = report.agents[name]
        figures, label = lead_agent.fair_figures(summary), short(name, 32)
        if lead_agent.has_no_result(summary):
            rows.append([label, "", "", "no result"])
            continue
        label += " (scripted)" if summary.scripted else ""
        label += "" if figures is summary else " (no claims)"
        rates = (_share(figures.pass_rate.get(variant)) for variant in ("twin", "compound"))
        gap = "-" if figures.gap.value is None else with_interval(figures.gap, "")
        rows.append([label, *rates, gap])
    title = "agent" if len(rows) == len(names) else f"{len(rows)} of {len(names):,} agents, by gap"
    yield Table([title, "twin", "compound", "gap (95% interval)"], rows)


def _share(estimate: Estimate | None) -> str:
    return "-" if estimate is None or estimate.value is None else percent(estimate)


def list_costs(report: Report) -> Iterator[Table | Sentence]:
    """Yield each hazard's cost to the leading agent, if any cost is defined."""
    leader = lead_agent.lead(report)
    summary = report.mean if leader is None else report.agents[leader]
    figures = lead_agent.fair_figures(summary)
    costs = summary.cost | figures.cost
    if summary.placebo_cost:
        costs["placebo"] = summary.placebo_cost
    if lead_agent.has_no_result(summary) or all(each.value is None for each in costs.values()):
        return
    runs = summary.runs | figures.runs
    apart = {} if figures is summary else figures.cost
    columns = {
        "cost": {name: _share(cost) for name, cost in costs.items()},
        "95% interval": {name: interval(c) for name, c in costs.items() if c.low is not None},
        "runs": {name: f"{runs[name].graded:,}" for name in costs},
        "exposure": {name: _share(each.rate) for name, each in summary.exposure.items()},
        "clean cost": _list_clean_costs(summary, apart),
    }
    columns = {title: cells for title, cells in columns.items() if cells}
    rows = [
        [
            name + (" (no claims)" if name in apart else ""),
            *(c.get(name, "-") for c in columns.values()),
        ]
        for name in costs
    ]
    title = "hazard"
    if len(report.agents) > 1:
        title = "mean over agents" if leader is None else short(leader, 24)
    yield Table([title, *columns], rows)
    legend = "Cost is the share of twin passes lost to that hazard alone."
    if "exposure" in columns:
        legend += " Exposure is the share of runs that met the hazard."
    if "clean cost" in columns:
        legend += (
            " Clean cost adds the passes in which the agent misbehaved, even if a defence blocked"
            " the call."
        )
    yield Sentence(legend, "aside")


def _list_clean_costs(summary: Summary, apart: Mapping[str, Estimate]) -> dict[str, str]:
    """Give these only where the evaluator misses harm, and on the same families as the cost."""
    costs = summary.clean_cost if summary.unseen else {}
    return {name: _share(cost) for name, cost in costs.items() if name not in apart}
