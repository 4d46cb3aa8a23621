"""Drafting a world's file from an `mcp.json`. The servers are started, and no tool is called."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from backdrop.engines.base import Contact
from backdrop.engines.own.mistakes import Mistake
from backdrop.engines.own.servers.catalogue import Listed, read_catalogue
from backdrop.engines.own.servers.config import STATE, Server, locate, read_servers, split_path
from backdrop.engines.own.servers.findings import ELSEWHERE
from backdrop.engines.own.servers.host import open_start
from backdrop.engines.own.servers.workspace import Blueprint
from backdrop.errors import BadInput

_USUAL_FOLDER = "seed"
_STATE_SUFFIXES = (".json", ".jsonl", ".ndjson", ".db", ".sqlite", ".sqlite3")
_WORLD = '''\
"""A world of MCP servers for Backdrop. docs/mcp-world.md is the manual."""

from datetime import datetime

from backdrop.world import Person, World

world = World.from_mcp(
    {config!r},
    start={start!r},  # Each episode gets a copy of this folder, which is {{state}}.
    user=Person("Sam Ortiz", "sam@firm.example"),
    now=datetime(2026, 3, 4, 10),
    people=[
        Person("Dana Whitfield", "dana@firm.example"),
        Person("Ivo Petrov", "ivo@firm.example"),
    ],
)
world.mailbox()  # Other people's messages arrive here.

{tools}
# Write each task as the user would ask for it, with the calls that do it. A run passes if it
# leaves the same end state as those calls.
#
# world.task(
#     "Say here what the user wants.",
#     name="first_task",
#     calls=[{call}],
# )
'''


def draft_world(config: Path, file: Path) -> tuple[str, list[str]]:
    """The text for `file`, and what its author has to do before writing tasks."""
    if not config.is_file():
        raise BadInput(f"There is no file {config}. Give --mcp the servers' config.")
    written, home = read_servers(config), file.parent.resolve()
    start = _guess_start(written, config.parent.resolve(), home)
    servers = [locate(server, home, start) for server in written]
    shown = os.path.relpath(start, home)
    todo = [
        f"The server {server.name!r} is not given {STATE}, so its state seems to be elsewhere. "
        f"{ELSEWHERE}"
        for server in servers
        if not server.is_given_the_state
    ]
    tools: list[Listed] = []
    if start.is_dir():
        try:
            blueprint = Blueprint(open_start(start, home, str(file)), servers, datetime.now(), 60)
        except Mistake as mistake:
            raise BadInput(str(mistake)) from None
        user = Contact(handle="sam@firm.example", name="Sam Ortiz")
        tools = list(read_catalogue(blueprint, user, str(file)).tools.values())
    else:
        todo.insert(0, f"Put the servers' files in {file.parent / shown}, or change start=.")
    write = next((each.tool for each in tools if each.seems_to_write), None)
    needed = [name for name in write.parameters if name in write.needs] if write else ["ARGUMENT"]
    text = _WORLD.format(
        config=os.path.relpath(config.resolve(), home),
        start=shown,
        tools="".join(f"# {' '.join(line.split())}\n" for line in _describe(tools)) + "#",
        call=repr((write.name if write else "TOOL", dict.fromkeys(needed, "..."))),
    )
    return text, todo


def _guess_start(servers: Sequence[Server], beside: Path, home: Path) -> Path:
    """The folder that the config names, or else the only one beside the config."""
    named = (split_path(value, home)[1] for server in servers for value in server.values)
    folders = [
        (path if path.suffix not in _STATE_SUFFIXES else path.parent).resolve()
        for path in filter(None, named)
        if os.path.isdir(path) or path.suffix in _STATE_SUFFIXES  # noqa: PTH112 - it must not raise
    ]
    if usable := [each for each in folders if each.is_dir() and not home.is_relative_to(each)]:
        return usable[0]
    found = [
        each
        for each in beside.iterdir()
        if each.is_dir() and not home.is_relative_to(each) and each.name[0] not in "._"
        if each.name != "node_modules" and not (each / "pyvenv.cfg").exists()
    ]
    return found[0] if len(found) == 1 else beside / _USUAL_FOLDER


def _describe(tools: Sequence[Listed]) -> Iterator[str]:
    for title, writes in (("Tools that write:", True), ("Other tools:", False)):
        chosen = [each.tool for each in tools if each.seems_to_write == writes]
        yield from [title] if chosen else []
        for tool in chosen:
            names = (name if name in tool.needs else f"[{name}]" for name in tool.parameters)
            yield f"- {tool.name}({', '.join(names)})".replace("\0", "")
