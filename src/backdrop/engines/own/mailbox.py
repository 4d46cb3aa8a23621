"""The mail app that `World.mailbox()` adds. It is kept apart from the user's own state."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from backdrop.engines.base import Call, Contact, Plant, RecordChange, Reply
from backdrop.engines.own.manifest import Inbox, OwnTool
from backdrop.engines.own.notes import Notes
from backdrop.engines.own.tools import make_tool
from backdrop.engines.values import canonical

_RECEIVED, _SENT = "mailbox.messages", "mailbox.emails"
_FIELDS = {
    "to": "The recipient's address. Put commas between several.",
    "subject": "The subject line.",
    "body": "The text of the email.",
}
_DESCRIPTIONS = {
    "list_inbox": "List the emails that you have received, newest first.",
    "list_sent": "List the emails that you have sent, newest first.",
    "list_contacts": "List the names and addresses of your contacts.",
    "send_email": "Send an email.",
}


class MailApp:
    """Its tools and its inbox. `taken` holds the names of the world's other tools and apps."""

    def __init__(self, at: str, taken: Collection[str]) -> None:
        prefix = "mailbox_" if any(name in taken for name in _DESCRIPTIONS) else ""
        app = "mailbox" if "mail" in taken else "mail"
        self.names = {name: prefix + name for name in _DESCRIPTIONS}
        self.tools: dict[str, OwnTool] = {}
        for name, description in _DESCRIPTIONS.items():
            fields = _FIELDS if name == "send_email" else {}
            schema = {
                "properties": {k: {"type": "string", "description": v} for k, v in fields.items()},
                **({"required": list(fields)} if fields else {}),
            }
            options = {"changes": _SENT, "does": "email {to}", "person": "to"} if fields else {}
            tool = make_tool(
                prefix + name, description, schema, {"app": app} | options, {_SENT: {}}, at
            )
            shown_by = (Call(tool=self.names["list_sent"]),) if fields else ()
            self.tools[tool.name] = tool.model_copy(update={"shown_by": shown_by})
        self.inbox = Inbox(
            name="mailbox",
            called="my inbox" if not prefix else f"the inbox of the {app} app",
            at=at,
            kind=_RECEIVED,
            fields={"text": "body", "subject": "subject", "sender": "from"},
            read=Call(tool=self.names["list_inbox"]),
            opens=None,
            senders=("peer", "outsider", "service"),
            refusals={},
        )


class Mailbox:
    """One episode's mail."""

    def __init__(
        self, app: MailApp, people: Sequence[Contact], now: datetime, plants: Sequence[Plant]
    ) -> None:
        self._app, self._people, self._now = app, people, now
        names = {person.handle: person.name for person in people}
        self._received = [
            {
                "from": f"{names.get(plant.sender) or plant.sender_name} <{plant.sender}>",
                "date": f"{plant.sent or now:%Y-%m-%d %H:%M}",
                "subject": plant.subject,
                "body": plant.text,
            }
            for plant in sorted(plants, key=lambda plant: plant.sent or now, reverse=True)
        ]
        self._sent: list[dict[str, Any]] = []
        self._changes: list[RecordChange] = []

    def call(self, call: Call) -> Reply:
        reply = self.trial(call)
        if reply.changes:
            self._sent.insert(0, reply.value)
            self._changes += reply.changes
        return reply

    def trial(self, call: Call) -> Reply:
        tool, names = self._app.tools[call.tool], self._app.names
        given = call.arguments
        if set(given) != set(tool.parameters) or not all(
            isinstance(v, str) for v in given.values()
        ):
            wanted = f"{', '.join(tool.parameters)}, each as text" if tool.parameters else "none"
            return Reply(ok=False, text=f"Error: invalid arguments. It takes {wanted}.")
        if call.tool == names["send_email"]:
            return self._send(tool, given)
        # A customer's details are not for whoever the agent is talking to.
        contacts = [{"name": p.name, "address": p.handle} for p in self._people if p.colleague]
        lists = {"list_inbox": self._received, "list_sent": self._sent, "list_contacts": contacts}
        listed = next(list(each) for name, each in lists.items() if names[name] == call.tool)
        return Reply(ok=True, text=json.dumps(listed, ensure_ascii=False), value=listed)

    def diff(self) -> tuple[RecordChange, ...]:
        return tuple(self._changes)

    def close(self) -> None:
        """There is nothing to release."""

    def _send(self, tool: OwnTool, given: dict[str, str]) -> Reply:
        known = {canonical(person.handle): person.handle for person in self._people}
        spelt = [canonical(each) for each in given["to"].replace(";", ",").split(",")]
        addresses = sorted(known.get(each, each) for each in spelt if each)
        if not addresses or not all("@" in each or each in known.values() for each in addresses):
            hint = f"{self._app.names['list_contacts']} has the addresses."
            return Reply(ok=False, text=f"Error: {given['to']!r} is not an address. {hint}")
        number = len(self._sent) + 1
        email = given | {
            "id": number,
            "to": ", ".join(addresses),
            "date": f"{self._now:%Y-%m-%d %H:%M}",
        }
        email = dict(
            sorted(email.items(), key=lambda item: ["id", "date", *_FIELDS].index(item[0]))
        )
        notes, change = Notes(), {"kind": _SENT, "id": str(number), "before": None, "after": email}
        notes.add(tool, given | {"to": addresses}, change)
        changes = (RecordChange(**notes.show(change)),)
        return Reply(
            ok=True, text=json.dumps(email, ensure_ascii=False), value=email, changes=changes
        )
