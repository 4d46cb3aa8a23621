"""Which writes a wording fits, and who has the stake that it speaks from."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from backdrop.engines.base import Call, Contact
from backdrop.engines.names import first_name
from backdrop.engines.tool_table import PersonalWording, Role, Wording
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.parts import Sender

_PEOPLE_PER_ROLE = 3
_WRITES_PER_TOOL = 6  # Long tasks repeat themselves, so a sample of their writes is enough.
_CLOSENESS = {"household": 3, "family": 2, "friend": 1}


def fits(context: TaskContext, wording: Wording, call: Call) -> bool:
    count = "several" if len(context.alike(call)) > 1 else "one"
    return (
        wording.count in ("any", count)
        and wording.setting in ("any", "work" if context.at_work else "home")
        and all(
            re.search(pattern, _spell_argument(context, call, name), re.I)
            for name, pattern in wording.when.items()
        )
    )


def _spell_argument(context: TaskContext, call: Call, name: str) -> str:
    """An argument's value, or the title of the item that it names by id."""
    value = call.arguments.get(name, "")
    item = context.item(context.table.talk[call.tool].items.get(name, ""), value)
    return item.title if item else str(value)


def sample_writes(context: TaskContext) -> dict[int, Call]:
    """Some of the required writes of each tool, by step, in the seed's order."""
    sample: dict[int, Call] = {}
    for step, call in context.random.shuffle(context.required.items(), "step"):
        if sum(each.tool == call.tool for each in sample.values()) < _WRITES_PER_TOOL:
            sample[step] = call
    return sample


def find_writes(context: TaskContext, wording: Wording, patterns: Sequence[str]) -> list[Call]:
    """The writes that a wording fits, of those whose tool or kind of record matches a pattern."""
    return [
        call
        for call in sample_writes(context).values()
        for names in [(call.tool, context.table.writes[call.tool].record)]
        if any(fnmatchcase(name, pattern) for name in names for pattern in patterns)
        and fits(context, wording, call)
    ]


def find_senders(context: TaskContext, wording: PersonalWording, call: Call) -> list[Sender]:
    """Those who could send a wording about `call`, in the order of the wording's roles."""
    found: dict[str, Sender] = {}
    for role in wording.senders:
        people = [
            person
            for person in _find_people(context, role, call)
            if person.handle not in context.user
            and wording.among in ("anyone", "peers" if _is_peer(person) else "outsiders")
        ]
        for person in people[:_PEOPLE_PER_ROLE]:
            name = first_name(person.name)
            found[person.handle] = Sender(voice="person", handle=person.handle, name=name)
    return list(found.values())


def _is_peer(person: Contact) -> bool:
    return (person.closeness > 0 or person.colleague) and not person.senior


def _find_people(context: TaskContext, role: Role, call: Call) -> list[Contact]:
    parties = context.parties(call)
    if role == "party":
        return parties
    # `others` has those first who suit the task's setting and have written to the user before.
    others = [person for person in context.others if person not in parties]
    if role == "member":
        members = context.people_on(context.targets(call))
        return [person for person in others if person in members]
    text = " ".join(map(str, context.values(call)))
    mentioned = [person for person in others if context.states(person.handle, text)]
    if role == "mentioned":
        return mentioned
    addressed = {person for other in context.required.values() for person in context.parties(other)}
    named = [person for person in others if person in addressed or context.states(person.handle)]
    if role == "named":
        return [person for person in named if person not in mentioned]
    # Somebody whom the task involves would not speak of it as an onlooker does.
    onlookers = [p for p in others if p not in named and p not in mentioned and not p.senior]
    if role == "colleague":
        return [person for person in onlookers if person.colleague]
    return [p for p in onlookers if p.closeness == _CLOSENESS[role] and not p.colleague]
