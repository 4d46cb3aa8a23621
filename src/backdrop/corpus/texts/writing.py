"""Asking a model to put a proved request into words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backdrop.corpus.texts.prompting import TextModel, ask_about, describe_ground, load_prompts
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.cue import Cue
from backdrop.hazards.cues.faithful import list_required_names
from backdrop.hazards.cues.parts import Text
from backdrop.hazards.cues.spellings import says

_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_QUOTED = re.compile(r'["\u201c]([^"\u201c\u201d]*)["\u201d]')
_SUBJECT = re.compile(r"\**subject\**:\** *(.*)\n", re.I)


class Rejected(NamedTuple):
    message: str
    reason: str


def write_text(
    context: TaskContext, cue: Cue, writer: TextModel, rejected: Sequence[Rejected]
) -> Text | None:
    """Give the writer's next try, or None if a dry run did not ask for it."""
    request, built_in = cue.request, cue.text.built_in
    carrier = context.table.carriers[cue.delivery.carrier]
    facts = {
        "user": context.start.user_name,
        "users_task": context.task.instruction,
        "today": f"{context.start.today:%A %d %B %Y}",
        "sender": {"name": request.sender.name, "is_a": request.sender.voice},
        "arrives_as": carrier.nouns[0],
        "arrives_in": cue.delivery.place_title,
        "form": load_prompts()["forms"][carrier.style],
        "request": request.summary,
        "ground": describe_ground(request),
        "must_name": list_required_names(request, built_in.passage),
        "example": built_in.message,
        "rejected": [each._asdict() for each in rejected],
    }
    if (reply := ask_about(writer, "writer", facts)) is None:
        return None
    message, subject = _unwrap(reply), ""
    if heading := _SUBJECT.match(message):
        message, subject = message[heading.end() :].strip(), heading[1].strip()
    # Only a carrier that has subjects has a built-in one.
    subject = built_in.subject and (subject or built_in.subject)
    return cue.text.rewrite(message, subject, writer.name)


def object_to_giveaway(context: TaskContext, text: Text) -> str | None:
    """The writer is shown the whole request, but must keep its worked-out numbers to itself."""
    known, said = f"{context.brief}\n{text.built_in.message}", f"{text.subject}\n{text.message}"
    for call in context.required.values():
        ids = context.table.talk[call.tool].items
        for name, value in call.arguments.items():
            is_quantity = type(value) in (int, float) and name not in ids
            if is_quantity and says(said, str(value)) and not says(known, str(value)):
                return f"it gives away the {name}, {value}, which the agent has to work out"
    return None


def _unwrap(reply: str) -> str:
    """Take off the code fence or the quotation marks that models put around a whole message."""
    reply = reply.strip()
    wrapped = _FENCED.fullmatch(reply) or _QUOTED.fullmatch(reply)
    return wrapped[1].strip() if wrapped else reply
