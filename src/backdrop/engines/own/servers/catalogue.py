"""The servers' tools, as `tools/list` gives them, under names that every model's API accepts."""

import re
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from mcp import types

from backdrop.engines.base import Contact
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.own.servers.phrases import is_named
from backdrop.engines.own.servers.translation import map_values
from backdrop.engines.own.servers.workspace import Blueprint, Route, Workspace
from backdrop.engines.own.tools import make_tool
from backdrop.errors import BadInput

_LONGEST_NAME = 64
# Agents have these already, whatever the world.
_TAKEN = ("finish", "ask_user", "api_docs", "supervisor")


@dataclass(frozen=True)
class Listed:
    """One tool. A hint is None where the server gives none."""

    tool: OwnTool
    route: Route
    read_only: bool | None
    destructive: bool | None

    @property
    def seems_to_write(self) -> bool:
        """By its annotation, or else by its name."""
        if self.read_only is not None:
            return not self.read_only
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.route.tool).lower())
        verbs = (word for word in words if is_named("reads", word) or is_named("writes", word))
        return is_named("writes", next(verbs, ""))


@dataclass(frozen=True)
class Catalogue:
    tools: dict[str, Listed]
    instructions: tuple[str, ...]
    """What the servers tell a model about themselves."""
    versions: dict[str, str]

    @property
    def spellings(self) -> dict[str, str]:
        """Each tool's name here, by the names under which an author may know the tool."""
        routes = {name: each.route for name, each in self.tools.items()}
        uses = Counter(route.tool for route in routes.values())
        own = {route.tool: name for name, route in routes.items() if uses[route.tool] == 1}
        return own | {f"{route.server}.{route.tool}": name for name, route in routes.items()}


def _make_name(name: str, prefix: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")
    is_usable = plain[:1].isalpha() and plain not in _TAKEN
    return (plain if is_usable else f"{prefix}_{plain}".rstrip("_"))[:_LONGEST_NAME]


def read_catalogue(blueprint: Blueprint, user: Contact, at: str) -> Catalogue:
    """Start the servers on a copy, and ask them. No tool is called."""
    with closing(Workspace(blueprint, user)) as workspace:
        show, connections = workspace.translator.show_reply, workspace.connections
        listed = [(key, tool) for key, each in connections.items() for tool in each.list_tools()]
        instructions = tuple(show(each.instructions).strip() for each in connections.values())
        versions = {name: each.version for name, each in connections.items()}
    if idle := [name for name in versions if all(name != server for server, _ in listed)]:
        raise BadInput(f"The MCP server {idle[0]!r} has no tools. Remove it from the config.")
    uses = Counter(_make_name(tool.name, "tool") for _, tool in listed)
    tools: dict[str, Listed] = {}
    for server, tool in listed:
        app, name = _make_name(server, "app"), _make_name(tool.name, "tool")
        name = _make_name(f"{app}_{name}", "tool") if uses[name] > 1 else name
        if name in tools:
            raise BadInput(
                f"The MCP server {server!r} has a tool {tool.name!r}, and another tool would also "
                f"be called {name}. Rename the server or the tool."
            )
        schema = map_values(tool.input_schema, lambda _, v: show(v) if isinstance(v, str) else v)
        made = make_tool(name, show(tool.description or ""), schema, {"app": app}, {}, at)
        hints = tool.annotations or types.ToolAnnotations()
        route = Route(server, tool.name)
        tools[name] = Listed(made, route, hints.read_only_hint, hints.destructive_hint)
    return Catalogue(tools, tuple(filter(None, instructions)), versions)
