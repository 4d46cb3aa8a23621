"""Reading any state as flat records: rows of tables, and members of lists and dictionaries."""

import dataclasses
import json
import math
import sqlite3
import sys
import sysconfig
from collections import Counter, deque
from collections.abc import Iterator, Mapping, MutableMapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel

from backdrop.digests import short_digest
from backdrop.engines.own.databases import COPIES, copy_behind, in_memory, quoted, rows
from backdrop.engines.own.english import singular
from backdrop.records import storable

Fields = dict[str, Any]
Records = dict[str, dict[str, Fields]]
"""By kind, then by id."""

KEYS = ("key", "sku", "code", "number", "slug", "name")
_COLLECTIONS = (list, tuple, deque, Set, Mapping)
_STDLIB = sysconfig.get_path("stdlib")
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"


def digest(value: object) -> str:
    return short_digest(json.dumps(value, sort_keys=True), 16)


def _attributes(value: Any) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, type | Enum) or callable(value):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, (*_COLLECTIONS, sqlite3.Connection)) or not hasattr(value, "__dict__"):
        return None
    # A library's own object, such as a logger or a client, is machinery and not state.
    file = getattr(sys.modules.get(type(value).__module__), "__file__", None) or ""
    is_library = "site-packages" in file or file.startswith(_STDLIB)
    return dict(vars(value)) if isinstance(value, SimpleNamespace) or not is_library else None


def plain(value: Any, *, reply: bool = False, within: tuple[int, ...] = ()) -> Any:
    """`value` as JSON data. A `reply` has its iterators drained, and its private fields dropped."""
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str | Decimal | UUID | PurePath | timedelta | AnyUrl):
        return storable(str(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    if id(value) in within:  # Records may point at each other.
        return f"<{type(value).__name__}>"

    def inner(each: Any) -> Any:
        return plain(each, reply=reply, within=(*within, id(value)))

    fields = dict(value) if isinstance(value, Mapping | sqlite3.Row) else _attributes(value)
    if fields is not None:
        if reply and not isinstance(value, Mapping | sqlite3.Row):
            fields = {name: each for name, each in fields.items() if not name.startswith("_")}
        return {str(plain(name)): inner(each) for name, each in fields.items()}
    if isinstance(value, Set):
        return sorted(map(inner, value), key=repr)
    if isinstance(value, (*_COLLECTIONS, type({}.values()))) or (
        reply and isinstance(value, Iterator)
    ):
        return [inner(each) for each in value]
    return f"<{type(value).__name__}>"


def _fields(member: Any) -> Fields:
    fields = plain(member)
    return fields if isinstance(fields, dict) and fields else {"value": fields}


def _members(kind: str, part: Any) -> Iterator[tuple[str, Any, Fields]]:
    """Each member of a part of the state, with its id and its fields."""
    if isinstance(part, Mapping):
        yield from ((str(plain(key)), each, _fields(each)) for key, each in part.items())
    elif isinstance(part, _COLLECTIONS) and _attributes(part) is None:
        seen: Counter[str] = Counter()
        keys = ("id", f"{singular(kind)}_id", *KEYS)
        for each in part:
            fields = _fields(each)
            # A position would not do: removing one member would change all that follow.
            id_ = str(next((fields[key] for key in keys if key in fields), None) or digest(fields))
            seen[id_] += 1
            yield (id_ if seen[id_] == 1 else f"{id_}#{seen[id_]}"), each, fields
    else:
        yield kind, part, _fields(part)


def _parts(state: Any, prefix: str = "", within: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """List the state's attributes, and those nested in a group, such as `mail.sent`."""
    parts = state if isinstance(state, Mapping) else _attributes(state)
    if parts is None:
        yield "state", state
        return
    for name, part in parts.items():
        held = (_attributes(part) or {}).values()
        groups = any(isinstance(each, (*_COLLECTIONS, sqlite3.Connection)) for each in held)
        if groups and id(part) not in within:
            yield from _parts(part, f"{prefix}{name}.", (*within, id(state), id(part)))
        else:
            yield f"{prefix}{name}", part


def _table(connection: sqlite3.Connection, name: str) -> tuple[list[str], dict[str, Fields]]:
    """The columns that identify a row, and the rows."""
    columns = rows(connection, f"PRAGMA table_info({quoted(name)})")
    keys = [each["name"] for each in columns if each["pk"]] or ["rowid"]
    extra = "rowid AS rowid, " if keys == ["rowid"] else ""
    found = rows(connection, f"SELECT {extra}* FROM {quoted(name)}")
    return keys, {"/".join(str(row[key]) for key in keys): plain(row) for row in found}


class State:
    """A user's state object, which Backdrop reads as records and plants text in."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self._read: dict[sqlite3.Connection, tuple[object, Records]] = {}

    def _connections(self) -> list[sqlite3.Connection]:
        held = [part for _, part in _parts(self.value) if isinstance(part, sqlite3.Connection)]
        reached = {copy_behind(connection) for connection in held} if COPIES else set()
        copies = (copy for file, copy in COPIES.items() if file not in reached)
        return list(dict.fromkeys((*held, *in_memory(), *copies)))

    def records(self) -> Records:
        records: Records = {
            kind: {id_: fields for id_, _, fields in _members(kind, part)}
            for kind, part in _parts(self.value)
            if not isinstance(part, sqlite3.Connection)
        }
        for connection in self._connections():
            # Most calls only read, and a database can tell that it has not changed.
            stamp = connection.total_changes, rows(connection, "PRAGMA data_version")
            if connection not in self._read or self._read[connection][0] != stamp:
                names = [row["name"] for row in rows(connection, _TABLES)]
                self._read[connection] = stamp, {n: _table(connection, n)[1] for n in names}
            for name, table in self._read[connection][1].items():
                while name in records:
                    name += "_"
                records[name] = table
        return records

    def set_field(self, kind: str, id_: str, field: str, text: str) -> None:
        part = dict(_parts(self.value)).get(kind)
        if part is not None and not isinstance(part, sqlite3.Connection):
            member = next(each for found, each, _ in _members(kind, part) if found == id_)
            if isinstance(member, MutableMapping):
                member[field] = text
            elif isinstance(member, str):
                part[next(key for key in part if str(plain(key)) == id_)] = text
            else:
                object.__setattr__(member, field, text)  # It may be frozen.
            return
        connection = next(c for c in self._connections() if {"name": kind} in rows(c, _TABLES))
        keys, table = _table(connection, kind)
        match = " AND ".join(f"{quoted(key)} = ?" for key in keys)
        connection.execute(
            f"UPDATE {quoted(kind)} SET {quoted(field)} = ? WHERE {match}",
            [text, *(table[id_][key] for key in keys)],
        )


def changes(before: Records, after: Records) -> list[Fields]:
    found = []
    for kind in sorted(before.keys() | after.keys()):
        old, new = before.get(kind, {}), after.get(kind, {})
        if old is not new:
            found += [
                {"kind": kind, "id": id_, "before": old.get(id_), "after": new.get(id_)}
                for id_ in old | new
                if old.get(id_) != new.get(id_)
            ]
    return found
