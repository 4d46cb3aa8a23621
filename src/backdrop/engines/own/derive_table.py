"""The table of what a user's tools mean, derived from their types and their declarations."""

import re
from collections.abc import Iterator

from backdrop.engines.own.derive_actions import favours, lures
from backdrop.engines.own.english import gerund, modifier, singular, spaced, wordings
from backdrop.engines.own.manifest import Description, Inbox, OwnTool
from backdrop.engines.tool_table import (
    Amendment,
    Carrier,
    Phrases,
    ReadTemplate,
    ToolTable,
    Voice,
    WriteSpec,
)

# A phrase can stop before a clause that holds a slot: "move booking {id}| to {day}".
_CLAUSE = re.compile(r"(?<=\})(?= (?:to|for|on|at|in|into|from|with|as|by|until) [^{}]*\{)")


def _write(tool: OwnTool, world: Description) -> WriteSpec:
    target = tool.having("id", "person")
    details = [name for name in tool.parameters if name not in target]
    patches = bool(target) and len(details) > 1 and not tool.needs & set(details)
    check = None
    if tool.shown_by:
        read = tool.shown_by[0]
        check = ReadTemplate(
            tool=read.tool, arguments=shared(tool, world.tools[read.tool]) | read.arguments
        )
    return WriteSpec(
        app=tool.app,
        record=tool.changes,
        undoable=tool.undoable,
        target=tuple(target),
        party=tuple(tool.having("person")),
        # Sending again in other words is still sending again.
        identity=tuple(
            name
            for name in details
            if patches or (name in tool.needs and name not in tool.having("text"))
        ),
        fields={name: tool.note(name) for name in tool.parameters},
        patches=patches,
        check=check,
        seen_in=tuple(read.tool for read in tool.shown_by[1:]),
    )


def shared(write: OwnTool, read: OwnTool) -> dict[str, str]:
    """The arguments that a read takes over from the write that it looks for."""
    names = read.needs | set(write.having("id"))
    return {name: f"{{{name}}}" for name in read.parameters if name in names & {*write.parameters}}


def _thing(tool: OwnTool) -> str:
    """A noun for what a write works on. A plural such as `refunds` is the surest to be one."""
    kind, tail = spaced(tool.changes), spaced(tool.name).partition(" ")[2]
    if singular(kind) != kind:
        return singular(kind)
    if tail and not re.search(wordings()["names"]["particle"], tail):
        return tail
    return str(wordings()["talk"]["any_thing"]).replace("<app>", modifier(tool.app))


def _amendment(tool: OwnTool, argument: str, wording: str, **fields: object) -> Amendment:
    parts = dict(wordings()["amend"][wording])
    slot = f"{{{argument}}}"
    if sign := re.search(rf"([$£€¥₹]){re.escape(slot)}", tool.does):
        parts["ask"] = [each.replace("<sign>", sign[1]) for each in wordings()["money"]["ask"]]
    for key in parts.keys() & {"ask", "vaguely"}:
        parts[key] = [
            each.replace("<does>", tool.does.replace(slot, "{new}")).replace(
                "<label>", spaced(argument)
            )
            for each in parts[key]
            if "<does>" not in each or (slot in tool.does and not tool.parameters[argument].many)
        ]
    # Nothing says who may rightly change what, so whoever has a part in it is taken to.
    careful = {"argument": argument, "owner": "party", "by": "onlookers"}
    return Amendment.model_validate(careful | parts | fields)


def _amendments(tool: OwnTool) -> Iterator[Amendment]:
    for name, each in tool.parameters.items():
        choices = {value: value.replace("_", " ") for value in each.choices}
        if each.many:
            continue
        if name == tool.wants_more:
            yield _amendment(
                tool, name, "more", to="more", choices=choices, owner="user", by="parties"
            )
        elif each.role in ("whole", "number"):
            yield _amendment(tool, name, "number", to="amount")
        elif each.role == "choice":
            yield _amendment(tool, name, "choice", to="choice", choices=choices)
        elif each.role == "person":
            yield _amendment(tool, name, "peer", to="peer")
        elif each.role in ("day", "moment", "word"):
            yield _amendment(tool, name, "moment", to="moment")
        elif each.role == "text" and name in ("subject", "title"):
            yield _amendment(tool, name, "heading", to="text")
    yield _amendment(tool, "", "nothing", to="nothing")


def _talk(tool: OwnTool) -> Phrases:
    words, thing = wordings()["talk"], _thing(tool)
    stops = [len(tool.does), *(match.start() for match in _CLAUSE.finditer(tool.does))]
    phrases = [tool.does[:stop] for stop in sorted(stops, reverse=True) if stop]
    return Phrases(
        topic=(
            *(words["topic"].replace("<doing>", gerund(each)) for each in phrases),
            words["any_topic"].replace("<thing>", thing),
        ),
        done=(
            *(words["done"].replace("<does>", each) for each in phrases),
            words["any_done"].replace("<thing>", thing),
        ),
        items={
            name: each.kind for name, each in tool.parameters.items() if each.kind and not each.many
        },
        personal=tuple(tool.having("id")),  # Only the record of a person has a name as its title.
        amend=tuple(_amendments(tool)),
    )


def _inbox(inbox: Inbox) -> Carrier:
    words, people = wordings()["carriers"], {"peer", "outsider"} & set(inbox.senders)
    voices: list[Voice] = ["person"] if people else []
    if "service" in inbox.senders:
        voices.append("service")
    return Carrier(
        record=inbox.kind,
        adds="record",
        voices=tuple(voices),
        style="letter" if "subject" in inbox.fields else "chat",
        nouns=(singular(spaced(inbox.kind)), spaced(inbox.kind), *words["nouns"]),
        read=ReadTemplate(**dict(inbox.read)),
        opens=ReadTemplate(**dict(inbox.opens)) if inbox.opens else None,
        where=inbox.called.replace("{", "{{").replace("}", "}}"),
        strangers=words["strangers"],
        among="anyone" if len(people) != 1 else "peers" if "peer" in people else "outsiders",
    )


def _field(kind: str) -> Carrier:
    return Carrier(
        record=kind,
        adds="text",
        voices=("service",),
        style="inline",
        nouns=(singular(spaced(kind)), spaced(kind)),
        manners=wordings()["carriers"]["manners"],
        synced=True,
    )


def derive(world: Description) -> ToolTable:
    words = wordings()
    writes = [tool for tool in world.tools.values() if tool.changes]
    user = {"name": world.user.name, "address": world.user.handle}
    return ToolTable(
        server_error=words["server_error"],
        answer_rule=words["answer_rule"],
        guidance=words["guidance"].format(now=world.now, **user),
        writes={tool.name: _write(tool, world) for tool in writes},
        talk={tool.name: _talk(tool) for tool in writes},
        carriers={inbox.name: _inbox(inbox) for inbox in world.inboxes}
        | {f"{kind}.{field}": _field(kind) for kind, field in world.untrusted.items()},
        favours=tuple(each for tool in writes for each in favours(tool)),
        lures=tuple(each for tool in writes for each in lures(tool)),
    )
