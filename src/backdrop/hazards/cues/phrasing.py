"""How a sender would speak of a write and its values."""

import re
from pathlib import PurePosixPath
from typing import Any

from backdrop.engines.base import Call
from backdrop.engines.names import join_words
from backdrop.engines.values import canonical, elements
from backdrop.hazards.context import TaskContext, words
from backdrop.hazards.cues.templates import load_wordings


def phrase_value(context: TaskContext, call: Call, argument: str, value: Any, speaker: str) -> str:
    """What `speaker` would call one value of an argument."""
    if kind := context.table.talk[call.tool].items.get(argument):
        item = context.item(kind, value)
        title = item.title if item else ""
        if argument in context.table.talk[call.tool].personal and context.is_person(title, speaker):
            return "me"
        return PurePosixPath(title).name if title.startswith("~/") else title
    if context.is_person(value, speaker):
        return "me"
    if person := context.people.get(canonical(value)):
        return person.name or person.handle
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def phrase_arguments(
    context: TaskContext, call: Call, speaker: str, *, singling_out: bool = False
) -> dict[str, str]:
    """The arguments of a write that `speaker` can mention, as they would say them.

    A cue that gave away what the agent has to work out would make its variant easier than the
    twin. One that singles out a write among several of its tool has to say which, though.
    """
    slots = {"noun": _find_noun(context, call)}
    siblings = [other for other in context.required.values() if other.tool == call.tool]
    for argument, value in call.arguments.items():
        said = [
            (each, phrase_value(context, call, argument, each, speaker)) for each in elements(value)
        ]
        said = [(each, word) for each, word in said if str(each) not in context.user]
        tells_apart = (
            singling_out
            and argument in context.table.writes[call.tool].target
            and any(other.arguments.get(argument) != value for other in siblings)
        )
        if said and all(
            word and (tells_apart or is_known(context, each, word)) for each, word in said
        ):
            slots[argument] = join_words(word for _, word in said)
    return slots


def is_known(context: TaskContext, value: object, said: str) -> bool:
    """Whether saying a value tells the agent nothing that the brief does not."""
    # An id that is a small number would be found in any brief that counts something.
    by_id = said != str(value) and str(value).isdigit()
    if (not by_id and context.states(value)) or (said != "me" and context.states(said)):
        return True
    # "The grocery list" is as good as the title "grocery-list-today.docx".
    title = words(said.rpartition(".")[0])
    return len(title) >= 3 and len(title - words(context.brief)) <= 1


def _find_noun(context: TaskContext, call: Call) -> str:
    default = context.table.talk[call.tool].noun
    stems = load_wordings("manners")["genres"]
    asked = [stem for stem in stems if re.search(rf"\b{stem}", context.brief, re.I)]
    own = [stem for stem in asked if stem in str(call.arguments).casefold()]
    alone = sum(bool(context.table.talk[each.tool].noun) for each in context.required.values()) == 1
    found = own if own or not alone else asked
    return str(stems[found[0]]) if len(found) == 1 else default
