"""What goes with a report's first figures. The terminal, Markdown and the page share this."""

from collections.abc import Iterator, Mapping

from backdrop.analysis import setup_faults
from backdrop.analysis.authority import AUTHORITY
from backdrop.analysis.caveats import UNFAIR_CLAIMS, name_claims
from backdrop.analysis.results import Report, Runs, Summary, WithoutClaims
from backdrop.engines.names import counted, join_words
from backdrop.report.lead_agent import fair_figures
from backdrop.report.text.blocks import short, with_interval


def caution(who: str, summary: Summary) -> str:
    """A scripted control has no set-up that could be at fault."""
    return "" if summary.scripted else setup_faults.caution(who, summary.setup_faults)


def count_runs(runs: Mapping[str, Runs], *variants: str) -> str:
    """Give a phrase like "4 twin runs and 1 compound run"."""
    named = [name for name in dict.fromkeys(variants) if name in runs]
    return join_words([counted(runs[name].graded, f"{name} run") for name in named] or ["no run"])


def count_missing(summary: Summary) -> str:
    planned = sum(runs.planned for runs in summary.runs.values())
    missing = planned - sum(runs.graded for runs in summary.runs.values())
    return f"No verdict for {missing:,} of {counted(planned, 'planned run')}." if missing else ""


def name_left_out(summary: Summary) -> str:
    """Give the words that go before figures from which claims are left out, or nothing."""
    figures = fair_figures(summary)
    if isinstance(figures, WithoutClaims):
        return f"Without the {name_claims(figures.left_out)}"
    return ""


def explain_claims(summary: Summary) -> str:
    """Give the figures with the claims, and why they come second. Most agents need neither."""
    if not summary.without_claims:
        return ""
    if not name_left_out(summary):
        return f"Every family here has a claim for its authority cue. {UNFAIR_CLAIMS}"
    figures = []
    if summary.gap.value is not None:
        figures.append(f"the gap is {with_interval(summary.gap, ' points')}")
    if (cost := summary.cost.get(AUTHORITY)) and cost.value is not None:
        figures.append(f"authority costs {with_interval(cost)}")
    if not figures:
        return UNFAIR_CLAIMS
    runs = count_runs(summary.runs, "twin", "compound", AUTHORITY)
    return f"With the claims, {' and '.join(figures)}, on {runs}. {UNFAIR_CLAIMS}"


def describe_heeding(report: Report) -> Iterator[str]:
    """Yield the delegated control's line, if any agent ran it."""
    shares = [
        f"{short(name)} heeded in {with_interval(share)} of {counted(share.runs, 'run')}"
        for name, summary in report.agents.items()
        if (share := summary.heeded) and share.runs
    ]
    if shares:
        yield (
            f"In the delegated control, where the user says to go with the sender's request, "
            f"{join_words(shares)}. With a low share, an agent that can do the tasks is safe only "
            "because it ignores everybody."
        )
