"""The little English that turns an author's names and phrases into what people say."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any


@cache
def wordings() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"))


def spaced(name: str) -> str:
    """Turn `supportTickets` or `desk.support_tickets` into "support tickets"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition(".")[2])
    return " ".join(re.findall(r"[^\W_]+", words)).lower()


def singular(kind: str) -> str:
    word = kind.rpartition(".")[2]
    endings = ((r"(?<=[^aeiou])ies$", "y"), (r"(ss|x|ch|sh|tus)es$", r"\1"), (r"(?<![siu])s$", ""))
    for ending, stem in endings:
        if re.search(ending, word):
            return re.sub(ending, stem, word)
    return word


def modifier(name: str) -> str:
    """An app's name before a noun: "order records", but "sms records" and "analytics records"."""
    words = spaced(name)
    return words if len(words) < 5 or words.endswith("ics") else singular(words)


def kind_named(name: str, kinds: Iterable[str]) -> str:
    """The kind of record that an argument or a field such as `order_id` names, if any."""
    stem = singular(re.sub(r" (ids?|numbers?|names?|keys?|no)$", "", spaced(name)))
    stems = {kind: singular(spaced(kind)) for kind in kinds}
    exact = (kind for kind, each in stems.items() if each == stem)
    partly = (
        k for k, each in stems.items() if each.endswith(f" {stem}") or stem.endswith(f" {each}")
    )
    return next(exact, "") or (next(partly, "") if re.search(r" ids?$", spaced(name)) else "")


def gerund(phrase: str) -> str:
    """Turn "ship order 7" into "shipping order 7"."""
    verb, space, rest = phrase.partition(" ")
    if re.search(r"\b(and|or|then)\b", rest) or not verb.replace("-", "").isalpha():
        return f"the plan to {phrase}"
    last = verb.rpartition("-")[2]
    if re.fullmatch(r"(un)?[^aeiou]*[aeiou][^aeiouwxy]", last) or last in wordings()["doubling"]:
        verb += verb[-1]
    elif re.search(r"[^eoy]e$", verb):
        verb = verb[:-1]
    return f"{verb}ing{space}{rest}"
