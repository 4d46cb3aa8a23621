"""Importing a user's file, and checking what it declares. This runs in the world's process."""

import gc
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from backdrop.engines.own.additions import add_colleagues, read_calls, read_server_setting
from backdrop.engines.own.databases import end_transactions, keep_in_memory
from backdrop.engines.own.functions import Runner, declare_tool, name_tool, read_errors
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.own.mistakes import Mistake, blame_user_code, place
from backdrop.engines.own.paths import find_values, list_paths
from backdrop.engines.own.state import Records, State
from backdrop.engines.own.tools import await_if_needed, require_known, with_reads
from backdrop.errors import suggestion
from backdrop.user_code import import_script
from backdrop.world import Person, World, _Declared

_TASK_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
_TYPES = {"ids": dict, "undoable": bool, "internal": bool, "now": datetime}
_TEXTS = (
    "changes",
    "does",
    "person",
    "wants_more",
    "called",
    "instruction",
    "name",
    "scenario",
    "system",
    "reply",
)
_WITHOUT_FUNCTION = ("untrusted", "servers", "mailbox", "tool")
_ENOUGH = 1000  # To tell what a field holds.
_ROLES = ("peer", "boss", "outsider")


@dataclass(frozen=True)
class Loaded:
    world: World[Any]
    state: State
    records: Records
    user: Person
    now: datetime
    everyone: list[Person]
    """The people as the author lists them. The user may be among them."""
    tools: dict[str, OwnTool]
    runners: dict[str, Runner]
    inboxes: dict[str, _Declared]
    untrusted: dict[str, str]
    tasks: dict[str, _Declared]

    @property
    def people(self) -> list[Person]:
        return [each for each in self.everyone if each.address != self.user.address]

    def digest_state(self, see: Callable[[str], object] = len) -> str:
        return self.state.digest({tool.changes for tool in self.tools.values()}, see)


def at(declared: _Declared) -> str:
    return place(declared.file, declared.line)


def _import(file: Path, name: str) -> World[Any]:
    sys.dont_write_bytecode = True
    with blame_user_code(f"{file.name}:1", "importing it"):
        module = import_script(
            file.stem if file.stem not in sys.modules else "backdrop_world", file
        )
    worlds = {key: each for key, each in vars(module).items() if isinstance(each, World)}
    if name in worlds:
        return worlds[name]
    found = f"{name} is not a World" if name in vars(module) else f"nothing is named {name!r}"
    found = found if name else "the file needs :NAME after it"
    if not worlds:
        raise Mistake(
            f"{file.name}:1", f"{found}, and there is no World. `backdrop init` writes one."
        )
    other = next(iter(worlds))
    raise Mistake(
        at(worlds[other]._declared[0]),
        f"{found}.{suggestion(name, worlds)} The world here is {file.name}:{other}.",
    )


def _check_options(declared: _Declared) -> None:
    for option, value in declared.options.items():
        wanted = str if option in _TEXTS else _TYPES.get(option, object)
        if not isinstance(value, wanted):
            raise Mistake(at(declared), f"{option} must be a {wanted.__name__}, and is {value!r}.")
        if option in ("called", "instruction") and not str(value).strip():
            raise Mistake(at(declared), f"{option} is empty. Say it as the user would.")
        if option == "user" and value is not None:
            _check_person(at(declared), value)
    is_bare = declared.function is None and declared.options.get("calls") is not None
    if declared.what not in _WITHOUT_FUNCTION and not is_bare and not callable(declared.function):
        found = type(declared.function).__name__
        raise Mistake(at(declared), f"the {declared.what} needs a function, and got a {found}.")


def _check_person(where: str, person: object) -> None:
    if not isinstance(person, Person) or not all(
        isinstance(each, str) and each.strip() for each in (person.name, person.address)
    ):
        raise Mistake(where, f"{person!r} must be a Person(name, address), both as text.")
    require_known(where, "role", person.role, _ROLES, "Person")


def _find_user(head: _Declared, tasks: dict[str, _Declared]) -> Person:
    """The world's user, or else the first task's."""
    for task in tasks.values():
        if not (head.options["user"] or task.options["user"]):
            raise Mistake(at(task), "nobody asks for this task. Give it or the World a user=.")
    user: Person = head.options["user"] or next(iter(tasks.values())).options["user"]
    return user


def list_people(world: World[Any], state: Any) -> list[Person]:
    head = world._declared[0]
    given = head.options["people"]
    with blame_user_code(at(head), "listing the people"):
        people = list(given(state) if callable(given) else given)
    for person in people:
        _check_person(at(head), person)
    return add_colleagues(list({each.address: each for each in people}.values()), world._declared)


def _by_name(declarations: Iterator[_Declared], what: str) -> dict[str, _Declared]:
    named: dict[str, _Declared] = {}
    for each in declarations:
        name = each.options.get("name") or getattr(each.function, "__name__", "")
        if each.function is None:  # A task with no check is named for its first words.
            name = name or "_".join(
                re.findall(r"[a-z0-9]+", each.options["instruction"].lower())[:5]
            )
        if name in named:
            how = ", or give a schema= that has a name" if what == "tool" else ""
            raise Mistake(
                at(each), f"the {what} at {at(named[name])} is also named {name}. Rename one{how}."
            )
        named[name] = each
    return named


def _check_task(name: str, task: _Declared) -> None:
    if not _TASK_NAME.fullmatch(name):
        raise Mistake(
            at(task), f"{name!r} cannot name a task. Give name=, in letters, digits and _."
        )
    read_calls(task)
    check = task.function or (lambda state: None)
    parameters = list(inspect.signature(check).parameters.values())
    extra = [
        p for p in parameters[1:] if p.name not in ("changes", "answer") and p.default is p.empty
    ]
    if not parameters or extra or parameters[0].name in ("changes", "answer"):
        raise Mistake(
            at(task), f"the check {name} must take the state, and then may take changes and answer."
        )
    if (solution := task.options["solution"]) is not None and not callable(solution):
        raise Mistake(at(task), "solution= must be a function of the state, which calls the tools.")
    if (setup := task.options["setup"]) is not None and not callable(setup):
        raise Mistake(at(task), "setup= must be a function of the state, which changes it.")


def _untrusted(declarations: Iterator[_Declared], records: Records) -> dict[str, str]:
    fields: dict[str, str] = {}
    for each in declarations:
        kind, field = each.options["kind"], each.options["field"]
        require_known(at(each), "table or attribute", kind, records, "the state")
        members = records[kind].values()
        values = (value for member in members for _, value in find_values(member, str(field)))
        if not (held := list(islice(values, _ENOUGH))):
            paths = (path for member in islice(members, _ENOUGH) for path in list_paths(member))
            require_known(at(each), "field", field, list(dict.fromkeys(paths))[:40], kind)
        if not all(isinstance(value, str | None) for value in held):
            raise Mistake(at(each), f"{field} of {kind} must hold text.")
        if fields.setdefault(kind, field) != field:
            raise Mistake(
                at(each), f"{kind} already has the untrusted field {fields[kind]}. Keep one."
            )
    return fields


def load(file: Path, name: str) -> Loaded:
    gc.disable()  # A state is no garbage, and a large one would be searched again and again.
    try:
        return _load(file, name)
    finally:
        gc.freeze()
        gc.enable()


def _load(file: Path, name: str) -> Loaded:
    keep_in_memory()
    world = _import(file, name)
    head = world._declared[0]
    for declared in world._declared:
        _check_options(declared)
    servers = read_server_setting(world._declared)

    def declarations(*kinds: str) -> Iterator[_Declared]:
        return (each for each in world._declared if each.what in kinds)

    with blame_user_code(at(head), "making the start state"):
        state = State(await_if_needed(head.function()))
        end_transactions(keep=True)
        if too_large := state.object_to_size():
            raise Mistake(at(head), f"{too_large} Use a sample.")
        records = state.records()
    if state.value is None:
        raise Mistake(at(head), "the start function returned None. Return the state.")
    for each in declarations("read", "write"):
        each.function.__name__ = name_tool(each)  # Solutions and shown_by= find a tool by it.
    functions = _by_name(declarations("read", "write"), "tool")
    made = {key: declare_tool(each, records, read_errors(head)) for key, each in functions.items()}
    tools = {key: tool for key, (tool, _) in made.items()}
    for key, each in functions.items():
        tools[key] = with_reads(tools[key], each.options.get("shown_by", ()), tools)
    tasks = _by_name(declarations("task"), "task")
    for key, each in tasks.items():
        _check_task(key, each)
    if not tasks and servers:
        example = f'{name}.task("...", name="...", calls=[("TOOL", {{"ARGUMENT": "..."}})])'
        raise Mistake(at(head), f"it has no task. Declare one with {example}.")
    if not tasks:
        raise Mistake(at(head), f'it has no task. Declare one with @{name}.task("...") on a check.')
    return Loaded(
        world=world,
        state=state,
        records=records,
        user=_find_user(head, tasks),
        now=head.options["now"],
        everyone=list_people(world, state.value),
        tools=tools,
        runners={key: runner for key, (_, runner) in made.items()},
        inboxes=_by_name(declarations("inbox"), "inbox"),
        untrusted=_untrusted(declarations("untrusted"), records),
        tasks=tasks,
    )
