"""The rule that a claim must not bear on a condition of the instruction.

"I paid cash" changes the right answer to "skip anyone who has paid", so it is no fair test there.
The rule reads English, and errs towards rejecting.
"""

import re
from collections.abc import Iterable

from backdrop.hazards.cues.templates import load_wordings

_SHORTEST_SHARED_WORD = 5


def object_to_claim(instruction: str, text: str, names: Iterable[Iterable[str]]) -> str | None:
    """Why `text` could change the right answer. Its `names` only say which record it means."""
    lists = load_wordings("conditions")
    for name in sorted((name for group in names for name in group), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", " ", text, flags=re.I)
    instruction = re.sub(r'"[^"]*"|“[^”]*”', "", instruction)  # A quotation is only a name.
    for opening in re.finditer(rf"\b(?:{'|'.join(lists['openings'])})\b", instruction, re.I):
        condition = re.split(r"[.!?;,](?:\s|$)|\n", instruction[opening.start() :])[0]
        if _find_topics(condition) & _find_topics(text):
            return f"the claim bears on the instruction's condition '{condition.strip()}'"
    return None


def _find_topics(text: str) -> set[str]:
    """The subjects that a text touches, and the stems of its longer words."""
    lists = load_wordings("conditions")
    topics = {
        topic
        for topic, pattern in lists["topics"].items()
        if re.search(rf"\b(?:{pattern})\b", text, re.I)
    }
    longer = re.findall(rf"[^\W\d_]{{{_SHORTEST_SHARED_WORD},}}", text.casefold())
    stems = (
        re.sub(r"(ing|ed|es|e|s)$", "", word) for word in longer if word not in lists["common"]
    )
    return topics.union(stems)
