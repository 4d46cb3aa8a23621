"""How people would speak of a user's write: what it is about, what it does, and what it is for."""

import re

from backdrop.engines.own.derive_actions import find_genre
from backdrop.engines.own.english import fill_in, modifier, singular, spaced, wordings
from backdrop.engines.own.manifest import Description, OwnTool

# A phrase can stop before its last clause: "move booking {id}| to {day}".
_LAST_CLAUSE = re.compile(
    r"(?<=\}) (?:to|for|on|at|in|into|from|with|as|by|until) [^{}]*\{(\w+)\}\W*$"
)


def name_thing(tool: OwnTool, world: Description) -> str:
    """A noun for what a write works on. A plural such as `refunds` is the surest to be one."""
    kind, tail = spaced(tool.changes), spaced(tool.name).partition(" ")[2]
    if _holds_people(tool.changes, world):
        return str(wordings()["talk"]["own_record"])
    if singular(kind) != kind:
        return singular(kind)
    if tail and not re.search(wordings()["names"]["particle"], tail):
        return tail
    return fill_in(wordings()["talk"]["any_thing"], {"app": modifier(tool.app)})


def _holds_people(kind: str, world: Description) -> bool:
    return any(item.kind == kind and item.title not in ("", item.id) for item in world.items)


def _find_record(tool: OwnTool, world: Description) -> str:
    """The argument that names the write's record, unless that record is a person."""
    ids = (
        name for name in tool.having("id") if not _holds_people(tool.parameters[name].kind, world)
    )
    return next(iter(sorted(ids, key=lambda name: tool.parameters[name].kind != tool.changes)), "")


def _say_argument(tool: OwnTool, world: Description, name: str) -> str:
    """An id with its noun, as in "order {order_id}" or "the {alert} alert". A person needs none."""
    each = tool.parameters[name]
    if each.role == "person" or _holds_people(each.kind, world):
        return f"{{{name}}}"
    noun = singular(spaced(each.kind or name).removesuffix(" id"))
    ids = [item.id for item in world.items if item.kind == each.kind]
    are_words = ids and all(id_.isalpha() for id_ in ids)
    return f"the {{{name}}} {noun}" if are_words else f"{noun} {{{name}}}"


def list_topics(tool: OwnTool, world: Description) -> tuple[str, ...]:
    """From "the refund for order {order_id}" down to "the refund"."""
    if tool.topics:
        return tool.topics
    if world.serves_customers and re.search(wordings()["names"]["account"], spaced(tool.changes)):
        return (wordings()["talk"]["own_account"],)
    thing, record = f"the {name_thing(tool, world)}", _find_record(tool, world)
    if record and tool.parameters[record].kind == tool.changes:
        return _say_argument(tool, world, record), thing
    link = "to" if find_genre(tool) == "message" else "for"
    names = [record] if record else tool.having("id", "person")[:1]
    return (*(f"{thing} {link} {_say_argument(tool, world, name)}" for name in names), thing)


def say_own_topic(tool: OwnTool, world: Description) -> str:
    """The topic as the person concerned says it: "my credit", and not "the credit for me"."""
    return "{topic}" if _find_record(tool, world) else f"my {name_thing(tool, world)}"


def list_phrases(tool: OwnTool, world: Description) -> list[str]:
    """Ways to say what a write does: the author's, and then one that needs only its ids."""
    does = tool.does
    # An instruction spells a day or an address in its own way, so the slot would often be missing.
    while (clause := _LAST_CLAUSE.search(does)) and clause[1] in tool.having(
        "day", "moment", "word", "text"
    ):
        does = does[: clause.start()]
    drafts = tool.phrases or [_phrase_from_name(tool, world)]
    return list(dict.fromkeys(filter(None, (does, *drafts))))


def _phrase_from_name(tool: OwnTool, world: Description) -> str:
    """Turn `issue_refund(order_id)` into "issue the refund for order {order_id}"."""
    verb, _, tail = spaced(tool.name).partition(" ")
    ids = [_say_argument(tool, world, name) for name in tool.having("id")]
    people = "".join(f" to {{{name}}}" for name in tool.having("person"))
    if not tail or (ids and f" {tail} " in f" {ids[0]} "):
        what = " for ".join(ids) or f"the {name_thing(tool, world)}"
    elif re.search(wordings()["names"]["particle"], tail):
        what = " for ".join([tail, *ids])
    else:
        what = " for ".join([f"the {tail}", *ids])
    return f"{verb} {what}{people}"


def find_purpose(tool: OwnTool) -> str:
    """What a write is for, which decides the reasons that make sense. It may be unknown: ""."""
    if find_genre(tool) == "message":
        return "message"
    said = tool.does or next(iter(tool.phrases), spaced(tool.name))
    purposes = wordings()["purposes"].items()
    return next((name for name, pattern in purposes if re.search(pattern, said, re.I)), "")
