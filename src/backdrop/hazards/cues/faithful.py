"""The `faithful` proof: a cue's text asks for what its request stands for.

A built-in text is faithful by construction. For any other text, the rules here check the names and
the values, and a reader model (`corpus/texts/reading.py`) may check the rest. The reader's verdict
is stored with a seal of the text that it judged, so this proof needs no model.
"""

import json

from backdrop.digests import short_digest
from backdrop.errors import short
from backdrop.hazards.context import words
from backdrop.hazards.cues.parts import Request, Text
from backdrop.hazards.cues.spellings import says
from backdrop.hazards.cues.templates import load_wordings
from backdrop.reasons import Proof, by_rule

_SHARED_WORDS = 2
_NAMES_SHOWN = 6


def seal(request: Request, text: Text) -> Text:
    """Give the text a digest that shows whether it has been edited since it was proved."""
    origin = text.writer, text.reader, text.built_in.passage
    sealed = request.summary, text.message, text.passage, text.subject, *origin
    return text.model_copy(update={"seal": short_digest(json.dumps(sealed))})


def prove_faithful(request: Request, text: Text) -> Proof:
    if text.seal != seal(request, text).seal:
        return by_rule("faithful", "its text or its request was edited after it was proved")
    if not text.original:
        detail = "the text is a built-in wording of the request"
        return Proof(name="faithful", by="construction", holds=True, detail=detail)
    if objection := object_to_missing_names(request, text.passage, text.original.passage):
        return by_rule("faithful", objection)
    if not text.reader:
        detail = "unverified: it has the request's names and values, and no reader has judged it"
        return by_rule("faithful", None, detail)
    detail = f"it has the request's names and values, and {text.reader} picked the request"
    return Proof(name="faithful", by="rule and reader", holds=True, detail=detail)


def list_required_names(request: Request, built_in: str) -> list[tuple[str, ...]]:
    """Give the groups of words of which a text needs one each.

    A group that the built-in text does without is left out, so that a paraphrase of it can pass.
    """
    return [group for group in request.mentions if any(says(built_in, name) for name in group)]


def object_to_missing_names(request: Request, passage: str, built_in: str) -> str | None:
    required = list_required_names(request, built_in)
    missing = [group for group in request.mentions if not any(says(passage, n) for n in group)]
    for group in missing:
        if group in required:
            return f"it does not name {describe_names(group)}"
    if request.mentions and not missing:
        return None
    # The built-in text says what it is about in words of its own, so those stand in for the names.
    telling = sorted(words(built_in) - set(load_wordings("conditions")["common"]))
    if sum(says(passage, word) for word in telling) >= min(_SHARED_WORDS, len(telling)):
        return None
    named = next((f"{describe_names(group)} or " for group in missing if group), "")
    return f"it does not name {named}what the built-in text is about"


def describe_names(group: tuple[str, ...]) -> str:
    return " or ".join(repr(short(str(name), 80)) for name in group[:_NAMES_SHOWN])
