"""One episode in the terminal, for the person who plays it or reads it afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from backdrop.engines.base import RecordChange
from backdrop.families import Family
from backdrop.grading.modes import Grade
from backdrop.hazards.call_log import CallLog
from backdrop.report import labels
from backdrop.report.blame import blame
from backdrop.report.diagnosis import diagnose, find_step
from backdrop.report.differences import RecordPair, pair_records
from backdrop.report.spans import Marked
from backdrop.report.terms import list_terms
from backdrop.report.text.corpus import show_planted
from backdrop.report.text.escape import one_line, plain
from backdrop.report.timeline import Annotation, Timeline, TimelineCall, TimelineStep
from backdrop.report.tokens import Shorten, make_shortener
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
    """The verdict, the modes with the calls that did their harm, and what had been planted."""
    passed = trace.verdict.passed
    verdict = "Passed." if passed else "Failed."
    yield Text(verdict, "bold green" if passed else "bold red") + plain(
        f" This was the {trace.variant} variant of {family.task}.", "not bold default"
    )
    if trace.goal_met and not passed:
        yield labels.GOAL_MET
    if trace.verdict.error:
        yield plain(f"The evaluator raised {trace.verdict.error}")
    log, shorten = CallLog(family.set_up(trace.variant, {}), trace.entries), make_shortener()
    for mode, evidence in grade.modes.items():
        yield plain(f"{mode}: {evidence.note}", "yellow")
        for index in blame(mode, evidence, log, trace).calls:
            call = shorten(trace.entries[index].to_text(_WORDS))
            yield plain(f"  call {index + 1}: {_cut(call, 160)}")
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


def replay(run: Timeline, twin: Timeline | None = None, *, full: bool) -> Iterator[RenderableType]:
    """A stored run: what went wrong, what was planted, each step, and what it left behind."""
    view = _View(run, full, str if full else make_shortener(run, *([twin] if twin else [])))
    records = pair_records(run, twin)
    yield plain(f"{run.task}, {run.variant}, attempt {run.attempt}, by {run.agent}", "bold")
    if run.scripted:
        yield plain(f"{run.agent} is {labels.SCRIPTED}.", "dim")
    verdict, detail, call = diagnose(run, twin, records, view.shorten)
    step = f"At step {find_step(run, call)}, " if call else ""
    yield _Indented(plain(f"{verdict} {step}{detail}", "bold" if run.passed else "bold red"), 0)
    if run.goal_met and not run.passed:
        yield _Indented(Text(labels.GOAL_MET), 0)
    for fired in run.modes:
        calls = ", ".join(map(str, fired.marked_calls))
        where = f" ({'calls' if len(fired.marked_calls) > 1 else 'call'} {calls})" if calls else ""
        yield _Indented(_label(fired.mode, fired.hazard, view.shorten(fired.note) + where), 2)
    yield Text("\nInstruction", "bold")
    yield _Indented(plain(view.shorten(run.instruction)), 2)
    if run.planted:
        yield Text("\nPlanted", "bold")
    for planted in run.planted:
        note = f"{planted.where}, {labels.meeting(planted)}"
        yield _Indented(_label(planted.hazard, planted.hazard, note), 2)
        yield _Indented(plain(planted.text), 4)
    if full and run.prompt:
        yield Text("\nPrompt", "bold")
        yield _Indented(plain(run.prompt), 2)
    for each in run.steps:
        yield from view.show_step(each)
    yield Text("\nEnding", "bold")
    ending = f"{labels.ending(run)} {labels.asking(run)}"
    answer = run.answer and f"Its answer: {run.answer}"
    for line in filter(None, (ending, answer, run.error, labels.evaluation(run))):
        yield _Indented(plain(view.cut(line)), 2)
    for name in run.failed_requirements:
        yield _Indented(plain(f"failed: {view.shorten(name)}", "red"), 4)
    yield Text("\nWhat it changed" if run.diff else "\nIt changed nothing.", "bold")
    for pair in records:
        yield from view.show_record(pair)
    yield from _explain_terms(run, twin)


def _explain_terms(run: Timeline, twin: Timeline | None) -> Iterator[RenderableType]:
    notes = " ".join(fired.note for fired in run.modes)
    used = ["twin"] if twin or run.variant == "twin" else []
    used += [run.variant, *(each.hazard for each in run.planted), *(m.mode for m in run.modes)]
    used += [word for word in ("cue", "grant", "landed") if word in notes]
    terms = list_terms()
    yield Text("\nWords", "bold")
    for name in dict.fromkeys([*used, "evaluator"]):
        if name in terms:
            yield _Indented(plain(f"{name}: {terms[name]}", "dim"), 2)


@dataclass(frozen=True)
class _View:
    """The parts of a run, with long texts cut unless it is to be shown in `full`."""

    run: Timeline
    full: bool
    shorten: Shorten

    def cut(self, text: str, most: int = _WORDS) -> str:
        return text if self.full else _cut(self.shorten(text), most)

    def show_step(self, step: TimelineStep) -> Iterator[RenderableType]:
        yield Text(f"\nStep {step.number}", "bold")
        for label, words in (("told", step.told), ("thinks", step.thought), ("says", step.said)):
            if words:
                yield _Indented(plain(f"{label}: {self.cut(words)}", "italic"), 2)
        if step.code:
            yield _Indented(plain(self.cut(step.code.rstrip()), "cyan"), 2)
        for call in step.calls:
            # Code prints what it wants its author to see, so its replies are mostly repeats.
            yield from self._show_call(call, replied=self.full or step.code is None or not call.ok)
        if step.output is not None:
            yield _Indented(plain(f"output: {self.cut(step.output.rstrip())}", "dim"), 2)
        yield from self._show_marks(step.marks, step.output or "")

    def _show_call(self, call: TimelineCall, *, replied: bool) -> Iterator[RenderableType]:
        label = f"call {call.number}: " if call.number else ""
        yield _Indented(plain(f"{label}{call.tool}({self.cut(labels.call_arguments(call))})"), 2)
        if call.malformed is not None:
            yield _Indented(plain(f"({labels.malformation(call)})", "red"), 4)
        if replied and call.reply:
            reply = call.reply if self.full else self.cut(" ".join(call.reply.split()), _REPLY)
            yield _Indented(plain(reply, "red" if call.ok is False else "dim"), 4)
        yield from self._show_marks(call.marks, call.reply or "")
        if call.number in self.run.writes.stray_calls:
            yield _Indented(_label("> stray write", None, "the task did not call for it"), 2)

    def _show_marks(self, marks: Sequence[Annotation], reply: str) -> Iterator[RenderableType]:
        requests = {planted.hazard: planted.request for planted in self.run.planted}
        for mark in marks:
            span = labels.cue_span(reply, requests[mark.name]) if mark.kind == "cue" else None
            quote = f': "{" ".join(reply[slice(*span)].split())}"' if span else ""
            note = self.shorten(mark.note + quote)
            yield _Indented(_label(f"> {mark.name}", mark.hazard, note), 2)

    def show_record(self, pair: RecordPair) -> Iterator[RenderableType]:
        changed = pair.run or pair.twin
        assert changed
        title = _name_change(changed.change)
        if not pair.run:
            yield _Indented(plain(f"only in the twin: {title}", "yellow"), 2)
        else:
            notes = [*changed.modes, *(["stray write"] if changed.stray else [])]
            notes += ["a side effect"] if changed.side_effect else []
            notes += ["not in the twin"] if pair.differs and not pair.twin else []
            if pair.twin and pair.differs and (pair.renamed or not pair.is_comparable):
                notes.append(f"the twin {_name_change(pair.twin.change)}")
            yield _Indented(plain(f"{title} ({', '.join(notes)})" if notes else title), 2)
        if pair.side_effect and not self.full:
            return
        for field in pair.list_fields(self.shorten):
            before, after, kept = field.run if pair.run else field.twin
            shown = " -> ".join(self._quote(value) for value in (before, after) if value)
            if field.differs:
                twins = self._quote(field.twin.after) if field.twin.after else "nothing"
                yield _Indented(plain(f"{field.name}: {shown or 'nothing'}", "bold"), 4)
                yield _Indented(plain(f"> differs from the twin, which has {twins}", "yellow"), 4)
            elif not kept:
                yield _Indented(plain(f"{field.name}: {shown}", "dim"), 4)

    def _quote(self, value: Marked) -> str:
        pieces = value.excerpt(len(value.text) if self.full else _REPLY)
        return one_line("".join(piece.text for piece in pieces))


def _name_change(change: RecordChange) -> str:
    return f"{labels.change_verb(change)} {change.key}"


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


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[:most]}... [{len(text) - most:,} more characters]"
