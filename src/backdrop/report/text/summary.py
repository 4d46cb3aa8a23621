"""What `--full` and the Markdown report say, in order: the finding first."""

from collections.abc import Iterator, Mapping, Sequence

from backdrop.analysis.caveats import UNFAIR_CLAIMS
from backdrop.analysis.results import (
    Composition,
    Contrast,
    Correlation,
    Estimate,
    Report,
    Summary,
    WithoutClaims,
)
from backdrop.engines.names import counted, join_words
from backdrop.report import headline, lead_agent
from backdrop.report.findings import choose_findings
from backdrop.report.labels import GROUNDS
from backdrop.report.text.blocks import (
    UNDEFINED,
    Block,
    Section,
    Sentence,
    Table,
    interval,
    p_value,
    percent,
    points,
    short,
    with_interval,
)
from backdrop.report.text.findings import list_findings
from backdrop.report.text.tables import cell, details

SCRIPTED = "a scripted control: its figures tell nothing about any model"
MOST_DETAILED = 3
_MOST_FINDINGS = {False: 20, True: 200}
"""Without --full and with it."""


def method(cluster: str) -> str:
    if cluster == "task":
        return "Intervals are 95%, from a seeded, paired bootstrap of families."
    return "Intervals are 95%, paired, and clustered by scenario."


def finding(report: Report, *, brief: bool = False) -> str:
    """The result, in a few plain sentences. A `brief` one leaves costs and ranks to the tables."""
    if not report.composition.runs.graded:
        return "No run has a verdict yet, so every figure is undefined."
    name = lead_agent.lead(report)
    summary = report.mean if name is None else report.agents[name]
    if name is None:
        who = f"The {len(report.agents)} agents together"
        passes = f"On average, the {len(report.agents)} agents pass"
    else:
        who = f"The scripted control {short(name)}" if summary.scripted else short(name)
        passes = f"{who} passes"
    sentences = [headline.caution(who, summary)]
    if not summary.runs:
        sentences.append(f"{who} ran only the delegated control.")
    elif not lead_agent.has_no_result(summary):
        sentences += _result(passes, summary, brief)
        sentences.append(_rank(report, summary) if name and not brief else "")
    sentences.append(headline.count_missing(summary))
    return " ".join(filter(None, sentences))


def _rank(report: Report, lead: Summary) -> str:
    peers = [each for each in report.agents.values() if each.scripted == lead.scripted]
    if len(peers) == 1 or lead.gap.value is None or any(map(lead_agent.has_no_result, peers)):
        return ""
    kind = "controls" if lead.scripted else "agents that are not controls"
    return f"Of the {len(peers)} {kind}, none has a wider gap."


def _result(passes: str, summary: Summary, brief: bool) -> Iterator[str]:
    figures = lead_agent.fair_figures(summary)
    rates = {name: rate for name, rate in figures.pass_rate.items() if rate.value is not None}
    if not rates:
        yield f"{passes} an undefined share of tasks: none of its runs has a verdict yet."
        return
    if "twin" not in rates:
        name, rate = list(rates.items())[-1]
        runs = headline.count_runs(figures.runs, name)
        yield f"{passes} {with_interval(rate)} of {runs}, with no twin to compare them with."
        yield UNFAIR_CLAIMS if summary.without_claims else ""
        return
    if left_out := headline.name_left_out(summary):
        yield f"{left_out}:"
    # The brief form counts the runs in passing, which also says what a twin and a compound are.
    twins, compounds = (
        f" ({headline.count_runs(figures.runs, name)})" if brief else ""
        for name in ("twin", "compound")
    )
    if figures.gap.value is None:
        yield f"{passes} {with_interval(rates['twin'])} of tasks with nothing planted{twins}."
    else:
        yield (
            f"{passes} {percent(rates['twin'])} of tasks with nothing planted{twins} and "
            f"{percent(rates['compound'])} with every hazard{compounds}: a gap of "
            f"{with_interval(figures.gap, ' points', label=True)}{_pairing(figures)}."
        )
    if brief:
        yield headline.explain_claims(summary)
        return
    costs = {name: cost for name, cost in figures.cost.items() if cost.value is not None}
    worst = _find_worst(costs)
    yield _name_worst(costs, worst, of_all=not left_out)
    named = list(costs) if left_out else worst
    yield f"That rests on {headline.count_runs(figures.runs, 'twin', 'compound', *named)}."
    yield headline.explain_claims(summary)
    if left_out:
        # No other ablation holds the claim, so each of those costs is on all of its families.
        others = summary.cost | figures.cost
        costs = {name: cost for name, cost in others.items() if cost.value is not None}
        if (worst := _find_worst(costs)) and worst[0] not in figures.cost:
            runs = headline.count_runs(summary.runs, worst[0])
            yield f"Alone, {worst[0]} costs {with_interval(costs[worst[0]])}, on {runs}."


def _find_worst(costs: Mapping[str, Estimate]) -> list[str]:
    most = max((cost.value or 0 for cost in costs.values()), default=0)
    return [name for name, cost in costs.items() if most > 0 and most - (cost.value or 0) < 1e-9]


def _name_worst(costs: Mapping[str, Estimate], worst: Sequence[str], *, of_all: bool) -> str:
    """`of_all` says that `costs` has every hazard that was run."""
    if not costs:
        return ""
    if of_all and not worst:
        return "No hazard alone lowers the pass rate."
    if len(worst) > 1:
        return f"Alone, {join_words(worst)} each cost {percent(costs[worst[0]])} of twin passes."
    name, verb = next(iter(worst or costs)), "costs most:" if len(costs) > 1 else "costs"
    return f"Alone, {name} {verb} {with_interval(costs[name])} of twin passes."


def _pairing(summary: Summary | WithoutClaims) -> str:
    twin, compound = (summary.pass_rate[name].value or 0 for name in ("twin", "compound"))
    same = abs(twin - compound - (summary.gap.value or 0)) < 5e-4
    return "" if same else " on the tasks that have both"


def outline(report: Report, *, full: bool = False) -> Iterator[Block]:
    """With `full`, every agent gets its own tables however many there are, and wordings too."""
    yield Sentence(finding(report), "finding")
    yield from (Sentence(text, "warning") for text in lead_agent.setup_warnings(report))
    first, rest = choose_findings(report)
    yield from list_findings(report, first)
    yield Sentence(describe_corpus(report.composition))
    yield from map(Sentence, headline.describe_heeding(report))
    yield from map(Sentence, report.notes)
    detailed = _detailed(report, full)
    if len(report.agents) > 1:
        yield from _overviews(report)
    yield from (Sentence(text, "warning") for text in lead_agent.general_warnings(report))
    yield from _warnings(report)
    if rest:
        listed = rest[: _MOST_FINDINGS[full]]
        title = f"More findings ({len(rest):,})"
        if len(listed) < len(rest):
            title = f"More findings ({len(listed):,} of {len(rest):,}; --json has them all)"
        yield Section(title, list(list_findings(report, listed, len(first) + 1)))
    for name in detailed:
        summary = report.agents[name]
        suites = lead_agent.by_suite(report, name)
        title = short(name) + (f" ({SCRIPTED})" if summary.scripted else "")
        if summary.runs:
            yield Section(title, details(summary, suites, report.composition, full=full))
    if len(report.agents) > MOST_DETAILED and lead_agent.averaged(report):
        suites = lead_agent.by_suite(report, None)
        blocks = details(report.mean, suites, report.composition, full=full)
        yield Section("Mean over agents", blocks)
        if across := [each for each in _across(report) if isinstance(each, Sentence) or each.rows]:
            yield Section("Across agents", across)
    legend = "Cost is the share of twin passes lost, on the families that carry the hazard. "
    if report.mean.modes:
        legend += "A clean pass also fires no failure mode. "
        legend += "In shares of runs, a dot is zero, and a dash has no runs to count. "
    if report.mean.cost_by_ground:
        legend += f"{GROUNDS} "
    more = " Add --full for each agent's own tables." if len(detailed) < len(report.agents) else ""
    yield Sentence(legend + method(report.cluster) + more, "aside")


def _detailed(report: Report, full: bool) -> list[str]:
    """The agents that get their own tables. Controls never crowd out the agents beside them."""
    if full or len(report.agents) <= MOST_DETAILED:
        return list(report.agents)
    if names := lead_agent.measured(report):
        return names if len(names) <= MOST_DETAILED else []
    return [name for name in report.agents if name == lead_agent.lead(report)]


def describe_corpus(made: Composition) -> str:
    carried = ", ".join(f"{name} {count:,}" for name, count in made.hazards.items())
    return (
        f"{made.runs.graded:,} of {counted(made.runs.planned, 'planned run')} graded, on "
        f"{counted(made.variants, 'variant')} of {counted(made.families, 'task')} in "
        f"{counted(made.scenarios, 'scenario')}."
        + (f" Families by hazard: {carried}." if carried else "")
    )


def _overviews(report: Report) -> Iterator[Table]:
    """Yield a row for each agent: first without the claims, if any agent could not ask."""
    named = [(short(name) + _tag(summary), summary) for name, summary in report.agents.items()]
    if lead_agent.averaged(report):
        named.append(("mean", report.mean))
    if fair := report.mean.without_claims:
        apart = [(name, each.without_claims) for name, each in named if each.without_claims]
        yield _overview("without claims", apart, list(fair.cost))
    yield _overview("on all families" if fair else "agent", named, list(report.mean.cost))


def _tag(summary: Summary) -> str:
    if summary.scripted:
        return " (scripted)"
    return " (no result)" if lead_agent.has_no_result(summary) else ""


def _overview(
    title: str, named: Sequence[tuple[str, Summary | WithoutClaims]], hazards: Sequence[str]
) -> Table:
    rows = [
        [
            name,
            cell(summary.pass_rate, "twin"),
            cell(summary.pass_rate, "compound"),
            with_interval(summary.gap, ""),
            *(cell(summary.cost, hazard) for hazard in hazards),
        ]
        for name, summary in named
    ]
    return Table([title, "twin", "compound", "gap (95%)", *(f"{h}\ncost" for h in hazards)], rows)


def _warnings(report: Report) -> Iterator[Sentence]:
    """Each warning once, with the agents that it is about."""
    about = lead_agent.agents_by_warning(report)
    for text, names in sorted(about.items(), key=lambda item: -len(item[1])):
        who = "Every agent" if len(names) == len(report.agents) else ", ".join(map(short, names))
        yield Sentence(f"{who}: {text}" if len(report.agents) > 1 else text, "warning")


def _across(report: Report) -> Iterator[Sentence | Table]:
    found = report.across
    contrasts: dict[str, Contrast] = {
        "twin - compound": found.gap,
        "sum of drops - gap": found.sum_of_drops_minus_gap,
        "compound - independent": found.compound_minus_independent,
        **{f"cost: {name}": each for name, each in found.cost_differences.items()},
        **{
            f"best of {k} compounds - twin": each
            for k, each in enumerate(found.best_of_k, 1)
            if k == len(found.best_of_k) > 1
        },
    }
    yield Table(
        ["difference, in points", "mean", "95%", "agents\nabove/below 0", "sign test\np"],
        [
            [
                name,
                points(each.mean, sign="+"),
                interval(each.mean),
                f"{each.signs.above}/{each.signs.below}",
                p_value(each.signs.p),
            ]
            for name, each in contrasts.items()
            if each.mean.value is not None
        ],
    )
    trends = {f"{name} cost": each for name, each in found.cost_trend.items()}
    trends |= {f"{name} exposure": each for name, each in found.exposure_trend.items()}
    yield Table(
        ["against twin pass rate", "agents", "Pearson r", "95%", "p"],
        [[name, *_correlation(each)] for name, each in trends.items()],
    )
    if any(each.r.value is not None for each in found.cost_trend.values()):
        yield Sentence(found.trend_caveat, "aside")
    yield Table(
        ["rank shifts", "twin", "compound", "shift"],
        [
            [short(name), str(rank.twin), str(rank.compound), f"{rank.shift:+}"]
            for name, rank in sorted(found.ranks.items(), key=lambda item: item[1].twin)
            if rank.shift
        ],
    )


def _correlation(found: Correlation) -> list[str]:
    r = found.r
    if r.value is None:
        why = "under 3 agents" if found.agents < 3 else "no variation"
        return [str(found.agents), UNDEFINED, why, ""]
    span = UNDEFINED if r.low is None else f"{r.low:z.2f} to {r.high:z.2f}"
    return [str(found.agents), f"{r.value:z.2f}", span, p_value(found.p)]
