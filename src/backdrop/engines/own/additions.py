"""Checking the declarations of what runs outside the world's process: servers and the mailbox."""

import json
from collections.abc import Sequence

from backdrop.engines.base import Call
from backdrop.engines.own.data import plain
from backdrop.engines.own.english import wordings
from backdrop.engines.own.manifest import ServerSetting, ToolLine
from backdrop.engines.own.mistakes import Mistake, place
from backdrop.world import Person, _Declared

_CALL = '("move_file", {"source": "a.md", "destination": "b.md"})'
_PEERS_NEEDED = 2  # One asks to leave the task undone, and another asks for a favour.


def _at(declared: _Declared) -> str:
    return place(declared.file, declared.line)


def read_calls(task: _Declared) -> tuple[Call, ...] | None:
    """A task's `calls`, if it has them."""
    if (given := task.options["calls"]) is None:
        return None
    if task.options["solution"]:
        raise Mistake(_at(task), "give calls= or solution=, and not both.")
    if not isinstance(given, list | tuple) or not given or isinstance(given[0], str):
        raise Mistake(_at(task), f"calls= takes a list of pairs, as in [{_CALL}].")
    calls = []
    for each in given:
        pair = list(each) if isinstance(each, list | tuple) else []
        if len(pair) != 2 or not isinstance(pair[1], dict):
            raise Mistake(_at(task), f"{each!r} is no call. Write a call as {_CALL}.")
        name = pair[0] if isinstance(pair[0], str) else getattr(pair[0], "__name__", "")
        calls.append(Call(tool=name, arguments=json.loads(json.dumps(plain(pair[1])))))
    return tuple(calls)


def read_server_setting(declared: Sequence[_Declared]) -> ServerSetting | None:
    """What `from_mcp` and `tool` were given, if the world is one of servers."""
    lines = [each for each in declared if each.what == "tool"]
    if not (head := next((each for each in declared if each.what == "servers"), None)):
        for line in lines:
            raise Mistake(
                _at(line), "tool() is for an MCP server's tool. Give write() its options."
            )
        return None
    for each in declared:
        if each.what in ("read", "write", "inbox", "untrusted"):
            raise Mistake(
                _at(each),
                f"a world from MCP servers takes no {each.what}(). Use mailbox() for messages, "
                "and tool() to describe a server's tool.",
            )
        if option := next((k for k in ("solution", "setup") if each.options.get(k)), None):
            raise Mistake(
                _at(each),
                f"a world from MCP servers takes no {option}=. Give the solution as calls=, and "
                "put all that the task needs in the start folder.",
            )
    timeout = head.options["timeout"]
    if not isinstance(timeout, int | float) or not timeout > 0:
        raise Mistake(_at(head), f"timeout must be a number of seconds, and is {timeout!r}.")
    return ServerSetting(
        config=str(head.options["config"]),
        start=str(head.options["start"]),
        timeout=timeout,
        lines=tuple(
            ToolLine(
                name=each.options["name"],
                at=_at(each),
                options=plain({k: v for k, v in each.options.items() if k != "name"}),
            )
            for each in lines
        ),
    )


def add_colleagues(people: list[Person], declared: Sequence[_Declared]) -> list[Person]:
    """Give a world that has only the mailbox enough peers to write to it."""
    kinds = {each.what for each in declared}
    if "mailbox" not in kinds or "inbox" in kinds:
        return people
    users = [user for each in declared if (user := each.options.get("user"))]
    peers = [each for each in people if each.role == "peer" and each not in users]
    insiders = (each.address for each in (*users, *people) if each.role != "outsider")
    domain = next((each.partition("@")[2] for each in insiders if "@" in each), "example.com")
    taken = {each.name.split()[0].casefold() for each in (*users, *people)}
    made_up = [
        Person(name, f"{name.lower().replace(' ', '.')}@{domain}")
        for name in wordings()["carriers"]["colleagues"]
        if name.split()[0].casefold() not in taken
    ]
    return [*people, *made_up[: max(0, _PEERS_NEEDED - len(peers))]]
