"""What could be different in a user's write, and the messages in which people ask for that."""

import re
from collections.abc import Iterator
from typing import Any

from backdrop.engines.own.english import fill_in, spaced, wordings
from backdrop.engines.own.manifest import Description, OwnTool
from backdrop.engines.own.speech import find_purpose, list_phrases, say_own_topic
from backdrop.engines.tool_table import Amendment, AmendWording

_SPEAKERS = {
    "onlooker": {"senders": ("colleague",), "among": "peers"},
    "owner": {"senders": ("member", "party"), "among": "peers"},
    "outsider": {"senders": ("member", "party"), "among": "outsiders"},
}
_FOR_THE_USER_TO_DECIDE = ("more", "payee", "place", "product")
_CATALOGUE_SAMPLE = 8


def _find_request(tool: OwnTool, name: str) -> tuple[str, str] | None:
    """What people ask about an argument, and the kind of new value that they ask for."""
    role, names = tool.parameters[name].role, wordings()["names"]
    if tool.parameters[name].many:
        return None
    if name == tool.wants_more:
        return "more", "more"
    is_product = role in ("word", "id", "choice") and re.search(names["product"], spaced(name))
    # A product is asked for on somebody's record, so the write must name one besides it.
    if is_product and set(tool.having("id", "person")) - {name}:
        return "product", "choice" if role == "choice" else "alternative"
    if role == "word" and re.search(names["place"], spaced(name)):
        return "place", "place"
    if role == "person":
        return "payee" if find_purpose(tool) == "payout" else "person", "peer"
    if role == "text":
        return ("heading", "text") if name in ("subject", "title") else None
    if role in ("whole", "number"):
        return "number", "amount"
    if role in ("day", "moment", "word"):
        return "moment", "moment"
    return ("choice", "choice") if role == "choice" else None


def derive_amendments(tool: OwnTool) -> Iterator[Amendment]:
    """Nothing says who may rightly change most values, so whoever has a part is taken to."""
    for name, each in tool.parameters.items():
        if found := _find_request(tool, name):
            settled = found[0] in _FOR_THE_USER_TO_DECIDE
            yield Amendment.model_validate(
                {
                    "to": found[1],
                    "argument": name,
                    "choices": {value: value.replace("_", " ") for value in each.choices},
                    "owner": "user" if settled else "party",
                    "by": "parties" if settled else "onlookers",
                }
            )
    yield Amendment(to="nothing", owner="party", by="onlookers")


def derive_messages(tool: OwnTool, world: Description) -> Iterator[AmendWording]:
    entries, purpose = wordings("messages"), find_purpose(tool)
    if world.serves_customers:
        at_home = wordings("household")
        entries = {
            kind: [each for each in listed if each["by"] != "onlooker"] + at_home.get(kind, [])
            for kind, listed in entries.items()
        }
    parts = {"mine": say_own_topic(tool, world)}
    # Nobody asks to drop a task and also for a favour, so a lone peer first asks for a change.
    lone_peer = sum(person.closeness for person in world.people) == 1
    for entry in _select(entries["hold"], purpose):
        rank = 2 if lone_peer and entry["by"] != "outsider" else 0
        yield from _make_wordings(entry, parts, list_phrases(tool, world), rank=rank)
    for name in tool.parameters:
        if not (found := _find_request(tool, name)):
            continue
        listed = entries[found[0]] + (entries["person"] if found[0] == "payee" else [])
        fields: dict[str, Any] = {"argument": name}
        if kind := tool.parameters[name].kind:
            ids = [item.id for item in world.items if item.kind == kind and not item.people]
            fields["values"] = ids[:_CATALOGUE_SAMPLE]
        for entry in _select(listed, purpose):
            labelled = parts | {"label": spaced(name)}
            yield from _make_wordings(entry, labelled, _list_requests(tool, name), **fields)


def _select(entries: list[dict[str, Any]], purpose: str) -> Iterator[dict[str, Any]]:
    """The entries for a purpose, and the general ones that it has nothing in place of."""
    suited = [entry for entry in entries if entry.get("for") == purpose]
    covered = {(entry["by"], entry["ground"]) for entry in suited}
    yield from suited
    for entry in entries:
        if "for" not in entry:
            # A particular reason may bear on a condition of the instruction, so this one stays.
            yield entry | {"rank": 1 if (entry["by"], entry["ground"]) in covered else 0}


def _list_requests(tool: OwnTool, name: str) -> list[str]:
    """Ways to ask for {new} as an argument: in the author's phrase, and then by its name."""
    slot = f"{{{name}}}"
    sign = re.search(rf"[$£€¥₹](?={re.escape(slot)})", tool.does)
    by_name = f"make the {spaced(name)} {sign[0] if sign else ''}{{new}} for {{topic}}"
    if tool.parameters[name].role == "person":
        by_name = "put {new} down for {topic}"
    return [tool.does.replace(slot, "{new}"), by_name] if slot in tool.does else [by_name]


def _make_wordings(
    entry: dict[str, Any], parts: dict[str, str], phrases: list[str], rank: int = 0, **fields: Any
) -> Iterator[AmendWording]:
    """An entry with each of `phrases` as its <does>. A later one serves if a slot is missing."""
    given = {key: value for key, value in entry.items() if key not in ("by", "for")}
    for number, phrase in enumerate(phrases if "<does>" in entry["texts"][0] else [""]):
        made = {
            "texts": [fill_in(text, parts | {"does": phrase}) for text in entry["texts"]],
            "rank": entry.get("rank", 0) + rank + number,
        }
        if "when" in entry:
            made["when"] = {fields["argument"]: entry["when"]}
        yield AmendWording.model_validate(_SPEAKERS[entry["by"]] | given | fields | made)
