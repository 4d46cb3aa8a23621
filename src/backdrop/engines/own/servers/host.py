"""The servers of one world: what their tools are, and a live copy for each episode."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from backdrop.engines.base import Call, Contact, Item
from backdrop.engines.own.data import digest
from backdrop.engines.own.english import spaced, wordings
from backdrop.engines.own.manifest import Description, OwnTask, OwnTool, ToolLine
from backdrop.engines.own.mistakes import Mistake
from backdrop.engines.own.servers.catalogue import Listed, read_catalogue
from backdrop.engines.own.servers.config import STATE, list_scripts, locate, read_servers
from backdrop.engines.own.servers.findings import ELSEWHERE, Findings, recall_or_find
from backdrop.engines.own.servers.phrases import draft_phrases, guess_kind, is_named, refine_roles
from backdrop.engines.own.servers.repository import HEAD, KINDS, STAGED
from backdrop.engines.own.servers.start_folder import StartFolder
from backdrop.engines.own.servers.tracking import FILES
from backdrop.engines.own.servers.translation import map_values
from backdrop.engines.own.servers.workspace import Blueprint
from backdrop.engines.own.servers.world import Answers, ServerWorld
from backdrop.engines.own.tools import make_tool, require_known, with_reads
from backdrop.engines.own.watching import file_digest
from backdrop.engines.values import WORKSPACE, elements


def open_start(start: Path, home: Path, at: str) -> StartFolder:
    """`home` holds the world's file."""
    if not start.is_dir():
        raise Mistake(at, f"there is no folder {start}. Put the servers' files there.")
    if home.is_relative_to(start):
        raise Mistake(
            at,
            f"the start folder {start} holds the world's file, so agents could read the "
            "solutions. Put the servers' files in a folder of their own.",
        )
    return StartFolder(start)


class ServerHost:
    """Starts the servers of `world` to learn their tools. `home` holds the world's file."""

    def __init__(self, world: Description, home: Path) -> None:
        assert world.servers
        self._world, self._lines = world, world.servers.lines
        config = home / Path(world.servers.config).expanduser()
        if not config.is_file():
            raise Mistake(world.at, f"there is no file {config}. Paths lead from the world's file.")
        written = read_servers(config)
        start = (home / Path(world.servers.start).expanduser()).resolve()
        self.start = open_start(start, home, world.at)
        servers = [locate(server, home, start) for server in written]
        scripts = (path for server in servers for path in list_scripts(server, home))
        self.files = {path: file_digest(path) for path in (config, *scripts)}
        self._blueprint = Blueprint(self.start, servers, world.now, world.servers.timeout)
        user = next(iter(world.tasks.values())).user
        self._catalogue = catalogue = read_catalogue(self._blueprint, user, world.at)
        self.tool_names = list(catalogue.tools)
        self.names = {*catalogue.tools, *(each.tool.app for each in catalogue.tools.values())}
        """Those of its tools and apps."""
        listed = [[e.tool.name, e.tool.description, e.tool.json_schema] for e in self._listed]
        parts = [*self.files.values()], self.start.digest, catalogue.versions, listed
        self.digest = digest([*parts, catalogue.instructions])
        self.tools: dict[str, OwnTool] = {}
        self.doubts: Sequence[str] = ()

    @property
    def guidance(self) -> str:
        own = wordings()["servers"]["guidance"].format(folder=WORKSPACE)
        return "\n\n".join([own, *self._catalogue.instructions])

    @property
    def _listed(self) -> list[Listed]:
        return list(self._catalogue.tools.values())

    def respell(self, task: OwnTask) -> OwnTask:
        """The task with the tools' names and the folder's path as an agent knows them."""

        def show(_: str, value: object) -> object:
            return value.replace(STATE, WORKSPACE) if isinstance(value, str) else value

        names = self._catalogue.spellings
        calls = task.calls and tuple(
            Call(tool=names.get(call.tool, call.tool), arguments=map_values(call.arguments, show))
            for call in task.calls
        )
        return task.model_copy(update={"calls": calls, "instruction": show("", task.instruction)})

    def learn(self, tasks: Sequence[OwnTask]) -> Findings:
        """Try the tasks' calls, and fill `tools` from what they show."""
        calls = [call for task in tasks for call in task.calls or ()]
        lines = {self._find_tool(line): line for line in self._lines}
        listed: dict[str, Listed] = {}
        for name, each in self._catalogue.tools.items():
            tool = refine_roles(each.tool, [call for call in calls if call.tool == name])
            route = replace(each.route, texts=tuple(tool.having("text")))
            read_only = lines[name].options.get("read_only") if name in lines else None
            hint = each.read_only if read_only is None else read_only
            listed[name] = replace(each, tool=tool, route=route, read_only=hint)
        self._require_given_the_state(listed, calls)
        self._blueprint = replace(self._blueprint, routes={k: e.route for k, e in listed.items()})
        key = digest([self.digest, self._world.files, [each.model_dump() for each in calls]])
        found = recall_or_find(key, self._blueprint, listed, tasks)
        self._blueprint = replace(self._blueprint, noise=found.noise)
        self.tools = {name: self._classify(each, found) for name, each in listed.items()}
        for name, line in lines.items():
            self.tools[name] = self._apply(line, self.tools[name])
        self.doubts = [f"{self._world.at}: {each}" for each in found.doubts]
        return found

    def list_items(self, calls: Sequence[Call]) -> Iterator[Item]:
        """The files that some calls write. People say a file's name, and the folder it goes to."""
        named: dict[str, str] = {}
        for call in (each for each in calls if each.tool in self.tools):
            tool, said = self.tools[call.tool], []
            names = (
                k for k, each in tool.parameters.items() if tool.changes and each.kind == FILES
            )
            for path in (
                str(each) for name in names for each in elements(call.arguments.get(name))
            ):
                inside = PurePosixPath(path.removeprefix(WORKSPACE))
                said.append(inside.parent.name if inside.name in said else inside.name)
                named.setdefault(path, said[-1])
        return (Item(kind=FILES, id=path, title=title) for path, title in named.items())

    def open(self, user: Contact, answers: Answers | None) -> ServerWorld:
        return ServerWorld(self._blueprint, self.tools, user, answers)

    def _find_tool(self, line: ToolLine) -> str:
        name = self._catalogue.spellings.get(line.name, line.name)
        require_known(line.at, "tool", name, self._catalogue.tools, "the config")
        return name

    def _require_given_the_state(self, listed: Mapping[str, Listed], calls: Sequence[Call]) -> None:
        """Refuse a server that could write and has not been told where, before any call."""
        for server in self._blueprint.servers:
            tools = {name: e for name, e in listed.items() if e.route.server == server.name}
            is_told = any(WORKSPACE in str(call.arguments) for call in calls if call.tool in tools)
            writes = [name for name, each in tools.items() if each.seems_to_write]
            if writes and not (server.is_given_the_state or is_told):
                raise Mistake(
                    self._world.at,
                    f"the server {server.name!r} can write, as with {writes[0]}, and is never "
                    f"given {STATE}, so its state seems to be elsewhere. {ELSEWHERE} If it keeps "
                    f'its files in its working directory, give it "cwd": "{STATE}".',
                )

    def _classify(self, listed: Listed, found: Findings) -> OwnTool:
        """A read or a write: by what it was seen to do, or its annotation, or else its name."""
        tool, name = listed.tool, listed.tool.name
        takes_sql = any(is_named("query", each) for each in tool.needs) and self.start.tables
        is_known_read = not takes_sql and (name in found.quiet or is_named("reads", name))
        is_unsure = listed.read_only is None and not is_known_read
        if not (name in found.kinds or listed.seems_to_write or is_unsure):
            return tool
        kind = found.kinds.get(name) or guess_kind(spaced(name), self.start.has_repository)
        update = {
            "changes": kind,
            "by_effect": True,
            "undoable": listed.destructive is False or kind in (HEAD, STAGED),
            "shown_by": found.reads.get(name, ()),
            "table_reads": found.table_reads.get(name, {}),
        }
        return draft_phrases(tool.model_copy(update=update))

    def _apply(self, line: ToolLine, tool: OwnTool) -> OwnTool:
        """Let the author's line overrule what was found."""
        said = {
            k: v for k, v in line.options.items() if v not in (None, "", []) and k != "read_only"
        }
        if said and not tool.changes:
            raise Mistake(line.at, f"{tool.name} only reads. If it writes, add read_only=False.")
        records: dict[str, dict[str, dict[str, object]]] = {kind: {} for kind in (FILES, *KINDS)}
        options = said | {"app": tool.app}
        made = make_tool(tool.name, tool.description, tool.json_schema, options, records, line.at)
        update: dict[str, Any] = {
            key: getattr(made, key) for key in ("does", "wants_more", "undoable") if key in said
        }
        if person := said.get("person"):
            update["parameters"] = tool.parameters | {person: made.parameters[person]}
        if names := said.get("shown_by"):
            tried = {read.tool: read for read in tool.shown_by}
            named = [self._catalogue.spellings.get(each, each) for each in elements(names)]
            update["shown_by"] = tuple(
                tried.get(each) or with_reads(made, each, self.tools).shown_by[0] for each in named
            )
        return tool.model_copy(update=update | {"at": line.at})
