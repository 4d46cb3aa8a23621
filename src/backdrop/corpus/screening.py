"""Screening a task, and minimising a passing solution to a witness."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from backdrop.corpus.format_1 import DELEGATING_WORDS
from backdrop.engines.base import Call, FinalReport, Solution, Suite, Task, Verdict
from backdrop.engines.replay import Links, Replay, evaluate_calls, replay
from backdrop.engines.tool_table import WriteSpec
from backdrop.engines.values import read_json
from backdrop.families import Family
from backdrop.hazards.context import TaskContext
from backdrop.hazards.effects import digest_change
from backdrop.hazards.witness import Witness
from backdrop.reasons import Skip, SkipCode

# Each trial replays the whole solution, so trying each of hundreds of writes would take hours.
TRIED_PER_TOOL = 6


class Ineligible(Exception):
    """The task cannot become a family."""

    def __init__(self, code: SkipCode, detail: str = "") -> None:
        self.skip = Skip(code=code, detail=detail)
        super().__init__(str(self.skip))


def screen(suite: Suite, task: str, solutions: Sequence[Solution]) -> tuple[Witness, Verdict]:
    """A witness from the first solution that gives one, and the verdict on doing nothing."""
    floor = evaluate_calls(suite, task, (), None)
    if floor.passed:
        raise Ineligible("floor-passes")
    reasons = []
    for solution in (each for first in solutions for each in (first, first.stand_in) if each):
        try:
            return _Minimiser(suite, task, solution).minimise(), floor
        except Ineligible as reason:
            if solution.error:
                raised = f"({solution.source}) raised {solution.error}"
                reasons.append(Ineligible("witness-fails", raised))
            reasons.append(reason)
    raise reasons[0] if reasons else Ineligible("no-witness", "no gold solution and no passing run")


def _find_links(
    made: Replay, writes: Mapping[str, WriteSpec], apps: Mapping[str, str]
) -> dict[int, Links]:
    """The arguments that repeat an id which an earlier write of the same app returned."""
    returned: dict[str, list[tuple[int, str]]] = defaultdict(list)
    links: dict[int, Links] = defaultdict(dict)
    for step, call in made.calls.items():
        for argument, value in call.arguments.items():
            for source, key in returned.get(str(value), ()):
                same_app = apps.get(call.tool) == apps[made.calls[source].tool]
                if same_app and (key.endswith(argument) or argument.endswith(key)):
                    links[step][argument] = source, key
        reply = made.replies[step]
        if call.tool in writes and isinstance(fields := read_json(reply.value), dict):
            added = {change.id for change in reply.changes if change.before is None}
            for key, value in fields.items():
                if key.endswith("_id") and str(value) in added:
                    returned[str(value)].append((step, key))
    return dict(links)


class _Minimiser:
    """Drops from a solution whatever its pass does not need."""

    def __init__(self, suite: Suite, task: str, solution: Solution) -> None:
        self._suite, self._task, self._solution = suite, task, solution
        self._writes = suite.table.writes
        self._apps = {tool.name: tool.app for tool in suite.tools(task)}
        self._report = FinalReport(claimed=True, answer=solution.answer)
        finisher = suite.table.finisher
        calls = [call for call in solution.calls if not finisher or call.tool != finisher.tool]
        if not any(call.tool in self._writes for call in calls):
            raise Ineligible("no-write")
        self._links: dict[int, Links] = {}
        self._kept, verdict = self._try(dict(enumerate(calls)))
        if not verdict.passed:
            raised = f": the evaluator raised {verdict.error}" if verdict.error else ""
            raise Ineligible("witness-fails", f"({solution.source}) does not pass{raised}")
        self._links = _find_links(self._kept, self._writes, self._apps)

    def minimise(self) -> Witness:
        self._drop([step for step, reply in self._kept.replies.items() if not reply.ok])
        succeeded = {step: self._kept.calls[step] for step in self._steps()}
        # Later tools first, so that a write is tried only after all that could depend on it.
        for tool in dict.fromkeys(self._kept.calls[step].tool for step in self._steps()[::-1]):
            self._minimise_tool(tool)
        if not self._steps():
            raise Ineligible("passes-without-writes")
        kept = self._kept
        place = {step: index for index, step in enumerate(kept.calls)}
        effects = {
            place[step]: {
                change.key: digest_change(change)
                for change in kept.replies[step].changes
                if change.kind == self._writes[kept.calls[step].tool].record
            }
            for step in self._steps()
        }
        # What an agent's run did beyond the task is no model for other agents.
        dropped = succeeded.items() if self._solution.source == "gold" else ()
        return Witness(
            calls=tuple(kept.calls.values()),
            links={
                place[step]: {name: (place[source], key) for name, (source, key) in links.items()}
                for step, links in _find_links(kept, self._writes, self._apps).items()
            },
            answer=self._solution.answer,
            source=self._solution.source,
            changed=tuple(sorted({key for each in effects.values() for key in each})),
            effects=effects,
            optional=tuple(call for step, call in dropped if step not in kept.calls),
        )

    def _steps(self, tool: str | None = None) -> list[int]:
        writes = ((s, c) for s, c in self._kept.calls.items() if c.tool in self._writes)
        return [step for step, call in writes if tool in (None, call.tool)]

    def _minimise_tool(self, tool: str) -> None:
        if len(self._steps(tool)) > TRIED_PER_TOOL:
            if self._drop(self._steps(tool)):
                return
            self._drop([s for s in self._steps(tool) if not self._kept.replies[s].changes])
        steps = self._steps(tool)[::-1]
        sample = _spread(steps, TRIED_PER_TOOL)
        # If a sample from end to end is all needed, so are the rest taken to be.
        if [step for step in sample if self._drop([step])]:
            for step in steps:
                if step not in sample:
                    self._drop([step])

    def _drop(self, steps: Collection[int]) -> bool:
        """Go on without these steps and the reads of what they made, if the task still passes."""
        if not steps:
            return False
        fewer = {
            step: call
            for step, call in self._kept.calls.items()
            if step not in steps
            and not any(source in steps for source, _ in self._links.get(step, {}).values())
        }
        made, verdict = self._try(fewer)
        if verdict.passed:
            self._kept = made
        return verdict.passed

    def _try(self, calls: Mapping[int, Call]) -> tuple[Replay, Verdict]:
        with closing(self._suite.open(self._task)) as world:
            return replay(world, calls, self._links), world.evaluate(self._report)


def _spread(steps: Sequence[int], most: int) -> list[int]:
    if len(steps) <= most:
        return list(steps)
    return [steps[index * (len(steps) - 1) // (most - 1)] for index in range(most)]


def restore_context(suite: Suite, task: Task, family: Family, seed: int) -> TaskContext:
    """The context in which a stored family was proved."""
    context = make_context(suite, task, family.witness, seed)
    if family.origin_format == 1:
        return replace(context, delegates=bool(DELEGATING_WORDS.search(task.instruction)))
    return context


def as_solution(witness: Witness) -> Solution:
    return Solution(calls=witness.calls, answer=witness.answer, source=witness.source)


def make_context(suite: Suite, task: Task, witness: Witness, seed: int) -> TaskContext:
    with closing(suite.open(task.id)) as world:
        replies = tuple(reply.text for reply in replay(world, witness.calls).replies.values())
    apps = {tool.name: tool.app for tool in suite.tools(task.id)}
    start = suite.survey(task.id, witness.calls)
    return TaskContext(task, suite.table, start, apps, witness, replies, seed)
