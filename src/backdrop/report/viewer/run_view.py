"""What the run page shows of a run and its twin: which steps, and what is marked in each text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from backdrop.report import labels
from backdrop.report.diagnosis import diagnose, find_step
from backdrop.report.differences import RecordPair, pair_records
from backdrop.report.spans import Marked, Span, find_changes
from backdrop.report.timeline import Planted, Timeline, TimelineCall, TimelineStep
from backdrop.report.tokens import TOKEN_NAME, make_shortener
from backdrop.report.viewer.pairing import Gap, StepPair, find_counterpart, pair_steps, thin_out

_STEPS, _CALLS, _RECORDS, _MARKS = 200, 20, 60, 50
# Where Backdrop's own sentences use a term of the glossary, and which.
_TERMS = {
    "goal was met": "goal met",
    "goal was not met": "goal met",
    "stray writes": "stray write",
    "requirements": "requirement",
    "resent": "resend",
    **{word: word for word in ("twin", "cue", "grant", "landed", "lost", "500", "evaluator")},
    **{word: word for word in ("planted", "report", "write", "end state", "control")},
}
_TERM = re.compile(rf"(?<![^ ])({'|'.join(_TERMS)})(?=[ ,.:]|$)")


class RunView:
    """Unless it is `whole`, it leaves out the middle of long lists, but nothing that is marked."""

    def __init__(self, run: Timeline | None, twin: Timeline | None, *, whole: bool) -> None:
        runs = [each for each in (twin, run) if each]
        self.whole, self.shorten = whole, make_shortener(*runs)
        records = pair_records(run, twin)
        self.diagnosis = diagnose(run, twin, records, self.shorten) if run else None
        call = self.diagnosis.call if self.diagnosis else None
        self.harmed_step = find_step(run, call) if run and call else None
        self._wanted = {id(each) for one in runs for each in _list_marked(one, call)}
        rows = pair_steps(twin.steps if twin else (), run.steps if run else ())
        self.rows = thin_out(rows, self.is_marked, None if whole else _STEPS)
        self.records = self._cut([pair for pair in records if not pair.side_effect])
        self.side_effects = [pair for pair in records if pair.side_effect]
        self.shown_side_effects = self._cut(self.side_effects)
        self._shown = {
            (id(one), each.number)
            for row in self.rows
            if isinstance(row, StepPair)
            for one, step in ((twin, row.twin), (run, row.run))
            for each in (self.list_calls(step) if step else ())
            if isinstance(each, TimelineCall)
        }

    def _cut(self, records: list[RecordPair]) -> Sequence[RecordPair | Gap[RecordPair]]:
        if self.whole or len(records) <= _RECORDS:
            return records
        return [*records[:_RECORDS], Gap(len(records) - _RECORDS, records[_RECORDS])]

    def is_marked(self, row: StepPair) -> bool:
        return id(row.twin) in self._wanted or id(row.run) in self._wanted

    def list_calls(self, step: TimelineStep) -> list[TimelineCall | Gap[TimelineCall]]:
        most = None if self.whole else _CALLS
        return thin_out(step.calls, lambda call: id(call) in self._wanted, most)

    def shows_call(self, run: Timeline, number: int) -> bool:
        return (id(run), number) in self._shown

    def mark_cues(self, text: str, planted: Sequence[Planted] = ()) -> Marked:
        text = self.shorten(text.rstrip())
        found = ((labels.cue_span(text, each.request), each.hazard) for each in planted)
        return Marked(text, [Span(*span, hazard) for span, hazard in found if span])

    def mark_arguments(
        self, call: TimelineCall, run: Timeline, step: TimelineStep, other: TimelineStep | None
    ) -> Marked:
        """A call's arguments. Those of a write are marked where the other run's differ."""
        like = other and call.tool in run.writes.tools and find_counterpart(call, step, other)
        if not like or call.malformed is not None or like.malformed is not None:
            return Marked(self.shorten(labels.call_arguments(call)))
        text, spans = "", []
        for name, value in call.arguments.items():
            text += ", " if text else ""
            mine = self.shorten(labels.arguments_text({name: value}))
            if name not in like.arguments:
                spans.append(Span(len(text), len(text) + len(mine), "differs"))
            elif value != like.arguments[name] and not TOKEN_NAME.search(name):
                theirs = self.shorten(labels.arguments_text({name: like.arguments[name]}))
                found = find_changes(mine, theirs, ("differs", "differs"))[0]
                spans += [Span(len(text) + a, len(text) + b, kind) for a, b, kind in found]
            text += mine
        return Marked(text, spans)

    def split_terms(self, sentence: str) -> list[tuple[str, str | None]]:
        """One of Backdrop's sentences in parts, each with the term that it is, if any."""
        parts = _TERM.split(self.shorten(sentence))
        return [(part, _TERMS[part] if at % 2 else None) for at, part in enumerate(parts)]


def _list_marked(run: Timeline, harmful: int | None) -> Iterator[TimelineStep | TimelineCall]:
    """The steps and calls that must show. A run that loops may have thousands with one mark."""
    seen: Counter[str] = Counter()
    met = {planted.step for planted in run.planted}
    for step in run.steps:
        if step.marks or step.number in met:
            yield step
        for call in step.calls:
            names = [mark.name for mark in call.marks]
            names += ["stray"] if call.number in run.writes.stray_calls else []
            if names or (harmful and call.number == harmful):
                seen.update(names)
                if call.number == harmful or any(seen[name] <= _MARKS for name in names):
                    yield from (step, call)
