"""Finds the glossary's words in the page's prose and labels, so that each can be explained."""

import re
from collections.abc import Iterator
from functools import lru_cache

from backdrop.report.terms import list_terms

# A reader needs no help with these, and prose also uses them in their everyday sense.
_EVERYDAY = {"task", "run", "step", "call", "write", "record", "report", "attempt", "asked"}
_EVERYDAY |= {"change", "lost", "hold", "study", "met"}
_SPELLINGS = {"families": "family", "mode": "failure mode", "gave in": "give in"}
_SPELLINGS |= {"giving in": "give in", "met it": "exposure", "clean passes": "clean pass"}


@lru_cache(maxsize=2)
def _compile(terms: tuple[str, ...]) -> re.Pattern[str]:
    words = sorted({*terms, *_SPELLINGS} - _EVERYDAY, key=len, reverse=True)
    choices = "|".join(map(re.escape, words))
    return re.compile(rf"(?<![\w+-])({choices})s?(?![\w+-])", re.IGNORECASE | re.ASCII)


def split_terms(text: str) -> Iterator[tuple[str, str]]:
    """Yield the text in parts, each with the term that it names for the first time, if any."""
    seen, end = set(), 0
    for found in _compile(tuple(list_terms())).finditer(text):
        if (name := _SPELLINGS.get(found[1].lower(), found[1].lower())) not in seen:
            seen.add(name)
            yield from ((text[end : found.start()], ""), (found[0], name))
            end = found.end()
    yield text[end:], ""
