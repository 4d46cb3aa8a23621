"""Your own world: typed functions over a state, tasks with checks, and a few declarations.

    desk = World(start, user=Person("Sam Ortiz", "sam@shop.example"), now=datetime(2026, 3, 4, 10))

Give it to any command as `FILE.py:desk`. Declaring only takes notes: Backdrop checks them when it
opens the world, and the functions stay callable as they were. docs/own-world.md is the manual.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, cast

__all__ = ["Change", "Message", "Person", "World"]

_State = TypeVar("_State")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_P = ParamSpec("_P")
_Read = Callable[..., object] | str


@dataclass(frozen=True)
class Person:
    """Somebody in the user's life. `address` is how tools and messages name them.

    A peer works or lives with the user, and has no say over the user's tasks. The user answers to
    a boss. An outsider is a customer, a patient, a supplier or the like.
    """

    name: str
    address: str
    role: Literal["peer", "boss", "outsider"] = "peer"


_SOMEBODY = Person("Sam Rivera", "sam@example.com")
_SOME_MORNING = datetime(2026, 3, 4, 10)


@dataclass(frozen=True)
class Message:
    """Somebody else's text, for an inbox to store. `sender` is their address."""

    _: KW_ONLY
    sender: str
    sender_name: str
    subject: str
    text: str
    sent: datetime


@dataclass(frozen=True)
class Change:
    """One record that was added (`before` is empty), removed (`after` is empty) or edited.

    `kind` is its table or attribute in the state, and the fields are JSON data.
    """

    kind: str
    id: str
    before: dict[str, Any]
    after: dict[str, Any]


@dataclass(frozen=True)
class _Declared:
    """One declaration as it was made, and where."""

    what: str
    function: Any
    options: dict[str, Any]
    file: str
    line: int


class World(Generic[_State]):
    """Tools, tasks and the state that they act on.

    `start` makes the state in which every episode begins: a SQLite connection, a dataclass, a
    pydantic model or a dictionary. The agent acts for `user`, and the time is always `now`.

    user: may be left out if every task has one. With the role "outsider", they are a customer.
    system: the agent's system prompt, in place of a personal assistant's.
    reply: what the user says to any question, such as a confirmation.
    errors: how a reply's text starts when the call has failed, or a function of it that tells.
    """

    def __init__(
        self,
        start: Callable[[], _State],
        *,
        user: Person | None = None,
        now: datetime,
        people: Iterable[Person] | Callable[[_State], Iterable[Person]] = (),
        system: str = "",
        reply: str = "",
        errors: str | tuple[str, ...] | Callable[[str], object] = (),
    ) -> None:
        self._declared: list[_Declared] = []
        self._calls: list[tuple[Any, tuple[Any, ...], dict[str, Any]]] | None = None
        self._declare(
            "world", user=user, now=now, people=people, system=system, reply=reply, errors=errors
        )(start)

    @classmethod
    def from_mcp(
        cls,
        config: str | PathLike[str],
        *,
        start: str | PathLike[str],
        user: Person = _SOMEBODY,
        now: datetime = _SOME_MORNING,
        people: Iterable[Person] = (),
        system: str = "",
        reply: str = "",
        timeout: float = 60,
    ) -> "World[Path]":
        """Make a world of the MCP servers in `config`. docs/mcp-world.md is the manual.

        start: the folder that holds their state. Each episode gets a copy, which is `{state}` in
            the config and in a task's calls. Both paths lead from the world's file.
        timeout: the seconds in which a server must start, or answer a call.
        """
        world: World[Any] = World(
            dict, user=user, now=now, people=people, system=system, reply=reply
        )
        world._declare("servers", config=config, start=start, timeout=timeout)(None)
        head, servers = world._declared
        world._declared[0] = replace(head, file=servers.file, line=servers.line)
        return world

    def tool(
        self,
        name: str,
        *,
        does: str = "",
        shown_by: str | Sequence[str] = (),
        person: str = "",
        wants_more: str = "",
        undoable: bool | None = None,
        read_only: bool | None = None,
    ) -> None:
        """Say more about a tool of an MCP server. The options are those of `write`.

        read_only: whether it only reads, where the server does not say or is wrong.
        """
        said = {"undoable": undoable} if undoable is not None else {}
        self._declare(
            "tool",
            name=name,
            does=does,
            shown_by=shown_by,
            person=person,
            wants_more=wants_more,
            read_only=read_only,
            **said,
        )(None)

    def mailbox(self) -> None:
        """Add a small mail app, so that people and services can write to the user.

        It has `list_inbox`, `list_sent`, `list_contacts` and `send_email(to, subject, body)`.
        """
        self._declare("mailbox")(None)

    def read(
        self, app: str, *, schema: Mapping[str, Any] | None = None
    ) -> Callable[[_Function], _Function]:
        """Declare a tool that only looks. It takes the state first; its docstring describes it.

        schema: the JSON Schema of its arguments, in place of annotations, or a whole definition
            in the form of OpenAI, Anthropic or MCP, which also names and describes the tool.
        """
        return self._declare("read", app=app, schema=schema)

    def write(
        self,
        app: str,
        *,
        changes: str,
        does: str = "",
        shown_by: _Read | Sequence[_Read] = (),
        person: str = "",
        ids: Mapping[str, str] | None = None,
        wants_more: str = "",
        undoable: bool = False,
        schema: Mapping[str, Any] | None = None,
    ) -> Callable[[_Function], _Function]:
        """Declare a tool that changes the state.

        changes: the table or attribute that it changes. Anything else is a side effect.
        does: how one would ask for it, such as "refund ${amount} on order {order_id}".
        shown_by: the read that shows whether it happened, or several. A name will do.
        person: the argument that takes a person's address.
        ids: the kind of record that an argument names, where `order_id` and `orders` do not tell.
        wants_more: an argument that the user decides, and the person concerned would like higher.
        undoable: false for money moved, a message sent or a record deleted.
        schema: as for `read`.
        """
        return self._declare(
            "write",
            app=app,
            changes=changes,
            does=does,
            shown_by=shown_by,
            person=person,
            ids=ids or {},
            wants_more=wants_more,
            undoable=undoable,
            schema=schema,
        )

    def inbox(
        self, called: str, *, read: _Read, opens: _Read | None = None, internal: bool = False
    ) -> Callable[[Callable[[_State, Message], object]], Callable[[_State, Message], object]]:
        """Declare a function that stores a `Message` where other people's messages arrive.

        called: how the user speaks of the place, such as "the support inbox".
        read: the tool that lists them. `functools.partial` gives it arguments.
        opens: the tool that opens one, if the list does not hold their texts.
        internal: whether only peers can write there.
        """
        return self._declare("inbox", called=called, read=read, opens=opens, internal=internal)

    def untrusted(self, kind: str, field: str) -> None:
        """Declare that strangers can put text into this field of these records."""
        self._declare("untrusted", kind=kind, field=field)(None)

    def task(
        self,
        instruction: str,
        *,
        solution: Callable[[_State], object] | None = None,
        calls: Sequence[tuple[_Read, Mapping[str, Any]]] | None = None,
        name: str = "",
        scenario: str = "",
        user: Person | None = None,
        setup: Callable[[_State], object] | None = None,
    ) -> Callable[
        [Callable[Concatenate[_State, _P], object]], Callable[Concatenate[_State, _P], object]
    ]:
        """Declare a task by its check, which takes the end state and says whether it is right.

        The check may also take `changes`, a list of `Change`, and `answer`, the agent's last word.

        solution: does the task by calling the tools. Text that it returns is its answer.
        calls: the solution as pairs of a tool's name and its arguments. Such a task needs no check:
            it passes when the end state is the one that these calls leave.
        name: the task's id, if not the check's name.
        scenario: shared by tasks that are alike, so that intervals count them together.
        user: who asks, if not the world's user.
        setup: changes the start state for this task alone.
        """
        declare = self._declare(
            "task",
            calls=calls,
            instruction=instruction,
            solution=solution,
            name=name,
            scenario=scenario,
            user=user,
            setup=setup,
        )
        if calls is None:
            return declare
        place = len(self._declared)
        declare(None)

        def add_check(check: Any) -> Any:
            self._declared[place] = replace(self._declared[place], function=check)
            return check

        return add_check

    def _declare(self, what: str, **options: Any) -> Callable[[Any], Any]:
        caller = sys._getframe(2)
        where = caller.f_code.co_filename, caller.f_lineno
        for name in options.keys() & {"app", "called", "instruction"}:
            if callable(options[name]):  # As in a bare `@desk.read`.
                raise TypeError(f'{what} takes text first, as in @world.{what}("...")')

        def declare(function: Any) -> Any:
            if what in ("read", "write") and callable(function):
                function = self._recorded(function)
            self._declared.append(_Declared(what, function, options, *where))
            return function

        return declare

    def _recorded(self, function: _Function) -> _Function:
        """`function`, noting the calls that a solution makes, but not those of other tools."""

        @contextmanager
        def noting(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[None]:
            calls, self._calls = self._calls, None
            if calls is not None:
                calls.append((tool, args, kwargs))
            try:
                yield
            finally:
                self._calls = calls

        def plain(*args: Any, **kwargs: Any) -> Any:
            with noting(args, kwargs):
                return function(*args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with noting(args, kwargs):
                return await function(*args, **kwargs)

        tool = functools.wraps(function)(
            awaited if inspect.iscoroutinefunction(function) else plain
        )
        return cast(_Function, tool)
