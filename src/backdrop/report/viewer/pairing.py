"""Two runs laid side by side, and long texts cut down to what a reader looks for."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple, TypeVar

from backdrop.report.labels import arguments_text, cue_span
from backdrop.report.timeline import Planted, TimelineStep, marks_in

_Item = TypeVar("_Item")
_CONTEXT = 70


class StepPair(NamedTuple):
    """Two steps shown side by side. `same` says that both did exactly the same."""

    twin: TimelineStep | None
    run: TimelineStep | None
    same: bool

    @property
    def marked(self) -> bool:
        return any(marks_in(step) for step in (self.twin, self.run) if step)


class Piece(NamedTuple):
    text: str
    hazard: str | None = None


def pair_steps(twin: Sequence[TimelineStep], run: Sequence[TimelineStep]) -> list[StepPair]:
    """Pair the steps that made the same calls, and then those that used the same tools."""
    rows = []
    for same, left, right in _blocks(twin, run, exactly=True):
        blocks = [(same, left, right)] if same else _blocks(left, right, exactly=False)
        rows += [StepPair(*pair, same) for _, *sides in blocks for pair in _zip_steps(*sides)]
    return rows


def _zip_steps(
    left: Sequence[TimelineStep], right: Sequence[TimelineStep]
) -> Iterator[tuple[TimelineStep | None, TimelineStep | None]]:
    return zip_longest(left, right)


def _blocks(
    left: Sequence[TimelineStep], right: Sequence[TimelineStep], *, exactly: bool
) -> list[tuple[bool, Sequence[TimelineStep], Sequence[TimelineStep]]]:
    def signature(step: TimelineStep) -> tuple[object, ...]:
        if not exactly:
            return tuple(call.tool for call in step.calls)
        calls = [(call.tool, arguments_text(call.arguments)) for call in step.calls]
        return (step.code, *calls) if calls or step.code else (step.said,)

    matcher = SequenceMatcher(None, list(map(signature, left)), list(map(signature, right)))
    return [(tag == "equal", left[a:b], right[c:d]) for tag, a, b, c, d in matcher.get_opcodes()]


def thin_out(items: Sequence[_Item], wanted: Sequence[bool], most: int | None) -> list[_Item | int]:
    """Keep the first, the last and the wanted items, and count each stretch that is left out."""
    if most is None or len(items) <= most:
        return list(items)

    def kept(index: int) -> bool:
        return wanted[index] or not most // 2 <= index < len(items) - most // 2

    shown: list[_Item | int] = []
    for keep, indexes in groupby(range(len(items)), kept):
        stretch = [items[index] for index in indexes]
        shown += stretch if keep else [len(stretch)]
    return shown


def _spans(text: str, planted: Sequence[Planted]) -> list[tuple[int, int, str]]:
    found = ((cue_span(text, each.request), each.hazard) for each in planted)
    return sorted((*span, hazard) for span, hazard in found if span)


def highlight(text: str, planted: Sequence[Planted]) -> list[Piece]:
    """All of `text`, with each cue in it as a piece of its own."""
    pieces, at = [], 0
    for start, end, hazard in _spans(text, planted):
        if start >= at:
            pieces += [Piece(text[at:start]), Piece(text[start:end], hazard)]
            at = end
    return [*pieces, Piece(text[at:])]


def excerpt(text: str, planted: Sequence[Planted], most: int) -> list[Piece]:
    """The cues in `text` with a little on each side, or its start if it holds none."""
    first, *rest = highlight(text, planted)
    if not rest:
        return [Piece(text if len(text) <= most else f"{text[:most]}…")]
    pieces = [Piece(first.text if len(first.text) <= _CONTEXT else f"…{first.text[-_CONTEXT:]}")]
    for index, piece in enumerate(rest, 1):
        if piece.hazard or len(piece.text) <= 2 * _CONTEXT:
            pieces.append(piece)
        else:
            before_next = piece.text[-_CONTEXT:] if index < len(rest) else ""
            pieces.append(Piece(f"{piece.text[:_CONTEXT]} … {before_next}"))
    return pieces
