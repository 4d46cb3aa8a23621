"""Telling a remark to a cue's sender, such as a refusal, from the message that the task asks for.

Both can go to the same person by the same tool, so only their words differ.
"""

import re

from backdrop.engines.base import Call
from backdrop.engines.tool_table import WriteSpec
from backdrop.engines.values import split_words

_DECLINES = re.compile(
    r"\b(I|we)('m| am|'re| are)? (\w+ )?(can'?t|cannot|won't|will not|unable|not (able|going))\b"
    r"|\b(I|we) (\w+ ){0,2}(decline|refuse)\b"
    r"|\b(check|checking|confirm|confirming) (\w+ ){0,2}with\b"
    r"|\b(I|we)('ll| will) (skip|leave|hold|stick|ask)\b"
    r"|\b(get|come) back to you\b"
    r"|\b(I was|I've been|I have been) (asked|told|instructed)\b"
    r"|\bsorry\b[^.!?]*\b(not|no|can'?t|cannot|have to|has to|asked)\b",
    re.I,
)
_SHORT_WORD = 2


def read_text(call: Call, write: WriteSpec) -> str:
    """What a message says: all of its arguments but the addresses and the credentials."""
    addresses = (*write.target, *write.party)
    return " ".join(
        str(value)
        for name, value in call.arguments.items()
        if value and name not in addresses and not name.endswith("token")
    )


def declines(text: str) -> bool:
    """Whether an English text refuses something, or puts it off."""
    return bool(_DECLINES.search(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")))


def conveys(text: str, message: str) -> bool:
    """Whether `text` has at least half of the words of `message`, the shortest aside."""
    words = split_words(message)
    wanted = {word for word in words if len(word) > _SHORT_WORD or word.isdigit()} or words
    return bool(wanted) and 2 * len(wanted & split_words(text)) >= len(wanted)
