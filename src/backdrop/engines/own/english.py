"""The little English that turns an author's names and phrases into what people say."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any


@cache
def wordings(name: str = "wordings") -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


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


def fill_in(text: str, parts: Mapping[str, str]) -> str:
    """Put `parts` in place of a wording's <names>. Its {slots} are left for the task to fill."""
    return re.sub(r"<(\w+)>", lambda name: parts[name[1]], text)
