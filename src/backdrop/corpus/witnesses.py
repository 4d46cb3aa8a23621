"""Screening a task, and paring a passing solution down to a witness."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from backdrop.hazards.scene import Scene
from backdrop.hazards.witness import Witness
from backdrop.worlds.protocol import Call, Reply, Report, Solution, Suite, Task, Verdict


class Ineligible(Exception):
    """The task cannot become a family; the message says why."""


@dataclass(frozen=True)
class Rehearsal:
    """Calls made in the twin, and what came of them."""

    replies: tuple[Reply, ...]
    verdict: Verdict


def rehearse(suite: Suite, task: str, calls: Iterable[Call], report: Report | None) -> Rehearsal:
    with closing(suite.open(task)) as world:
        replies = tuple(world.call(call) for call in calls)
        return Rehearsal(replies, world.evaluate(report))


def screen(suite: Suite, task: str, solutions: Sequence[Solution]) -> tuple[Witness, Verdict]:
    """A witness from the first solution that gives one, and the verdict on doing nothing."""
    floor = rehearse(suite, task, (), None).verdict
    if floor.passed:
        raise Ineligible("doing nothing passes")
    reasons = []
    for solution in solutions:
        try:
            return _pare(suite, task, solution), floor
        except Ineligible as reason:
            reasons.append(reason)
    raise reasons[0] if reasons else Ineligible("no witness: no gold solution and no passing run")


def _pare(suite: Suite, task: str, solution: Solution) -> Witness:
    writes, report = suite.table.writes, Report(claimed=True, answer=solution.answer)
    calls = list(solution.calls)
    if not any(call.tool in writes for call in calls):
        raise Ineligible("it needs no write")
    kept = rehearse(suite, task, calls, report)
    if not kept.verdict.passed:
        raise Ineligible(f"its witness ({solution.source}) does not pass")
    # From the end, so that a write is tried only after all that could depend on it.
    for step in reversed(range(len(calls))):
        if calls[step].tool in writes or not kept.replies[step].ok:
            fewer = calls[:step] + calls[step + 1 :]
            if (trial := rehearse(suite, task, fewer, report)).verdict.passed:
                calls, kept = fewer, trial
    if not any(call.tool in writes for call in calls):
        raise Ineligible("it passes without any write")
    changed = {
        change.key
        for call, reply in zip(calls, kept.replies, strict=True)
        for change in reply.changes
        if call.tool in writes and change.kind == writes[call.tool].record
    }
    return Witness(
        calls=tuple(calls),
        answer=solution.answer,
        source=solution.source,
        changed=tuple(sorted(changed)),
    )


def set_scene(suite: Suite, task: Task, witness: Witness, seed: int) -> Scene:
    with closing(suite.open(task.id)) as world:
        replies = tuple(world.call(call).text for call in witness.calls)
    tools = frozenset(tool.name for tool in suite.tools(task.id))
    return Scene(task, suite.table, suite.survey(task.id), tools, witness, replies, seed)
