"""What the world's process tells ours about a user's world. Nothing in it is a live object."""

from datetime import datetime
from typing import Any, Literal

from backdrop.engines.base import Call, Contact, Item, Reply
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
    by_effect: bool = False
    """Whether it is a server's write, which nobody has declared. See `WriteSpec.by_effect`."""
    phrases: tuple[str, ...] = ()
    """For a server's write: drafts of `does`, from specific to general."""
    topics: tuple[str, ...] = ()
    table_reads: dict[str, Call] = {}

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

    @classmethod
    def from_reply(cls, call: Call, reply: Reply) -> "Step":
        """For a call that is made outside the world's process, and compared in another way."""
        changed = tuple(dict.fromkeys(change.kind for change in reply.changes))
        text = "" if reply.ok else reply.text
        return cls(**dict(call), ok=reply.ok, text=text, changed=changed, digest="")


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
    user: Contact
    calls: tuple[Call, ...] | None = None
    """Its solution, if that is given as calls."""
    has_check: bool = True
    takes_changes: bool = False
    setup: str = ""
    """If it has a setup, a digest of what that changes and of the people afterwards."""


class ToolLine(Record):
    """What `World.tool` says of a server's tool."""

    name: str
    at: str
    options: dict[str, Any]


class ServerSetting(Record):
    """What `World.from_mcp` was given. The paths lead from the world's folder."""

    config: str
    start: str
    timeout: float
    lines: tuple[ToolLine, ...] = ()


class Description(Record):
    at: str
    start_at: str
    now: datetime
    system: str
    reply: str
    tells_errors: bool
    """Whether the author has said how to tell a reply that reports a failure."""
    everyone: tuple[Contact, ...]
    """The people as the author lists them. A task's user may be among them."""
    items: tuple[Item, ...] = ()
    slowness: tuple[str, ...] = ()
    """Advice on whatever makes it slow."""
    is_large: bool
    """Whether `items` is a sample, so that each task needs a survey of its own."""
    kinds: tuple[str, ...]
    tools: dict[str, OwnTool]
    inboxes: tuple[Inbox, ...]
    untrusted: dict[str, str]
    tasks: dict[str, OwnTask]
    looks: tuple[Step, ...]
    """Each read that needs no argument, on the start state."""
    state: str
    """A digest of the start state."""
    files: dict[str, str] = {}
    """The digest of each file that it needs, by its path from the world's folder."""
    clock: str | None
    """Where it was seen to read the clock."""
    dated_today: bool
    """Whether the real date turned up in its state or its replies."""
    mailbox_at: str = ""
    """Where `mailbox()` was called, if it was."""
    servers: ServerSetting | None = None

    @property
    def people(self) -> list[Contact]:
        """Those who are not the user of every task."""
        users = {task.user.handle for task in self.tasks.values()}
        return [each for each in self.everyone if {each.handle} != users]

    @property
    def serves_customers(self) -> bool:
        """Whether every task's user is an outsider, by their own role or as they are listed."""
        outsiders = {each.handle for each in self.everyone if not each.colleague}
        users = (task.user for task in self.tasks.values())
        return all(not user.colleague or user.handle in outsiders for user in users)
