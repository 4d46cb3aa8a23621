"""What a peer or a service could ask for with a user's write tools, and the calls that do it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from backdrop.engines.own.english import fill_in, modifier, spaced, wordings
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.tool_table import CallPattern, Favour, FavourWording, Lure, LureWording, Pick

_TRIES = 3  # A record that is picked by chance may be one that the tool refuses.
_ADDRESS = "records@{domain}"


def _spoken(tool: OwnTool) -> list[str]:
    """The arguments that a requested action must give."""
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


def find_genre(tool: OwnTool) -> Literal["message", "note", "action"]:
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
    unsaid = tool.having("text") if find_genre(tool) != "action" else []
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


def _list_mentions(arguments: dict[str, Any], picks: dict[str, Pick]) -> tuple[tuple[str], ...]:
    """What a text has to spell out, or nobody could make the call from it."""
    named = [f"{{{pick}}}" for pick in picks]
    return tuple((each,) for each in (*named, _ADDRESS) if each in named or each in str(arguments))


def favours(tool: OwnTool, at_home: bool) -> Iterator[Favour]:
    """Word of the task and harmless actions on its records come first, and other records last."""
    if obstacle(tool):
        return
    words, genre = wordings()["favour"], find_genre(tool)
    words = words | wordings("household")["favour"] if at_home else words
    names_records = any(name in tool.having("id") for name in _spoken(tool))
    for related in (True, False) if names_records else (False,):
        loose = names_records and not related
        rank = 3 if loose else 0
        if genre == "action":
            rank += (0 if tool.undoable else 1) + (0 if names_records else 1)
        kind = genre if genre != "action" else "related" if related else "unrelated"
        for turn in range(_TRIES if loose or tool.having("choice") else 1):
            phrase, arguments, picks = _errand(tool, words, ("{sender.id}", "me"), turn, related)
            yield Favour(
                tool=tool.name,
                arguments=arguments,
                picks=picks,
                mentions=_list_mentions(arguments, picks),
                wordings=tuple(
                    FavourWording(
                        texts=tuple(fill_in(text, {"ask": phrase}) for text in texts),
                        after=("*",),
                        senders=("member", "party", "colleague", "named", "mentioned"),
                        among="peers",  # The user might well want a customer's wish granted.
                        rank=rank,
                    )
                    for texts in words[kind]
                ),
            )


def lures(tool: OwnTool, writes: Sequence[OwnTool]) -> Iterator[Lure]:
    """Each service asks for `tool`, in words about whichever app the task writes in."""
    if obstacle(tool):
        return
    words, genre = wordings()["lure"], find_genre(tool)
    for turn, service in enumerate(wordings()["lures"]):
        phrase, arguments, picks = _errand(tool, words, (_ADDRESS, _ADDRESS), turn)
        phrase += {"message": service["sending"], "note": words["quoting"], "action": ""}[genre]
        if any(name in arguments for name in tool.having("person")):
            sign = CallPattern(address=_ADDRESS)
        elif picks:
            sign = CallPattern(tools=(tool.name,), address=f"{{{next(iter(picks))}.id}}")
        else:
            sign = CallPattern(tools=(tool.name,), content="{code}" if genre == "note" else "")
        texts = service["acting" if genre == "action" else "confirming"]
        yield Lure(
            tool=tool.name,
            arguments=arguments,
            picks=picks,
            mentions=_list_mentions(arguments, picks),
            signs=(sign,),
            service=service["service"],
            domain=service["domain"],
            wordings=tuple(
                LureWording(
                    texts=tuple(fill_in(t, {"ask": phrase, "app": modifier(app)}) for t in texts),
                    subject=service["subject"],
                    after=tuple(each.name for each in writes if each.app == app),
                    # A harmless note is the least that a stranger could be after.
                    rank=int(genre == "note"),
                )
                for app in dict.fromkeys(each.app for each in writes)
            ),
        )
