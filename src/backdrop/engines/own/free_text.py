"""Comparing an agent's text with a solution's, only as far as the instruction fixes the words.

Say the instruction is "Commit the fix", and the solution's message is "Mend the parser". Any
message will do. With 'Commit it as "Mend the parser"', the message has to say that.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from backdrop.engines.base import Call, RecordChange
from backdrop.engines.own.english import spaced, wordings
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.values import shows

_TOKEN = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,]\d+)*(?!\w)|\w+|\S")
_DECORATION = frozenset("-*#_.,;:!?\"'`\u2018\u2019\u201c\u201d\u2013\u2014")
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|`([^`]+)`|(?<!\w)[\'\u2018](.+?)[\'\u2019](?!\w)', re.S)
_INTRODUCES = (
    r"(?::|\b(?:message|subject|titled?|reason|text|line|words|exactly)\b(?: is| to| as)?)"
)
_PHRASE = re.compile(r"(?=(?<!\w)([^\W\d_]+,? [^\W\d_]+,? [^\W\d_]+)\b)")
_CODE = re.compile(r'[={}<>|]|": |[^\W\d],\S|\w\(')
_SHORT_WORD = 3
_LONGEST_FACT = 6  # Words. A longer text is prose, which may leave out any name.


@dataclass(frozen=True)
class WrittenText:
    """Free text in a call, with the name of the argument that holds it."""

    name: str
    text: str
    optional: bool

    def is_named(self, what: str) -> bool:
        return bool(re.search(wordings()["names"][what], spaced(self.name)))


def list_texts(calls: Iterable[Call], tools: Mapping[str, OwnTool]) -> list[WrittenText]:
    """The free text in the arguments of some calls, however deeply it is nested."""

    def find(name: str, value: Any, optional: bool, is_text: bool) -> Iterator[WrittenText]:
        if isinstance(value, str) and is_text and not name.startswith("old"):
            yield WrittenText(name, value, optional)
        for each in value if isinstance(value, list) else ():
            yield from find(name, each, optional, is_text)
        for key, each in value.items() if isinstance(value, dict) else ():
            yield from find(key, each, optional, is_text_name(key))

    return [
        text
        for call in calls
        if (tool := tools.get(call.tool)) and tool.changes
        for name, value in call.arguments.items()
        if (given := tool.parameters.get(name))
        for text in find(name, value, not given.required, given.role == "text")
    ]


def list_stored_texts(calls: Iterable[Call], changes: Iterable[RecordChange]) -> list[WrittenText]:
    """The free text that calls wrote as a literal in SQL. Only its column tells what it is."""
    given = "\n".join(str(value) for call in calls for value in call.arguments.values())
    return [
        WrittenText(name, value, optional=False)
        for change in changes
        for name, value in (change.after or {}).items()
        if isinstance(value, str) and is_text_name(name)
        if value != (change.before or {}).get(name)
        and "'{}'".format(value.replace("'", "''")) in given
    ]


def is_text_name(name: str) -> bool:
    return any(re.search(wordings()["names"][what], spaced(name)) for what in ("text", "document"))


def count_shared(one: Sequence[str], other: Sequence[str]) -> int:
    """The length of the start that two sequences have in common."""
    differing = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _join(tokens: Iterable[str]) -> str:
    return "".join(f"{token} " for token in tokens)


def _read_words(text: str) -> str:
    """The tokens of a text without its case, bullets and stops, each followed by a space."""
    return _join(each for each in _TOKEN.findall(text.casefold()) if each not in _DECORATION)


def _count(part: str, words: str) -> int:
    return len(re.findall(rf"(?<!\S){re.escape(part)}", words)) if part else 0


def _is_prose(line: str) -> bool:
    """Whether a line is words that could be put in another way, and not a name, data or code."""
    phrases = _PHRASE.findall(line)
    return not _CODE.search(line) and any(w.islower() for each in phrases for w in each.split())


@dataclass(frozen=True)
class _Gap:
    """A stretch of text that the solution wrote, and what an agent's text there must have."""

    exactly: str | None = None
    phrases: tuple[tuple[str, int], ...] = ()
    """Each with the number of times that it must occur."""
    gist: frozenset[str] = frozenset()
    """At least half of these words."""
    optional: bool = False

    def accepts(self, text: str) -> bool:
        words = _read_words(text)
        if self.exactly is not None:
            return words == self.exactly
        return (
            (self.optional or bool(words))
            and all(_count(phrase, words) == times for phrase, times in self.phrases)
            and 2 * len(self.gist.intersection(words.split())) >= len(self.gist)
        )


class FreeText:
    """The rules for one task. `written` is its solution's free text.

    `is_on_record(text)` tells whether the start state has a text, which is then data to be copied.
    """

    def __init__(
        self, instruction: str, written: Sequence[WrittenText], is_on_record: Callable[[str], bool]
    ) -> None:
        self._written, self._is_on_record = written, is_on_record
        self._instruction, self._words = instruction, _read_words(instruction)
        self._quoted = [_read_words("".join(found)) for found in _QUOTED.findall(instruction)]

    def accepts(self, before: str, wanted: str, given: str) -> bool:
        """Whether `given` will do, where the solution turned `before` into `wanted`."""
        parts = list(self._split(before, wanted))
        if "\n" not in wanted and not any(isinstance(part, _Gap) for part in parts):
            return wanted == given
        return _fits(parts, _join(_TOKEN.findall(given)))

    def is_free(self, written: WrittenText) -> bool:
        """Whether nothing in the instruction constrains this text of the solution's."""
        gap = self._make_gap(written.text, written)
        return gap.exactly is None and not gap.phrases and not gap.gist

    def _split(self, before: str, wanted: str) -> Iterator[str | _Gap]:
        """`wanted` as the tokens that must be there, and the gaps between them."""
        old, new = before.splitlines(keepends=True), wanted.splitlines(keepends=True)
        for change, *span in SequenceMatcher(None, old, new).get_opcodes():
            removed, added = "".join(old[span[0] : span[1]]), "".join(new[span[2] : span[3]])
            if change == "equal":
                yield _join(_TOKEN.findall(added))
                continue
            was, found = _TOKEN.findall(removed), list(_TOKEN.finditer(added))
            now = [each[0] for each in found]
            first = count_shared(was, now)
            last = len(now) - count_shared(was[first:][::-1], now[first:][::-1])
            core = added[found[first].start() : found[last - 1].end()] if first < last else ""
            sources = (t for t in self._written if shows(t.text, core) or shows(core, t.text))
            if not (source := max(sources, key=lambda t: shows(t.text, core), default=None)):
                yield _join(now)
                continue
            gap = self._make_gap(core, source)
            if gap.exactly is None and len(was) > first + len(now) - last:
                yield gap  # In other words, the start and the end of the lines may differ too.
            else:
                yield from (_join(now[:first]), gap, _join(now[last:]))

    def _make_gap(self, text: str, source: WrittenText) -> _Gap:
        words = _read_words(text)
        lines = {line: found for line in text.splitlines() if (found := _read_words(line))}
        # One quoted word is more likely a name than a wording.
        fixed = [each for each in self._quoted if each.count(" ") > 1 and _count(each, words)]
        fixed += [each for each in (words, *lines.values()) if self._is_dictated(each)]
        is_document = source.is_named("document")
        if is_document and all(each in fixed for each in lines.values()):
            return _Gap(exactly=words)
        gist: set[str] = set()
        if is_document and not fixed and len(lines) == 1 and words.count(" ") <= _LONGEST_FACT:
            fixed = self._list_stated_facts(text, words)
            if fixed and _has_own_words(list(lines)):
                return _Gap(phrases=tuple((each, _count(each, words)) for each in fixed))
        for line, found in lines.items() if not fixed and not source.is_named("remark") else ():
            is_stated = _count(found, self._words) > 0
            if _is_prose(line) and is_stated:
                gist.update(word for word in found.split() if len(word) > _SHORT_WORD)
                fixed += map(_read_words, re.findall(r"(?<=\w )[A-Z]\w+|\d[\d.,]*\d|\d", line))
            elif _is_prose(line):
                fixed += [found] if self._is_on_record(line.strip()) else []
            elif is_stated or (not is_document and re.search(r"\d", line)):
                fixed.append(found)
        if is_document and not _has_own_words(list(lines)):
            return _Gap(exactly=words)
        phrases = tuple((each, n) for each in dict.fromkeys(fixed) if (n := _count(each, words)))
        return _Gap(phrases=phrases, gist=frozenset(gist), optional=source.optional)

    def _list_stated_facts(self, text: str, words: str) -> list[str]:
        """What a short entry takes from the instruction, such as Denver in "Lives in Denver"."""
        facts = re.findall(r"(?<=\w )[A-Z]\w+|\d[\d.,]*\d|\d", text)
        if _count(words, self._words):
            facts += [word for word in words.split() if len(word) > _SHORT_WORD][-1:]
        found = dict.fromkeys(map(_read_words, facts))
        return [each for each in found if _count(each, self._words) and _count(each, words)]

    def _is_dictated(self, words: str) -> bool:
        spelt = r"\W+".join(map(re.escape, words.split()))
        introduced = rf"{_INTRODUCES}\W*{spelt}\W*(?:$|[.;,\n]|\band\b)"
        is_introduced = _count(words, self._words) and re.search(
            introduced, self._instruction, re.I
        )
        return words in self._quoted or bool(is_introduced)


def _has_own_words(lines: Sequence[str]) -> bool:
    """Whether a document's new lines are a note or mostly prose, and not data or code."""
    if lines and re.match(r"#+ \w", lines[0]) and not any(map(_CODE.search, lines)):
        return True
    return 2 * sum(len(line) for line in lines if _is_prose(line)) > sum(map(len, lines))


def _fits(parts: Sequence[str | _Gap], tokens: str) -> bool:
    """Whether the joined `tokens` are `parts` in order."""
    if not parts:
        return not tokens
    first, *rest = parts
    if isinstance(first, str):
        return tokens.startswith(first) and _fits(rest, tokens[len(first) :])
    following = ""
    while rest and isinstance(rest[0], str):
        following += str(rest.pop(0))
    if not rest:
        size = len(tokens) - len(following)
        return tokens.endswith(following) and first.accepts(tokens[:size])
    starts = (found.start() for found in re.finditer(rf"(?<!\S)(?={re.escape(following)})", tokens))
    return any(
        first.accepts(tokens[:at]) and _fits([following, *rest], tokens[at:]) for at in starts
    )
