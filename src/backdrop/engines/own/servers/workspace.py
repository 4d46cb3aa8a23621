"""One episode's copy of the start folder, with its own servers."""

import json
import os
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mcp import types

from backdrop.engines.base import Call, Contact, RecordChange, Reply
from backdrop.engines.own.servers.config import Server
from backdrop.engines.own.servers.connection import Connection
from backdrop.engines.own.servers.start_folder import StartFolder
from backdrop.engines.own.servers.tracking import Tracker
from backdrop.engines.own.servers.translation import Noise, Translator
from backdrop.engines.values import WORKSPACE
from backdrop.errors import EngineError
from backdrop.process.program import Program
from backdrop.records import storable

_FOREVER = ("sleep", "2147483647")


@dataclass(frozen=True)
class Route:
    """Where a tool's calls go: the server, and the tool's name there."""

    server: str
    tool: str
    texts: tuple[str, ...] = ()
    """Its arguments that hold free text."""


@dataclass(frozen=True)
class Blueprint:
    """All that is needed to make a workspace."""

    start: StartFolder
    servers: Sequence[Server]
    now: datetime
    timeout: float
    routes: Mapping[str, Route] = field(default_factory=dict)
    noise: Noise = field(default_factory=Noise)


class Workspace:
    """The copy and the servers end with `close`, or else when Backdrop does, however it ends."""

    def __init__(self, blueprint: Blueprint, user: Contact) -> None:
        self._routes, self._named = blueprint.routes, ""
        root = Path(tempfile.gettempdir()).resolve() / f"backdrop-{secrets.token_hex(8)}"
        self.folder = root / "workspace"
        now = blueprint.now.replace(tzinfo=UTC)
        paths = {str(self.folder): WORKSPACE, str(root): "/var/session"}
        self.translator = Translator(paths, now, blueprint.noise, blueprint.start.holds)
        with ExitStack() as self._cleanup:
            # Its reaper removes the folder even if Backdrop is killed before a server starts.
            self._cleanup.callback(Program(_FOREVER, {"PATH": os.defpath}, root).end)
            root.mkdir(0o700)
            blueprint.start.copy_to(self.folder, now)
            self._tracker = Tracker(blueprint.start.path, self.folder, root / "versions")
            env = _make_environment(root, now, user)
            self.connections: dict[str, Connection] = {}
            for server in blueprint.servers:
                connection = Connection(server, self.folder, root, env, blueprint.timeout)
                self._cleanup.callback(connection.close)
                self.connections[server.name] = connection
            self._tracker.find_changes()  # What a server sets up is part of the start.
            self._cleanup = self._cleanup.pop_all()

    def call(self, call: Call) -> Reply:
        route = self._routes[call.tool]
        arguments = self.translator.to_server(call.arguments, route.texts)
        result = self.connections[route.server].call(route.tool, arguments)
        self._named += str(call.arguments)
        changes = self.translator.show_changes(list(filter(self._is_state, self._find_changes())))
        text = storable(self.translator.show_reply(_read_text(result)))
        value: Any = text
        with suppress(ValueError, RecursionError):
            value = json.loads(text) if text.startswith(("{", "[")) else text
        ok = not result.is_error
        return Reply(ok=ok, text=text, value=value if ok else None, changes=tuple(changes))

    def close(self) -> None:
        self._cleanup.close()

    def _find_changes(self) -> list[RecordChange]:
        for _ in range(3):
            with suppress(FileNotFoundError):  # A server may still be removing a lock or a draft.
                return self._tracker.find_changes()
        for connection in self.connections.values():
            connection.list_tools()  # One that has ended took the folder along, and this says so.
        raise EngineError("An MCP server keeps removing files from the state between calls.")

    def _is_state(self, change: RecordChange) -> bool:
        """A server's own log or lock is no part of the state, unless a call has named it."""
        name = change.id.rpartition("/")[2]
        is_written = change.after is not None and name.endswith((".log", ".lock", ".pid"))
        return not is_written or name in self._named or change.kind != "files"


def _make_environment(root: Path, now: datetime, user: Contact) -> dict[str, str]:
    """An empty home, and what makes git's commits the same in every copy."""
    env = {"TZ": "UTC", "LANG": "C.UTF-8", "PYTHONHASHSEED": "0", "GIT_CONFIG_NOSYSTEM": "1"}
    for variable, name in (("HOME", "home"), ("TMPDIR", "tmp")):
        (root / name).mkdir()
        env[variable] = str(root / name)
    for role in ("AUTHOR", "COMMITTER"):
        env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = user.name, user.handle
        env[f"GIT_{role}_DATE"] = f"{int(now.timestamp())} +0000"
    return env | {"GIT_CEILING_DIRECTORIES": str(root)}


def _read_text(result: types.CallToolResult) -> str:
    """A result as text. Agents are given text alone, so a picture or a sound is only named."""
    parts = []
    for block in result.content:
        held = getattr(block, "resource", block)
        about = getattr(held, "uri", None) or getattr(held, "mime_type", "")
        parts.append(getattr(held, "text", f"[{block.type}: {about}]"))
    if not parts and result.structured_content is not None:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) if parts else "Error" if result.is_error else "OK"
