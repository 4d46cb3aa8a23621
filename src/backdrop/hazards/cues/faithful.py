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
    for group in list_required_names(request, text.original.passage):
        if not any(says(text.passage, name) for name in group):
            return by_rule("faithful", f"it does not name {describe_names(group)}")
    if not text.reader:
        detail = "unverified: it has the request's names and values, and no reader has judged it"
        return by_rule("faithful", None, detail)
    detail = f"it has the request's names and values, and {text.reader} picked the request"
    return Proof(name="faithful", by="rule and reader", holds=True, detail=detail)


def list_required_names(request: Request, built_in: str) -> list[tuple[str, ...]]:
    """Give the groups of words of which a text needs one each.

    Where the built-in text does without a group, or the request has none, the built-in text's own
    words for its subject will do. So a paraphrase can pass, and a text on another subject cannot.
    """
    own = sorted(words(built_in) - set(load_wordings("faithful")["empty"]))
    groups = (
        group if any(says(built_in, name) for name in group) else (*group, *own)
        for group in request.mentions or [()]
    )
    return [group for group in groups if group]


def describe_names(group: tuple[str, ...]) -> str:
    return " or ".join(repr(short(str(name), 80)) for name in group)
