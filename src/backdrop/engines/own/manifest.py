"""What the world's process tells ours about a user's world. Nothing in it is a live object."""

from datetime import datetime
from typing import Any, Literal

from backdrop.engines.base import Call, Contact, Item
from backdrop.records import Arguments, Record

Role = Literal[
    "id", "person", "choice", "whole", "number", "day", "moment", "text", "word", "other"
]
"""What an argument is. "text" is free text, and "word" any other string."""

Sender = Literal["peer", "outsider", "service"]


class Parameter(Record):
    role: Role
    required: bool
    many: bool = False
    kind: str = ""
    """For "id": the kind of record that it names."""
    choices: tuple[str, ...] = ()


class OwnTool(Record):
    """A tool. One that writes has `changes`. `at` is the file and line of its declaration."""

    name: str
    app: str
    description: str
    json_schema: dict[str, Any]
    parameters: dict[str, Parameter]
    at: str
    changes: str = ""
    does: str = ""
    shown_by: tuple[Call, ...] = ()
    wants_more: str = ""
    undoable: bool = False

    def having(self, *roles: Role) -> list[str]:
        return [name for name, each in self.parameters.items() if each.role in roles]

    @property
    def needs(self) -> set[str]:
        return {name for name, each in self.parameters.items() if each.required}

    def note(self, argument: str) -> str:
        """The field under which a changed record shows the argument that changed it."""
        return f"{self.name}({argument})"


class Inbox(Record):
    """An inbox, as trial messages showed it to be. `fields` say where their parts were stored."""

    name: str
    called: str
    at: str
    kind: str
    fields: dict[str, str]
    read: Call
    opens: Call | None
    senders: tuple[Sender, ...]
    refusals: dict[Sender, str]


class Step(Record):
    """One call of a replayed solution, and its result."""

    tool: str
    arguments: Arguments
    ok: bool
    text: str
    changed: tuple[str, ...]
    """The kinds of record that it changed."""
    digest: str


class OwnTask(Record):
    name: str
    scenario: str
    instruction: str
    at: str
    steps: tuple[Step, ...] | None
    """Its solution, if it has one."""
    answer: str | None = None
    passed: bool = False
    error: str | None = None


class Description(Record):
    at: str
    start_at: str
    now: datetime
    user: Contact
    people: tuple[Contact, ...]
    items: tuple[Item, ...]
    kinds: tuple[str, ...]
    tools: dict[str, OwnTool]
    inboxes: tuple[Inbox, ...]
    untrusted: dict[str, str]
    tasks: dict[str, OwnTask]
    looks: tuple[Step, ...]
    """Each read that needs no argument, on the start state."""
    state: str
    """A digest of the start state."""
    files: dict[str, str]
    """The digest of each file that it needs, by its path from the world's folder."""
    clock: str | None
    """Where it was seen to read the clock."""
    dated_today: bool
    """Whether the real date turned up in its state or its replies."""
