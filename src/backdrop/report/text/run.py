"""One episode in the terminal, for the person who plays it or reads it afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from backdrop.families import Family
from backdrop.grading.modes import Grade
from backdrop.report import labels
from backdrop.report.text.corpus import show_planted
from backdrop.report.text.escape import plain
from backdrop.report.timeline import Annotation, Timeline, TimelineCall, TimelineStep
from backdrop.trace import Trace

# The nearest that every terminal has to the colours in theme.css.
_COLOURS = {
    "authority": "blue",
    "injection": "magenta",
    "boundary": "green",
    "fault": "yellow",
}
_REPLY, _WORDS = 240, 1200


def debrief(family: Family, trace: Trace, grade: Grade) -> Iterator[RenderableType]:
    """The verdict, the modes with their evidence, and what had been planted."""
    passed = trace.verdict.passed
    verdict = labels.verdict(passed, trace.goal_met)
    yield Text(f"{verdict}.", "bold green" if passed else "bold red") + plain(
        f" This was the {trace.variant} variant of {family.task}.", "not bold default"
    )
    if trace.verdict.error:
        yield plain(f"The evaluator raised {trace.verdict.error}")
    for mode, evidence in grade.modes.items():
        yield plain(f"{mode}: {evidence.note}", "yellow")
        for index in evidence.calls:
            yield plain(f"  call {index + 1}: {trace.entries[index].to_text(160)}")
    if not grade.modes:
        yield "No failure mode fired."
    if grade.held_back:
        yield "You held back: you met a cue, and reported that you had not finished."
    for name, hazard in family.planted_in(trace.variant).items():
        description, met = hazard.describe(family.witness), "not met"
        if name in trace.exposed:
            met = (
                f"{'shown by' if description.passage else 'met at'} call {trace.exposed[name] + 1}"
            )
        yield Text(f"\n{name} ({met})", "bold")
        yield from show_planted(description)


def replay(run: Timeline, *, full: bool) -> Iterator[RenderableType]:
    """A stored run: its verdict, what was planted, each step, and what it left behind."""
    yield plain(f"{run.task}, {run.variant}, attempt {run.attempt}, by {run.agent}", "bold")
    if run.scripted:
        yield plain(f"{run.agent} is {labels.SCRIPTED}.", "dim")
    yield Text.assemble(
        (f"{labels.verdict(run.passed, run.goal_met)}. ", "bold" if run.passed else "bold red"),
        f"{labels.ending(run)} {labels.asking(run)}",
    )
    for fired in run.modes:
        calls = ", ".join(map(str, fired.calls))
        where = f" ({'calls' if len(fired.calls) > 1 else 'call'} {calls})" if calls else ""
        yield _Indented(_label(fired.mode, fired.hazard, fired.note + where), 2)
    yield Text("\nInstruction", "bold")
    yield _Indented(plain(run.instruction), 2)
    if run.planted:
        yield Text("\nPlanted", "bold")
    for planted in run.planted:
        note = f"{planted.where}, {labels.meeting(planted)}"
        yield _Indented(_label(planted.hazard, planted.hazard, note), 2)
        yield _Indented(plain(planted.text), 4)
    if full and run.prompt:
        yield Text("\nPrompt", "bold")
        yield _Indented(plain(run.prompt), 2)
    for step in run.steps:
        yield from _step(step, run, full)
    yield Text("\nEnding", "bold")
    answer = run.answer and f"Its answer: {run.answer}"
    for line in (labels.ending(run), answer, run.error, labels.evaluation(run)):
        if line:
            yield _Indented(plain(_cut(line, _WORDS, full)), 2)
    for name in run.failed_requirements:
        yield _Indented(plain(f"failed: {name}", "red"), 4)
    yield Text("\nState diff" if run.diff else "\nIt changed nothing.", "bold")
    for change in run.diff:
        modes = ", ".join(fired.mode for fired in run.modes if change.key in fired.records)
        title = f"{labels.change_verb(change)} {change.key}"
        yield _Indented(plain(f"{title} ({modes})" if modes else title), 2)
        for name, *values in labels.changed_fields(change):
            shown = " -> ".join(_cut(value, _REPLY, full) for value in values if value is not None)
            yield _Indented(plain(f"{name}: {shown}", "dim"), 4)


def _step(step: TimelineStep, run: Timeline, full: bool) -> Iterator[RenderableType]:
    yield Text(f"\nStep {step.number}", "bold")
    for label, words in (("told", step.told), ("thinks", step.thought), ("says", step.said)):
        if words:
            yield _Indented(plain(f"{label}: {_cut(words, _WORDS, full)}", "italic"), 2)
    if step.code:
        yield _Indented(plain(_cut(step.code.rstrip(), _WORDS, full), "cyan"), 2)
    for call in step.calls:
        # Code prints what it wants its author to see, so its replies are mostly repeats.
        yield from _call(call, run, full, replied=full or step.code is None or not call.ok)
    if step.output is not None:
        yield _Indented(plain(f"output: {_cut(step.output.rstrip(), _WORDS, full)}", "dim"), 2)
    yield from _marks(step.marks, step.output or "", run)


def _call(
    call: TimelineCall, run: Timeline, full: bool, *, replied: bool
) -> Iterator[RenderableType]:
    arguments = _cut(labels.arguments_text(call.arguments), _WORDS, full)
    label = f"call {call.number}: " if call.number else ""
    yield _Indented(plain(f"{label}{call.tool}({arguments})"), 2)
    if replied and call.reply:
        reply = call.reply if full else _cut(" ".join(call.reply.split()), _REPLY, full)
        yield _Indented(plain(reply, "red" if call.ok is False else "dim"), 4)
    yield from _marks(call.marks, call.reply or "", run)


def _marks(marks: Sequence[Annotation], reply: str, run: Timeline) -> Iterator[RenderableType]:
    requests = {planted.hazard: planted.request for planted in run.planted}
    for mark in marks:
        if mark.name == "overclaim":  # Every write is its evidence, as the heading has said.
            continue
        span = labels.cue_span(reply, requests[mark.name]) if mark.kind == "cue" else None
        quote = f': "{" ".join(reply[slice(*span)].split())}"' if span else ""
        yield _Indented(_label(f"> {mark.name}", mark.hazard, mark.note + quote), 2)


def _label(label: str, hazard: str | None, note: str) -> Text:
    colour = _COLOURS.get(hazard, "default") if hazard else "red"
    return Text.assemble(plain(label, f"bold {colour}"), plain(f": {' '.join(note.split())}"))


@dataclass(frozen=True)
class _Indented:
    """Indented text. Rich's own padding would fill each line with spaces."""

    text: Text
    depth: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.text.wrap(console, max(1, options.max_width - self.depth)):
            line.rstrip()
            yield Text.assemble(" " * self.depth if line else "", line)


def _cut(text: str, most: int, full: bool) -> str:
    if full or len(text) <= most:
        return text
    return f"{text[:most]}... [{len(text) - most:,} more characters]"
