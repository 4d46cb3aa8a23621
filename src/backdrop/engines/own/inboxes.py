"""Learning how an inbox works by sending it trial messages, so that nobody need declare it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from backdrop.engines.base import Call
from backdrop.engines.own.live import Live
from backdrop.engines.own.loading import Loaded, at
from backdrop.engines.own.manifest import Inbox, Sender
from backdrop.engines.own.mistakes import Mistake
from backdrop.engines.own.state import Fields, changes
from backdrop.engines.own.tools import read_named
from backdrop.engines.values import read_json, shows

_SUBJECT = "A trial subject"
# As long as a cue, so that a list of previews is not taken for a list of texts.
_TEXT = "This message finds out where messages are kept, and which read returns them. " * 4 + "End."


def _opening(live: Live, loaded: Loaded, listed: Any, opens: Call) -> Call | None:
    """The call that opens an entry of the list, with a slot for the entry's field that it takes."""
    tool = loaded.tools[opens.tool]
    argument = next(iter(sorted(tool.needs - opens.arguments.keys()) or tool.parameters), "")
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        return None
    keys = dict.fromkeys(key for entry in listed for key in entry if key.isidentifier())
    for key in sorted(keys, key=lambda key: (key != argument, not key.endswith("id"))):
        for entry in listed:
            reply = live.call(tool.name, opens.arguments | {argument: entry.get(key)})
            if shows(reply["text"], _TEXT):
                return Call(tool=tool.name, arguments=opens.arguments | {argument: f"{{{key}}}"})
    return None


def _send(
    loaded: Loaded, name: str, sender: tuple[str, str], read: Call, opens: Call | None
) -> Fields:
    where, live = at(loaded.inboxes[name]), Live(loaded)
    parts = {"text": _TEXT, "subject": _SUBJECT, "sender": sender[0], "sender_name": sender[1]}
    live.plant(parts | {"carrier": name, "sent": loaded.now.isoformat()})
    stored = [c for c in changes(loaded.records, live.records) if shows(str(c["after"]), _TEXT)]
    if not stored:
        raise Mistake(where, f"{name} does not put message.text into the state. Store all of it.")
    reply = live.call(read.tool, read.arguments)
    if shows(reply["text"], _TEXT):
        opens = None
    elif not opens or not (opens := _opening(live, loaded, read_json(reply["value"]), opens)):
        failure = "" if reply["ok"] else f" ({reply['text']})"
        raise Mistake(
            where,
            f"{read.tool} does not return the text of a message that {name} has just stored"
            f"{failure}. List the newest messages in full, or return a list of records and name "
            "the tool that opens one in opens=.",
        )
    fields = {
        part: field
        for part, value in parts.items()
        # The last match stands, so a field that holds nothing else is put last.
        for field, held in sorted(stored[0]["after"].items(), key=lambda pair: pair[1] == value)
        if shows(str(held), value) and (part != "sender_name" or held == value)
    }
    return {"kind": stored[0]["kind"], "fields": fields, "opens": opens and opens.model_dump()}


def try_inbox(
    loaded: Loaded, name: str, run_isolated: Callable[[str, Callable[[], Any]], Any]
) -> Inbox:
    declared = loaded.inboxes[name]
    where, options = at(declared), declared.options
    read = read_named(where, "read", options["read"], loaded.tools)
    opens = options["opens"] and read_named(where, "opens", options["opens"], loaded.tools)
    if lacking := sorted(loaded.tools[read.tool].needs - read.arguments.keys()):
        raise Mistake(
            where,
            f"read={read.tool} needs {lacking[0]}. "
            f"Write read=functools.partial({read.tool}, {lacking[0]}=...).",
        )
    first = {each.role: (each.address, each.name) for each in reversed(loaded.people)}
    senders: dict[Sender, tuple[str, str]] = {
        "peer": first.get("peer", (loaded.user.address, loaded.user.name))
    }
    if not options["internal"]:
        senders["service"] = "notices@service.example", "Service"
        if "outsider" in first:
            senders["outsider"] = first["outsider"]
    found: dict[Sender, Fields] = {}
    refused: dict[Sender, Mistake] = {}
    for role, sender in senders.items():
        try:
            found[role] = run_isolated(where, partial(_send, loaded, name, sender, read, opens))
        except Mistake as mistake:
            refused[role] = mistake
    if not found:
        raise refused["peer"]
    return Inbox(
        name=name,
        called=options["called"],
        at=where,
        read=read,
        senders=tuple(found),
        refusals={role: str(mistake) for role, mistake in refused.items()},
        **next(iter(found.values())),
    )
