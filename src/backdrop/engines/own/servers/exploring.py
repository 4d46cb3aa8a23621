"""Learning a server by trying it: what the tasks' calls change, and which reads show that."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any

from backdrop.engines.base import Call, Contact, Reply
from backdrop.engines.own.databases import quoted
from backdrop.engines.own.derive_table import shared
from backdrop.engines.own.manifest import OwnTool, Step
from backdrop.engines.own.servers.phrases import is_named
from backdrop.engines.own.servers.tracking import FILES
from backdrop.engines.own.servers.workspace import Blueprint, Workspace
from backdrop.engines.tool_table import ReadTemplate
from backdrop.engines.values import WORKSPACE, elements, shows
from backdrop.errors import EngineError

_FILLINGS_PER_READ = 6


@dataclass(frozen=True)
class Look:
    """One read, made before and after one of a task's calls."""

    step: int
    write: Call
    read: Call
    """Its arguments are templates over the write's."""
    table: str
    """The table that it queries, if it is a query."""
    before: Reply
    after: Reply

    @property
    def shows_it(self) -> bool:
        return self.before.text != self.after.text

    @property
    def merit(self) -> tuple[int, bool, int]:
        """A good read shows what was written, works beforehand too, and is short."""
        values = re.findall(r"[^\W_]{3,}", str(list(self.write.arguments.values())))
        gained = any(shows(self.after.text, v) != shows(self.before.text, v) for v in values)
        return gained, self.before.ok, -len(self.after.text)


@dataclass
class Exploration:
    """The replies to one task's calls, and the reads that were tried around them."""

    steps: list[tuple[Call, Reply]] = field(default_factory=list)
    looks: dict[str, Look] = field(default_factory=dict)
    junk: dict[str, str] = field(default_factory=dict)
    """By server, a line that it printed which was no MCP message."""


class _Spoilt(Exception):
    """A read that was only being tried has changed the copy, or ended its server."""


class Explorer:
    """`hints` says for each tool whether it only reads, or None where its server does not say."""

    def __init__(
        self, tools: Mapping[str, OwnTool], hints: Mapping[str, bool | None], tables: Sequence[str]
    ) -> None:
        self._tools, self._hints, self._tables = tools, hints, tables
        self.changing: set[str] = set()
        """The tools that were tried as reads, and changed the state."""
        self.failing: set[str] = set()

    def explore(self, blueprint: Blueprint, user: Contact, calls: Sequence[Call]) -> Exploration:
        while True:
            try:
                with closing(Workspace(blueprint, user)) as workspace:
                    return self._play(workspace, calls)
            except _Spoilt:
                continue  # There is one tool fewer to try.

    def find_listings(self, instruction: str, found: Exploration) -> dict[int, Step]:
        """By step, the read in which an agent would find what the instruction does not name.

        "Change the date in the launch plan" names no file, but a listing shows `launch.md`.
        """
        listings = {}
        for step, (call, _) in enumerate(found.steps):
            ids = (call.arguments.get(name) for name in self._tools[call.tool].having("id"))
            parts = {part for each in ids for v in elements(each) for part in Path(str(v)).parts}
            names = [part for part in parts if part not in WORKSPACE and part not in instruction]
            options = []
            for look in (each for each in found.looks.values() if each.step == step):
                read = _fill(look.read, call)
                count = sum(name in look.before.text for name in names)
                if count and look.before.ok and not any(n in str(read.arguments) for n in names):
                    options.append(((-count, len(look.before.text)), read, look.before))
            if options:
                listings[step] = Step.from_reply(*min(options, key=itemgetter(0))[1:])
        return listings

    def _play(self, workspace: Workspace, calls: Sequence[Call]) -> Exploration:
        found = Exploration()
        for step, call in enumerate(calls):
            reads = [] if self._hints[call.tool] else list(self._propose_reads(call))
            before = [self._look(workspace, read, call) for read, _ in reads]
            found.steps.append((call, reply := workspace.call(call)))
            for (read, table), old in zip(reads, before, strict=True) if reply.changes else ():
                look = Look(step, call, read, table, old, self._look(workspace, read, call))
                found.looks[f"{step} {read.to_text()}"] = look
        found.junk = {k: each.junk[0] for k, each in workspace.connections.items() if each.junk}
        return found

    def _look(self, workspace: Workspace, read: Call, write: Call) -> Reply:
        try:
            reply = workspace.call(_fill(read, write))
        except EngineError:
            self.failing.add(read.tool)
            raise _Spoilt from None
        if reply.changes:
            self.changing.add(read.tool)
            raise _Spoilt
        return reply

    def _propose_reads(self, call: Call) -> Iterator[tuple[Call, str]]:
        """The reads whose arguments can be filled from a write's, each with its table if any."""
        write = self._tools[call.tool]
        for read in self._tools.values():
            hint = self._hints[read.name]
            takes_queries = any(is_named("query", name) for name in read.needs)
            is_candidate = hint or (hint is None and not is_named("writes", read.name))
            if read.name in self.changing | self.failing:
                continue
            named = [table for table in self._tables if shows(str(call.arguments), table)]
            for table in named if takes_queries and (is_candidate or read is write) else ():
                query = f"SELECT * FROM {quoted(table)}".replace("{", "{{").replace("}", "}}")
                given = {n: query if is_named("query", n) else f"{{{n}}}" for n in read.needs}
                yield Call(tool=read.name, arguments=dict(sorted(given.items()))), table
            if is_candidate and read is not write and not (takes_queries and self._tables):
                names = sorted(read.needs)
                options = [_list_options(read, name, write, call) for name in names]
                for values in itertools.islice(itertools.product(*options), _FILLINGS_PER_READ):
                    given = shared(write, read) | dict(zip(names, values, strict=True))
                    yield Call(tool=read.name, arguments=given), ""


def _fill(read: Call, write: Call) -> Call:
    return Call(tool=read.tool, arguments=ReadTemplate(**dict(read)).fill(write.arguments))


def _list_options(read: OwnTool, name: str, write: OwnTool, call: Call) -> list[Any]:
    """What one argument of a read could be: one of the write's, the folder, or a listed value."""
    wanted = read.parameters[name]
    alike = [
        other
        for other, given in write.parameters.items()
        if other in call.arguments
        and given.many == wanted.many
        and (
            other == name
            or (wanted.role == given.role == "id" and wanted.kind == given.kind)
            or (wanted.role == "word" and given.role in ("id", "word") and given.kind != FILES)
        )
    ]
    schema = read.json_schema["properties"][name]
    described = str(schema.get("description", "")) if isinstance(schema, dict) else ""
    listed = wanted.choices or re.findall(r"(?<!\w)['\"`](\w+)['\"`]", described)
    is_place = (wanted.kind == FILES or is_named("root", name)) and not wanted.many
    slots = [f"{{{other}}}" for other in sorted(alike, key=lambda other: other != name)]
    return [*slots, *([WORKSPACE] if is_place else []), *listed]


def choose_reads(looks: Sequence[Look]) -> tuple[tuple[Call, ...], dict[str, Call]]:
    """From one write's looks: the reads that show it, best first, and the query for each table."""
    by_read: dict[str, list[Look]] = {}
    for look in looks:
        if look.shows_it:
            by_read.setdefault(look.read.to_text(), []).append(look)

    def rank(alike: list[Look]) -> tuple[int, ...]:
        return len(alike), *map(sum, zip(*(look.merit for look in alike), strict=True))

    best = [alike[0] for alike in sorted(by_read.values(), key=rank, reverse=True)]
    reads: dict[str, Call] = {}
    queries: dict[str, Call] = {}
    for look in best:
        reads.setdefault(look.read.tool, look.read)
        if look.table:
            queries.setdefault(look.table, look.read)
    return tuple(reads.values()), queries
