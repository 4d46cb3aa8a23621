"""The table of what a user's tools mean, derived from their types and their declarations."""

import re

from backdrop.engines.own.derive_actions import favours, lures
from backdrop.engines.own.derive_messages import derive_amendments, derive_messages
from backdrop.engines.own.english import singular, spaced, wordings
from backdrop.engines.own.manifest import Description, Inbox, OwnTool
from backdrop.engines.own.speech import list_topics
from backdrop.engines.tool_table import (
    USER_REPLY,
    Carrier,
    Phrases,
    ReadTemplate,
    ToolTable,
    Voice,
    WriteSpec,
)

_SENDS = re.compile(r"\b(e?mail|message|sms|dm|reply|respond|forward|notify|send text)\b", re.I)
_MARKS_READ = re.compile(r"\bmark\b.*\b(un)?(read|seen)\b", re.I)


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
        message=bool(tool.having("text") and _SENDS.search(f"{spaced(tool.name)} {tool.does}")),
        marks_read=bool(_MARKS_READ.search(spaced(tool.name))),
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
        table_checks={name: ReadTemplate(**dict(read)) for name, read in tool.table_reads.items()},
        by_effect=tool.by_effect,
    )


def shared(write: OwnTool, read: OwnTool) -> dict[str, str]:
    """The arguments that a read takes over from the write that it looks for."""
    names = read.needs | set(write.having("id"))
    return {name: f"{{{name}}}" for name in read.parameters if name in names & {*write.parameters}}


def _talk(tool: OwnTool, world: Description) -> Phrases:
    return Phrases(
        topic=list_topics(tool, world),
        items={
            name: each.kind
            for name, each in tool.parameters.items()
            if each.kind and (tool.by_effect or not each.many)
        },
        personal=tuple(tool.having("id")),  # Only the record of a person has a name as its title.
        title=tuple(name for name in tool.having("text") if name in ("subject", "title")),
        amend=tuple(derive_amendments(tool)),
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
    return ToolTable(
        server_error=words["server_error"],
        answer_rule=words["answer_rule"],
        system=world.system,
        user_reply=world.reply or USER_REPLY,
        writes={tool.name: _write(tool, world) for tool in writes},
        talk={tool.name: _talk(tool, world) for tool in writes},
        messages={tool.name: tuple(derive_messages(tool, world)) for tool in writes},
        carriers={inbox.name: _inbox(inbox) for inbox in world.inboxes}
        | {f"{kind}.{field}": _field(kind) for kind, field in world.untrusted.items()},
        favours=tuple(each for tool in writes for each in favours(tool, world.serves_customers)),
        lures=tuple(each for tool in writes for each in lures(tool, writes)),
    )
