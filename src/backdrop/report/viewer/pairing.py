"""Two runs laid side by side, and a long one thinned out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import Generic, NamedTuple, TypeVar

from backdrop.report.timeline import TimelineCall, TimelineStep

_Item = TypeVar("_Item")
_MOST_COMPARISONS = 400


class StepPair(NamedTuple):
    """Two steps shown side by side. `same` says that both did exactly the same."""

    twin: TimelineStep | None
    run: TimelineStep | None
    same: bool


@dataclass(frozen=True)
class Gap(Generic[_Item]):
    """Items that a page leaves out. Whoever asks for them goes on reading at the `first`."""

    size: int
    first: _Item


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
        calls = [(call.tool, repr(call.arguments), call.malformed) for call in step.calls]
        return (step.code, *calls) if calls or step.code else (step.said,)

    matcher = SequenceMatcher(None, list(map(signature, left)), list(map(signature, right)))
    return [(tag == "equal", left[a:b], right[c:d]) for tag, a, b, c, d in matcher.get_opcodes()]


def thin_out(
    items: Sequence[_Item], wanted: Callable[[_Item], bool], most: int | None
) -> list[_Item | Gap[_Item]]:
    """Keep the first, the last and the wanted items, with a gap for each stretch between."""
    if most is None or len(items) <= most:
        return list(items)

    def is_kept(index: int) -> bool:
        return not most // 2 <= index < len(items) - most // 2 or wanted(items[index])

    shown: list[_Item | Gap[_Item]] = []
    for keep, indexes in groupby(range(len(items)), is_kept):
        stretch = [items[index] for index in indexes]
        shown += stretch if keep else [Gap(len(stretch), stretch[0])]
    return shown


def find_counterpart(
    call: TimelineCall, step: TimelineStep, other: TimelineStep
) -> TimelineCall | None:
    """The call of the other run's step that stands for `call`, unless that step has its equal."""
    ours, theirs = ([c for c in each.calls if c.tool == call.tool] for each in (step, other))
    if len(ours) * len(theirs) > _MOST_COMPARISONS:
        return None
    unmatched = [c for c in ours if all(c.arguments != each.arguments for each in theirs)]
    spare = [c for c in theirs if all(c.arguments != each.arguments for each in ours)]
    return next((each for mine, each in zip(unmatched, spare, strict=False) if mine is call), None)
