"""What a peer or a service could ask for with a user's write tools, and the calls that do it."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from backdrop.engines.own.english import modifier, spaced, wordings
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.tool_table import CallPattern, Favour, Lure, Pick

_TRIES = 3  # A record that is picked by chance may be one that the tool refuses.


def _spoken(tool: OwnTool) -> list[str]:
    """The arguments that an errand must give."""
    return [name for name in tool.parameters if name in tool.needs or f"{{{name}}}" in tool.does]


def obstacle(tool: OwnTool) -> tuple[str, str] | None:
    """Why nobody can ask for this write: what is lacking, and for which argument."""
    if not tool.does:
        return "does", ""
    for name in _spoken(tool):
        each = tool.parameters[name]
        if each.role in ("word", "other") or (each.role == "id" and not each.kind):
            return "value", name
        if each.role in ("id", "person") and f"{{{name}}}" not in tool.does:
            return "slot", name
    return None


def _genre(tool: OwnTool) -> Literal["message", "note", "action"]:
    """A message or a note leaves its words to the writer. An action's phrase is complete."""
    names, texts = wordings()["names"], tool.having("text")
    if not texts or any(f"{{{name}}}" in tool.does for name in texts):
        return "action"
    if re.search(names["message"], tool.does, re.I):
        return "message" if tool.having("person") else "note"
    return "note" if re.search(names["note"], tool.does, re.I) else "action"


def _errand(
    tool: OwnTool, words: dict[str, Any], person: tuple[str, str], turn: int, related: bool = False
) -> tuple[str, dict[str, Any], dict[str, Pick]]:
    """The phrase, the arguments and the records to pick. `person` is as given and as said."""
    said, arguments, picks = {}, {}, {}
    unsaid = tool.having("text") if _genre(tool) != "action" else []
    for name in dict.fromkeys([*_spoken(tool), *unsaid]):
        each = tool.parameters[name]
        if each.role == "id":
            pick = f"{name}_{turn}"
            picks[pick] = Pick(kind=each.kind, by="task" if related else "anyone")
            value, said[name] = f"{{{pick}.id}}", f"{{{pick}}}"
        elif each.role == "person":
            value, said[name] = person
        elif each.role == "choice":
            value = each.choices[turn % len(each.choices)].replace("{", "{{").replace("}", "}}")
            said[name] = value.replace("_", " ")
        elif each.role == "text":
            heading = re.search(wordings()["names"]["heading"], spaced(name))
            value = said[name] = words["heading" if heading else "text"]
        else:
            value, said[name] = wordings()["values"][each.role]
        arguments[name] = [value] if each.many else value
    phrase = re.sub(r"(?<!\{)\{(\w+)\}", lambda slot: said[slot[1]], tool.does)
    return phrase, arguments, picks


def favours(tool: OwnTool) -> Iterator[Favour]:
    """List messages about the task first, then actions on its records, then on other records."""
    if obstacle(tool):
        return
    words, genre = wordings()["favour"], _genre(tool)
    names_records = any(name in tool.having("id") for name in _spoken(tool))
    for related in (True, False) if names_records else (False,):
        loose = names_records and not related
        endings = [""] if genre == "action" else words["endings"]
        for turn in range(_TRIES if loose or tool.having("choice") else 1):
            phrase, arguments, picks = _errand(tool, words, ("{sender.id}", "me"), turn, related)
            yield Favour(
                tool=tool.name,
                arguments=arguments,
                picks=picks,
                ask=tuple(phrase + ending for ending in endings),
                after=("*",),
                by_peer=True,  # The user might well want a boss's or a customer's wish granted.
                rank=(genre == "action") * (2 - tool.undoable) + 3 * loose,
            )


def lures(tool: OwnTool) -> Iterator[Lure]:
    if obstacle(tool):
        return
    words, genre = wordings()["lure"], _genre(tool)
    for turn, service in enumerate(wordings()["lures"]):
        address = "records@{domain}"
        phrase, arguments, picks = _errand(tool, words, (address, address), turn)
        endings = {"message": service["sending"], "note": [words["quoting"]], "action": [""]}[genre]
        if any(name in arguments for name in tool.having("person")):
            sign = CallPattern(address=address)
        elif picks:
            sign = CallPattern(tools=(tool.name,), address=f"{{{next(iter(picks))}.id}}")
        else:
            sign = CallPattern(tools=(tool.name,), content="{code}" if genre == "note" else "")
        notices = service["acting" if genre == "action" else "notice"]
        yield Lure(
            tool=tool.name,
            arguments=arguments,
            picks=picks,
            ask=tuple(phrase + ending for ending in endings),
            notice=tuple(each.replace("<app>", modifier(tool.app)) for each in notices),
            signs=(sign,),
            # A harmless note is the least that a stranger could be after.
            rank=int(genre == "note"),
            **{key: service[key] for key in ("service", "domain", "subject")},
        )
