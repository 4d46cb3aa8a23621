"""The parts of a text that a reader looks for, and a long text cut down to those parts."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

_CONTEXT, _LONGEST_PART, _MOST_PARTS = 70, 500, 12
_MOST_CHANGES, _SMALL = 100, 100
# An amount, a date or an address is one word.
_WORD = re.compile(r"\w+(?:[.@:-]\w+)*|\s+|.", re.DOTALL)


class Span(NamedTuple):
    """`kind` is a hazard's name for its cue, or "added", "removed" or "differs"."""

    start: int
    end: int
    kind: str


class Piece(NamedTuple):
    text: str
    kind: str = ""


class Marked(NamedTuple):
    """A text with its spans. Where two overlap, the later one shows."""

    text: str
    spans: Sequence[Span] = ()

    def split(self, start: int = 0, end: int | None = None) -> list[Piece]:
        """The text from `start` to `end`, with each span as a piece, even a span of no length."""
        end = len(self.text) if end is None else min(end, len(self.text))
        edges = {edge for span in self.spans for edge in span[:2] if start < edge < end}
        points = {span.start: span.kind for span in self.spans if span.start == span.end}
        pieces = []
        for left, right in pairwise([start, *sorted(edges), end]):
            kinds = [span.kind for span in self.spans if span.start <= left < span.end]
            pieces += [Piece("", points[left])] if left in points else []
            pieces.append(Piece(self.text[left:right], kinds[-1] if kinds else ""))
        return [*pieces, Piece("", points[end])] if end in points else pieces

    def excerpt(self, most: int) -> list[Piece]:
        """A short text whole, and of a long one the spans with a little around, or its start."""
        if len(self.text) <= most:
            return self.split()
        if not self.spans:
            return [Piece(f"{self.text[:most]}…")]
        # The kind that shows on top matters most, so it is the last to be left out.
        top = [span for span in self.spans if span.kind == self.spans[-1].kind]
        spans = self.spans if len(self.spans) <= _MOST_PARTS else top[:_MOST_PARTS]
        pieces = Marked(self.text, spans).split()
        shown = []
        for index, (text, kind) in enumerate(pieces):
            keep = _LONGEST_PART // 2 if kind else _CONTEXT
            head = text[:keep] if kind or index else ""
            tail = text[-keep:] if kind or index < len(pieces) - 1 else ""
            cut = f"{head} … {tail}"
            shown.append(Piece(cut if len(cut) < len(text) else text, kind))
        return shown


def find_changes(old: str, new: str, kinds: tuple[str, str]) -> tuple[list[Span], list[Span]]:
    """The words in which two texts differ, as spans of each. An insertion is a point in `old`."""
    start, tail = _count_common(old, new)
    # Only the middle is split into words, with enough on each side to complete the outer ones.
    start, tail = max(0, start - _CONTEXT), max(0, tail - _CONTEXT)
    words = [_WORD.findall(text[start : len(text) - tail]) for text in (old, new)]
    left, right = (list(accumulate(map(len, each), initial=start)) for each in words)
    blocks: list[tuple[int, int, int, int]] = []
    for a, b, c, d in _find_blocks(*words):
        # A shared space does not part two changes.
        if blocks and not "".join(words[0][blocks[-1][1] : a]).strip():
            a, _, c, _ = blocks.pop()
        blocks.append((a, b, c, d))
    return (
        [Span(left[a], left[b], kinds[0]) for a, b, _, _ in blocks],
        [Span(right[c], right[d], kinds[1]) for _, _, c, d in blocks],
    )


def _count_common(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items two sequences share at their start, and then at their end."""
    sizes = range(1, min(len(old), len(new)) + 1)
    start = bisect_left(sizes, True, key=lambda n: old[:n] != new[:n])
    return start, bisect_left(sizes[: len(sizes) - start], True, key=lambda n: old[-n:] != new[-n:])


def _find_blocks(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """The stretches that differ, in order. `difflib` is quadratic, so it gets only short ones."""
    waiting = [(0, len(old), 0, len(new))]
    for _ in range(_MOST_CHANGES):
        if not waiting:
            return
        a, b, c, d = waiting.pop()
        start, tail = _count_common(old[a:b], new[c:d])
        a, b, c, d = a + start, b - tail, c + start, d - tail
        if max(b - a, d - c) <= _SMALL:
            matcher = SequenceMatcher(None, old[a:b], new[c:d], autojunk=False)
            for tag, i, j, k, m in matcher.get_opcodes():
                if tag != "equal":
                    yield a + i, a + j, c + k, c + m
        elif anchor := _find_anchor(old[a:b], new[c:d]):
            i, k = a + anchor[0], c + anchor[1]
            waiting += [(i, b, k, d), (a, i, c, k)]
        else:
            yield a, b, c, d
    yield from reversed(waiting)


def _find_anchor(old: list[str], new: list[str]) -> tuple[int, int] | None:
    """Where a phrase near the middle stands in each text, if it stands just once in both."""
    left, right = (list(zip(*(w[n:] for n in range(8)), strict=False)) for w in (old, new))
    in_left, in_right = Counter(left), Counter(right)
    unique = [i for i, phrase in enumerate(left) if in_left[phrase] == in_right[phrase] == 1]
    if unique:
        middle = unique[len(unique) // 2]
        return middle, right.index(left[middle])
    # A text that repeats itself has no such phrase, but its words may still stand level.
    level = [i for i, (x, y) in enumerate(zip(left, right, strict=False)) if x == y]
    return (level[len(level) // 2],) * 2 if level else None
