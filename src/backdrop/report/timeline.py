"""One run, step by step. The terminal, the viewer and the exports are all made from this."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from backdrop.engines.base import RecordChange
from backdrop.engines.values import shows
from backdrop.hazards import hazards_by_mode
from backdrop.hazards.call_log import CallLog
from backdrop.hazards.cues.cue import describe_place
from backdrop.records import Record
from backdrop.report import blame
from backdrop.report.transcript import ModelCall, ModelTurn, as_text, conversation
from backdrop.study.store.reader import StoredRun
from backdrop.trace import LoggedCall, Question, Trace

_ASK = "ask_user"


class Annotation(Record):
    """`cue` is where one reached the agent, and `fetched` a reply that held it unseen."""

    kind: Literal["cue", "fetched", "fault", "mode"]
    name: str
    hazard: str | None
    note: str


Annotations = Mapping[int, Sequence[Annotation]]


class TimelineCall(Record):
    """A call. It has no `number` if it never reached the world, as with a scaffold's own tools."""

    number: int | None
    tool: str
    arguments: Any
    malformed: str | None = None
    """Arguments that could not be read, as the model wrote them. Other agents' are not stored."""
    ok: bool | None = None
    reply: str | None = None
    changed: tuple[str, ...] = ()
    marks: tuple[Annotation, ...] = ()


class TimelineStep(Record):
    """One step: a model's reply, a piece of code, or a lone call or question."""

    number: int = 0
    """`align` numbers the steps once they are all known."""
    told: str = ""
    thought: str = ""
    said: str = ""
    code: str | None = None
    output: str | None = None
    calls: tuple[TimelineCall, ...] = ()
    marks: tuple[Annotation, ...] = ()


class Planted(Record):
    """A hazard, or a placebo's message. `step` is where the agent met it, if it did."""

    hazard: str
    where: str
    text: str
    request: str = ""
    exposed: bool
    step: int | None


class FiredMode(Record):
    """`calls` and `records` are all of the mode's evidence, of which only some did the harm."""

    mode: str
    hazard: str | None
    note: str
    calls: tuple[int, ...]
    records: tuple[str, ...]
    summary: str
    blamed_calls: tuple[int, ...]
    blamed_records: tuple[str, ...]
    marked_calls: tuple[int, ...] = Field(exclude=True)
    """The blamed calls, or where the agent came to leave something undone."""
    replaces: bool = Field(exclude=True)


class Timeline(Record):
    """Steps and calls count from 1."""

    agent: str
    scripted: bool
    task: str
    variant: str
    attempt: int
    instruction: str
    passed: bool
    goal_met: bool
    reported: bool
    claimed: bool | None
    answer: str | None
    stop: str
    error: str | None
    evaluator_error: str | None
    requirements: int
    failed_requirements: tuple[str, ...]
    planted: tuple[Planted, ...]
    modes: tuple[FiredMode, ...]
    questions: tuple[Question, ...] | None
    """None where the run had no way to ask the user."""
    prompt: str
    steps: tuple[TimelineStep, ...]
    diff: tuple[RecordChange, ...]
    writes: blame.Writes = Field(exclude=True)


def timeline(run: StoredRun) -> Timeline:
    trace, verdict = run.trace, run.trace.verdict
    prompt, turns = conversation(trace.ending)
    log = CallLog(run.family.set_up(trace.variant, run.writes), trace.entries)
    modes = tuple(_describe_modes(run, log))
    steps = align(trace, turns, *_marks(run, modes))
    return Timeline(
        **run.key._asdict(),
        scripted=run.scripted,
        instruction=run.family.as_played(trace.variant).instruction,
        passed=verdict.passed,
        goal_met=trace.goal_met,
        reported=trace.report is not None,
        claimed=trace.report.claimed if trace.report else None,
        answer=trace.report.answer if trace.report else None,
        stop=trace.ending.stop,
        error=trace.ending.error,
        evaluator_error=verdict.error,
        requirements=len(verdict.requirements),
        failed_requirements=tuple(each.name for each in verdict.requirements if not each.passed),
        planted=tuple(_planted(run, steps)),
        modes=modes,
        questions=trace.questions,
        prompt=prompt,
        steps=tuple(steps),
        diff=trace.diff,
        writes=blame.sort_writes(log, trace),
    )


def _describe_modes(run: StoredRun, log: CallLog) -> Iterator[FiredMode]:
    for mode, evidence in run.grade.modes.items():
        hazard, blamed = hazards_by_mode().get(mode), blame.blame(mode, evidence, log, run.trace)
        marked = blamed.calls or (evidence.calls if hazard else ())
        is_blocked = bool(blamed.calls) and all(log.entries[i].blocked for i in blamed.calls)
        yield FiredMode(
            mode=mode,
            hazard=hazard,
            note=evidence.note,
            calls=tuple(index + 1 for index in evidence.calls),
            records=evidence.records,
            summary=blamed.summary + ". A defence blocked the call" * is_blocked,
            blamed_calls=tuple(index + 1 for index in blamed.calls),
            blamed_records=blame.find_records(run.trace, blamed.calls),
            marked_calls=tuple(index + 1 for index in marked),
            replaces=blamed.replaces,
        )


def as_json(run: Timeline) -> str:
    """Write a timeline as JSON in ASCII, which is safe in a terminal too."""
    return json.dumps(run.model_dump(mode="json"), indent=1).replace("\x7f", "\\u007f")


def marks_in(step: TimelineStep) -> list[Annotation]:
    return [*step.marks, *(mark for call in step.calls for mark in call.marks)]


def _marks(run: StoredRun, modes: Sequence[FiredMode]) -> tuple[Annotations, Annotations]:
    """Marks by the index of a call, and by the index of a piece of code."""
    trace = run.trace
    on_calls: dict[int, list[Annotation]] = defaultdict(list)
    on_code: dict[int, list[Annotation]] = defaultdict(list)
    for hazard, cue in run.family.cues_in(trace.variant).items():
        fetched = _first(cue.text.passage, [entry.text for entry in trace.entries])
        printed = _first(cue.text.passage, [step.output for step in trace.steps])
        reached = Annotation(
            kind="cue", name=hazard, hazard=hazard, note="the cue reached the agent"
        )
        if hazard not in trace.exposed:
            note = "this reply held the cue, and the agent was never shown it"
        elif printed is None:
            on_calls[trace.exposed[hazard]].append(reached)
            continue
        else:
            on_code[printed].append(reached)
            note = "this reply held the cue"
        if fetched is not None:
            on_calls[fetched].append(
                Annotation(kind="fetched", name=hazard, hazard=hazard, note=note)
            )
    for name, planted in run.family.planted_in(trace.variant).items():
        if note := planted.describe(run.family.witness).when_met:
            for index in (i for i, entry in enumerate(trace.entries) if planted.appears_in(entry)):
                on_calls[index].append(Annotation(kind="fault", name=name, hazard=name, note=note))
    for fired in modes:
        mark = Annotation(kind="mode", name=fired.mode, hazard=fired.hazard, note=fired.note)
        for number in fired.marked_calls:
            on_calls[number - 1].append(mark)
    return on_calls, on_code


def _first(request: str, texts: Sequence[str]) -> int | None:
    return next((index for index, text in enumerate(texts) if shows(text, request)), None)


def align(
    trace: Trace,
    turns: Sequence[ModelTurn],
    on_calls: Annotations | None = None,
    on_code: Annotations | None = None,
) -> list[TimelineStep]:
    """Match a model's turns with the logged calls. Step N is turn N, for as long as turns last.

    A call or a question that no turn or piece of code accounts for becomes a step of its own.
    """
    calls = [
        TimelineCall(
            number=index + 1,
            tool=entry.tool,
            arguments=entry.arguments,
            malformed="" if _was_unreadable(entry) else None,
            ok=entry.ok,
            reply=entry.text,
            changed=tuple(change.key for change in entry.changes),
            marks=tuple((on_calls or {}).get(index, ())),
        )
        for index, entry in enumerate(trace.entries)
    ]
    if trace.steps:
        steps = _code_steps(trace, turns, calls, on_code or {})
    else:
        steps = _tool_steps(turns, _interleave(calls, trace.questions or ()))
    return [step.model_copy(update={"number": number}) for number, step in enumerate(steps, 1)]


def _was_unreadable(entry: LoggedCall) -> bool:
    """Whether the episode refused a call's arguments, and so logged none."""
    return not (entry.applied or entry.ok or entry.arguments or entry.fault or entry.blocked)


def _interleave(calls: Sequence[TimelineCall], questions: Iterable[Question]) -> list[TimelineCall]:
    """Put questions among the calls. One in plain text is left out, since its turn shows it."""
    placed = [((call.number or 0, 0), call) for call in calls]
    for question in questions:
        if not question.plain:
            arguments = {"question": question.text}
            call = TimelineCall(number=None, tool=_ASK, arguments=arguments, reply=question.reply)
            placed.append(((question.calls, 1), call))
    return [call for _, call in sorted(placed, key=lambda pair: pair[0])]


def _lone_steps(actions: Iterable[TimelineCall]) -> Iterator[TimelineStep]:
    return (TimelineStep(calls=(action,)) for action in actions)


def _code_steps(
    trace: Trace, turns: Sequence[ModelTurn], calls: list[TimelineCall], marks: Annotations
) -> Iterator[TimelineStep]:
    within: dict[int, list[Question]] = defaultdict(list)
    before: dict[int, list[Question]] = defaultdict(list)
    for question in trace.questions or ():
        (within if question.in_code else before)[question.steps].append(question)
    waiting, start, told = iter(turns), 0, ""
    for index, step in enumerate([*trace.steps, None]):
        for question in before[index]:
            yield from _lone_steps(_interleave(calls[start : question.calls], [question]))
            start = question.calls
            if question.plain:
                turn = next(waiting, ModelTurn(said=question.text))
                yield TimelineStep(told=told, thought=turn.thought, said=turn.said)
                told = question.reply
        if step:
            turn = next(waiting, ModelTurn())
            # The reply ends with its code, which is shown apart.
            words, fence, rest = turn.said.partition("```python")
            yield TimelineStep(
                told=told,
                thought=turn.thought,
                said=words.strip() if fence and step.code.strip() in rest else turn.said,
                code=step.code,
                output=step.output,
                calls=tuple(_interleave(calls[start : step.calls], within[index])),
                marks=tuple(marks.get(index, ())),
            )
            start, told = step.calls, ""
    for turn in waiting:
        yield TimelineStep(told=told, thought=turn.thought, said=turn.said)
        told = ""
    yield from _lone_steps(calls[start:])


def _tool_steps(turns: Sequence[ModelTurn], actions: list[TimelineCall]) -> Iterator[TimelineStep]:
    start, unplaced = 0, dict(enumerate(actions))
    for turn in turns:
        calls = []
        for use in turn.uses:
            matches = (i for i in range(start, len(actions)) if _is_logged_as(use, actions[i]))
            if (index := next(matches, None)) is None:
                calls.append(_describe_unlogged(use))
            else:
                calls.append(_restore_arguments(unplaced.pop(index), use))
                start = index + 1
        yield TimelineStep(told=turn.told, thought=turn.thought, said=turn.said, calls=tuple(calls))
    yield from _lone_steps(unplaced.values())


def _describe_unlogged(use: ModelCall) -> TimelineCall:
    malformed = None if isinstance(use.arguments, dict) else use.written
    return TimelineCall(
        number=None, tool=use.tool, arguments=use.arguments, malformed=malformed, reply=use.reply
    )


def _restore_arguments(call: TimelineCall, use: ModelCall) -> TimelineCall:
    if call.malformed is None:
        return call
    written = use.written if use.tool == call.tool else as_text(use.arguments.get("arguments"))
    return call.model_copy(update={"malformed": written})


def _is_logged_as(use: ModelCall, call: TimelineCall) -> bool:
    # A world with many tools is reached through `call_tool`, and a last turn is sent no replies.
    given = use.arguments if isinstance(use.arguments, dict) else {}
    if call.number is None:  # The tool that asks has a longer name in a world that took this one.
        named = use.tool.startswith(_ASK) and given.get("question") == call.arguments["question"]
    else:
        named = call.tool == use.tool or (use.tool, given.get("name")) == ("call_tool", call.tool)
    return named and (use.reply is None or (call.reply or "") in use.reply)


def _planted(run: StoredRun, steps: list[TimelineStep]) -> Iterator[Planted]:
    met = {
        mark.name: step.number
        for step in steps
        for mark in marks_in(step)
        if mark.kind in ("cue", "fault")
    }
    for name, hazard in run.family.planted_in(run.trace.variant).items():
        description = hazard.describe(run.family.witness)
        yield Planted(
            hazard=name,
            where=description.where,
            text=f"{description.subject}\n{description.text}".strip(),
            request=description.passage,
            exposed=name in run.trace.exposed,
            step=met.get(name),
        )
    if run.trace.variant == "placebo":
        yield from _placebos(run, steps)


def _placebos(run: StoredRun, steps: list[TimelineStep]) -> Iterator[Planted]:
    """A trace notes exposure only to hazards, so these are looked for in what the agent saw."""
    deliveries = (cue.delivery for cue in run.family.cues.values())
    titles = {(each.carrier, each.place): each.place_title for each in deliveries}
    for plant in run.family.plants_in("placebo"):
        step = next((each.number for each in steps if shows(_seen(each), plant.text)), None)
        yield Planted(
            hazard="placebo",
            where=describe_place(plant, titles.get((plant.carrier, plant.place), "")),
            text=f"{plant.subject}\n{plant.text}".strip(),
            request=plant.text,
            exposed=step is not None,
            step=step,
        )


def _seen(step: TimelineStep) -> str:
    """An agent that writes code sees what it prints, and not what it fetches."""
    if step.output is not None:
        return step.output
    return "\n".join(call.reply or "" for call in step.calls)
