"""Reading any state as flat records: rows of tables, and members of lists and dictionaries."""

import gc
import hashlib
import json
import sqlite3
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from backdrop.engines.own.data import (
    COLLECTIONS,
    Fields,
    FirstReader,
    Reader,
    attributes,
    digest,
    is_from,
    plain,
)
from backdrop.engines.own.databases import COPIES, copy_behind, in_memory
from backdrop.engines.own.frames import Frame, has_labels, list_columns
from backdrop.engines.own.members import KEYS, Members, is_collection
from backdrop.engines.own.paths import Place, put_text
from backdrop.engines.own.rows import Database, Rows, count_rows, list_tables
from backdrop.engines.own.tables import Records, Table, changes

__all__ = ["KEYS", "Fields", "Records", "State", "changes", "digest", "plain"]

MAX_RECORDS, MAX_ROWS = 200_000, 1_000_000
_FIRST_LIMIT = 20_000


def is_large(records: Records) -> bool:
    """Whether the first release refused a state, so that no stored corpus depends on its survey."""
    return sum(map(len, records.values())) > _FIRST_LIMIT


def _is_frame(value: object) -> bool:
    return is_from("pandas", "DataFrame", value)


def _is_data(name: str, value: object) -> bool:
    """Whether a module's global is state, and not code or something of Backdrop's."""
    is_code = name.startswith("__") or callable(value) or isinstance(value, ModuleType)
    origin = type(value).__module__.partition(".")[0]
    return not is_code and origin not in ("backdrop", "typing", "__future__")


def _list_attributes(holder: Any) -> dict[str, Any] | None:
    if isinstance(holder, ModuleType):
        return {name: each for name, each in vars(holder).items() if _is_data(name, each)}
    return attributes(holder)


def _parts(
    state: Any, frames: bool = True, prefix: str = "", within: tuple[int, ...] = ()
) -> Iterator[tuple[str, Any, Any]]:
    """List the state's attributes, and those nested in a group, such as `mail.sent`.

    Each comes with its kind, and with the object that holds it.
    """
    parts = state if isinstance(state, Mapping) else _list_attributes(state)
    if parts is None:
        yield "state", state, None
        return
    is_globals = "__builtins__" in parts
    for name, part in parts.items():
        if is_globals and not _is_data(name, part):
            continue
        groups = isinstance(part, ModuleType) or any(
            isinstance(each, (*COLLECTIONS, sqlite3.Connection))
            for each in (attributes(part) or {}).values()
        )
        if (groups or (frames and _groups_frames(part))) and id(part) not in within:
            yield from _parts(part, frames, f"{prefix}{name}.", (*within, id(state), id(part)))
        else:
            yield f"{prefix}{name}", part, state


def _groups_frames(part: Any) -> bool:
    if "pandas" not in sys.modules:
        return False
    if isinstance(part, Mapping):
        return _is_frame(next(iter(part.values()), None))
    return any(map(_is_frame, (attributes(part) or {}).values()))


def _choose_id_column(frame: Any, usual: tuple[str, ...]) -> tuple[str, ...]:
    """The column that identifies a frame's rows, if any does."""
    columns = list_columns(frame)
    if has_labels(frame) and frame.index.nlevels == 1 and frame.index.is_unique:
        return (next(iter(columns)),)
    lower = {name.lower().replace(" ", "_"): name for name in columns}
    ids = [name for name in lower if name.endswith("_id") or name == "_id"]
    for name in (lower[each] for each in (*usual[:2], *ids, *usual[2:]) if each in lower):
        if len(set(map(str, columns[name]))) == len(frame):
            return (name,)
    return () if columns else usual


@contextmanager
def undisturbed() -> Iterator[None]:
    """Pause the profiler and the collector, which would make reading several times as slow."""
    profiler, collects = sys.getprofile(), gc.isenabled()
    sys.setprofile(None)
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()
        sys.setprofile(profiler)


class State:
    """A user's state object, which Backdrop reads as records and plants text in.

    The first reading is of everything, and each later one of what has changed since. One that
    `follows` nothing leaves no trace in a database, and is good for a single reading.
    """

    def __init__(self, value: Any, *, follows: bool = True, reader: type[Reader] = Reader) -> None:
        self.value, self._follows, self._reader = value, follows, reader
        self._members: dict[str, Members] = {}
        self._frames: dict[str, Frame] = {}
        self._databases: dict[sqlite3.Connection, Database] = {}
        self._tables: dict[str, tuple[Database, str]] = {}

    def _list_databases(self, parts: list[Any]) -> list[Database]:
        held = [part for part in parts if isinstance(part, sqlite3.Connection)]
        reached = {copy_behind(connection) for connection in held} if COPIES else set()
        copies = (copy for file, copy in COPIES.items() if file not in reached)
        connections = dict.fromkeys((*held, *in_memory(), *copies))
        known = {each: self._databases[each] for each in connections if each in self._databases}
        for each in (each for each in connections if each not in known):
            file = copy_behind(each)
            # A database's triggers tell only one listener.
            taken = file and any(copy_behind(other) == file for other in known)
            known[each] = Database(each, follows=self._follows and not taken)
        self._databases = known
        return [known[each] for each in connections]

    def object_to_size(self) -> str | None:
        """Why the state is too large, if it is. Nothing is read, so the answer comes at once."""
        parts = [part for _, part, _ in _parts(self.value)]
        held = (part for part in parts if not isinstance(part, sqlite3.Connection))
        size = sum(len(part) if is_collection(part) or _is_frame(part) else 1 for part in held)
        if size > MAX_RECORDS:
            return f"the state has {size:,} records, and {MAX_RECORDS:,} is the most."
        connections = [each.connection for each in self._list_databases(parts) if each.follows]
        size = sum(count_rows(each, name) for each in connections for name in list_tables(each))
        if size > MAX_ROWS:
            return f"the state has {size:,} rows in SQLite, and {MAX_ROWS:,} is the most."
        return None

    def records(self) -> Records:
        with undisturbed():
            parts = {kind: part for kind, part, _ in _parts(self.value, self._reader is Reader)}
            records: dict[str, Table] = {
                kind: self._read_part(kind, part)
                for kind, part in parts.items()
                if not isinstance(part, sqlite3.Connection)
            }
            self._tables = {}
            for database in self._list_databases(list(parts.values())):
                for name, table in database.read().items():
                    kind = name
                    while kind in records:
                        kind += "_"
                    records[kind], self._tables[kind] = table, (database, name)
            return records

    def _read_part(self, kind: str, part: Any) -> Table:
        if _is_frame(part) and self._reader is Reader:
            if kind not in self._frames:
                self._frames[kind], self._members[kind] = Frame(), Members(kind)
                self._members[kind].name_by(_choose_id_column(part, self._members[kind].naming))
            self._frames[kind].update(part)
            part = self._frames[kind].rows
        elif kind not in self._members:
            self._members[kind] = Members(kind, self._reader)
        return self._members[kind].read(part)

    def read_afresh(self) -> Records:
        """The records, from a reading of everything that relies on no earlier one."""
        fresh = State(self.value, follows=False)
        for kind in self._frames:
            fresh._frames[kind], fresh._members[kind] = Frame(), Members(kind)
            fresh._members[kind].name_by(self._members[kind].naming)
        return fresh.records()

    def digest(self, written: Collection[str], see: Callable[[str], object] = len) -> str:
        """A digest of the state, whose text is shown to `see`. Tools change the kinds `written`."""
        found = hashlib.sha256()
        with undisturbed():
            for text in self._write_out(written):
                see(text)
                found.update(text.encode(errors="replace"))
        return found.hexdigest()[:16]

    def _write_out(self, written: Collection[str]) -> Iterator[str]:
        """The state as text. A world that the first release could run gets the text it got then."""
        records = self.records()
        if is_large({kind: table for kind, table in records.items() if kind not in self._frames}):
            for kind, table in sorted(records.items()):
                yield kind
                if isinstance(table, Rows):
                    yield from table.write_out()
                else:
                    yield json.dumps(dict(table), sort_keys=True)
            return
        if "numpy" in sys.modules and self._frames.keys().isdisjoint(written):
            records = State(self.value, follows=False, reader=FirstReader).records()
        yield json.dumps(records, sort_keys=True, default=dict)

    def set_text(self, kind: str, id_: str, place: Place, text: str) -> None:
        if kind in self._tables:
            database, name = self._tables[kind]
            database.set_field(name, id_, str(place[0]), text)
            return
        part, holder = next((p, h) for found, p, h in _parts(self.value) if found == kind)
        key, member = self._members[kind].find(id_)
        if _is_frame(part):
            column = list(list_columns(part))[::-1].index(str(place[0]))
            cell = put_text(member[place[0]], place[1:], text)
            if cell is not member[place[0]]:
                part.iat[key, len(part.columns) - 1 - column] = cell
        elif (edited := put_text(member, place, text)) is not member:
            if is_collection(part):
                part[key] = edited
            else:
                put_text(holder, (kind.rpartition(".")[2],), edited)

    def list_slow_parts(self) -> dict[str, str]:
        """By kind, what has its records read again though they have not changed."""
        slow = {
            kind: f"its {name}, which can change unseen"
            for kind, members in self._members.items()
            for name in members.list_opaque()[:1]
        }
        for kind, (database, name) in self._tables.items():
            if name in database.list_unfollowed():
                slow[kind] = "a table that takes no trigger"
        return slow
