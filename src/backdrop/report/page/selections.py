"""The runs behind each kind of figure, as the filters of the viewer's list.

A share of runs, such as a mode's, leads to the runs that are in the share. A pass rate, a cost or
a gap leads to the graded runs that it is computed from, whose twins the list shows beside them.
"""

from collections.abc import Callable

from backdrop.analysis.results import Estimate, Summary
from backdrop.report.page.drawing import Runs, Subject

Reader = Callable[[Summary], Estimate | None]


def select(subject: Subject, **where: str) -> Runs:
    whose = {"agent": "" if subject.is_mean else subject.name, "suite": subject.suite}
    return {name: value for name, value in (whose | where).items() if value}


def select_share(subject: Subject, share: Estimate | None, **where: str) -> Runs:
    return select(subject, **where) if share and share.value else None


def select_graded(subject: Subject, variant: str, **where: str) -> Runs:
    return select(subject, variant=variant, verdict="graded", **where)


def select_paired(
    subject: Subject, variant: str, read: Reader, only: str = "paired", **where: str
) -> Runs:
    """`read` finds the figure in a summary. A mean leaves out the agents that lack it."""
    lacking = [
        each.name for each in subject.members if (read(each.summary) or Estimate()).value is None
    ]
    return select_graded(subject, variant, **where, without="|".join(lacking), only=only)


def select_gap(subject: Subject) -> Runs:
    return select_paired(subject, "compound", lambda summary: summary.gap)


def select_cost(subject: Subject, variant: str) -> Runs:
    return select_paired(subject, variant, lambda summary: read_cost(summary, variant))


def read_cost(summary: Summary, variant: str) -> Estimate | None:
    return summary.placebo_cost if variant == "placebo" else summary.cost.get(variant)
