"""A SQLite database as records, of which only the changed rows are read again.

Each large table gets temporary triggers that name the rows which a statement touches. They only
call a function, so they write nothing and move no counter that a tool could return. A small table
is read whole after a write, and so is any table whose triggers could have missed one.
"""

import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from backdrop.engines.own.data import Fields, plain
from backdrop.engines.own.databases import (
    UNSEEN_WRITES,
    copy_behind,
    list_sharing,
    quoted,
    rows,
    select,
)
from backdrop.engines.own.tables import Table

SMALL = 50

_TABLES = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
_STORED = {int, float, str, bytes, type(None)}
_NOTE = "backdrop_note"
_TRIGGERS = f"SELECT name FROM sqlite_temp_master WHERE name GLOB '{_NOTE}_*'"
_EVENTS = {"INSERT": ("NEW",), "DELETE": ("OLD",), "UPDATE": ("OLD", "NEW")}

Row = tuple[Any, ...]


def list_tables(connection: sqlite3.Connection) -> list[str]:
    return [row["name"] for row in rows(connection, _TABLES)]


def count_rows(connection: sqlite3.Connection, table: str) -> int:
    return int(select(connection, f"SELECT count(*) FROM {quoted(table)}").fetchone()[0])


@dataclass(frozen=True)
class _Shape:
    """How a table is read. A row is its rowid, or else 0, and then the values of `columns`."""

    query: str
    columns: tuple[str, ...]
    keys: tuple[str, ...]
    has_rowid: bool
    replaces: bool
    """Whether a write can push out a row with another key, which fires no trigger."""

    def name_rows(self, found: list[Row]) -> list[str]:
        keys = map(itemgetter(*(self.columns.index(key) + 1 for key in self.keys)), found)
        return list(map(str, keys) if len(self.keys) == 1 else map(_name_key, keys))


def _name_key(key: Row) -> str:
    return "/".join(map(str, key))


def _find_shape(connection: sqlite3.Connection, name: str) -> _Shape:
    table = quoted(name)
    keys = tuple(c["name"] for c in rows(connection, f"PRAGMA table_info({table})") if c["pk"])
    listed = "*" if keys else "rowid AS rowid, *"
    try:
        cursor = select(connection, f"SELECT _rowid_ + 0, {listed} FROM {table} LIMIT 0")
        rank = "_rowid_ + 0"
    except sqlite3.OperationalError:  # It is WITHOUT ROWID.
        cursor, rank = select(connection, f"SELECT 0, {listed} FROM {table} LIMIT 0"), "0"
    columns = tuple(column[0] for column in cursor.description[1:])
    unique = any(each["unique"] for each in rows(connection, f"PRAGMA index_list({table})"))
    return _Shape(
        query=f"SELECT {rank}, {listed} FROM {table}",
        columns=columns,
        keys=keys or ("rowid",),
        has_rowid=rank != "0",
        replaces=unique or list(map(str.lower, columns)).count("rowid") > 1,
    )


class Rows(Table):
    """A table that keeps each record as a tuple, since there can be a million."""

    def __init__(
        self, shape: _Shape, base: dict[str, Row], edits: dict[str, Any], shares_ids: bool = False
    ) -> None:
        super().__init__(base, edits)
        self.shape = shape
        self.shares_ids = shares_ids
        """Whether rows have keys that read alike, such as two NULLs. The last such row stands."""

    def find_key(self, id_: str) -> Row | None:
        row = self.stored(id_)
        return row and tuple(row[self.shape.columns.index(key) + 1] for key in self.shape.keys)

    def _unpack(self, stored: Row) -> Fields:
        fields: Fields = plain(dict(zip(self.shape.columns, stored[1:], strict=True)))
        return fields

    def __iter__(self) -> Iterator[str]:
        if not self.edits:
            return iter(self.base)
        return iter(self.sort([id_ for id_ in self.base | self.edits if id_ in self]))

    def __len__(self) -> int:
        edits = self.edits.items()
        return len(self.base) + sum((row is not None) - (id_ in self.base) for id_, row in edits)

    def write_out(self) -> Iterator[str]:
        yield repr(self.shape.columns)
        stored = map(self.stored, self) if self.edits else iter(self.base.values())
        while some := list(islice(stored, 10_000)):
            yield repr(some)

    def sort(self, ids: Collection[str]) -> list[str]:
        def rank(id_: str) -> Any:
            if self.shape.has_rowid:
                return self.stored(id_)[0]
            key = self.find_key(id_) or ()
            return [(isinstance(each, bytes), isinstance(each, str), each) for each in key]

        return sorted((id_ for id_ in ids if id_ in self), key=rank)


def _fetch(connection: sqlite3.Connection, shape: _Shape, where: str = "", key: Row = ()) -> Any:
    """Rows by their ids."""
    found = select(connection, shape.query + where, key).fetchall()
    ids = shape.name_rows(found)
    if not set(map(type, chain.from_iterable(found))) <= _STORED:  # The user has converters.
        found = [tuple(map(plain, row)) for row in found]
    return dict(zip(ids, found, strict=True))


def _match(shape: _Shape) -> str:
    return " WHERE " + " AND ".join(f"{quoted(key)} IS ?" for key in shape.keys)


@dataclass
class Database:
    """Follows the database behind a connection, whichever connection writes to it."""

    connection: sqlite3.Connection
    follows: bool
    tables: dict[str, Rows] = field(default_factory=dict)
    _stamp: object = None
    _schema: object = None
    _followed: list[str] = field(default_factory=list)
    _touched: dict[str, set[Row]] = field(default_factory=dict)
    _is_private: bool = False

    def read(self) -> dict[str, Rows]:
        connection = self.connection
        # Most calls only read, and a database can tell that it has not changed.
        stamp = connection.total_changes, rows(connection, "PRAGMA data_version")
        if self._read_schema() != self._schema:
            self._read_all()
        elif stamp != self._stamp or self._touched:
            for name, table in self.tables.items():
                if name not in self._followed:
                    self.tables[name] = self._read_table(name, table.shape)
                elif name in self._touched:
                    self.tables[name] = self._read_touched(name, table)
        self._stamp = stamp
        self._touched.clear()
        return self.tables

    def _read_all(self) -> None:
        connection, declared = self.connection, rows(self.connection, _TABLES)
        names = [each["name"] for each in declared]
        self.tables = {
            name: self._read_table(name, _find_shape(connection, name)) for name in names
        }
        # A virtual table takes no trigger, and writes to the tables behind it in its own ways.
        virtual = tuple(
            f"{each['name']}_" for each in declared if each["sql"].startswith("CREATE VIRTUAL")
        )
        # A trigger elsewhere makes it write at other moments, so it had better be worth that.
        most = 400 * SMALL if virtual else SMALL
        self._followed = [
            name
            for name, table in self.tables.items()
            if self.follows and len(table) > most and not f"{name}_".startswith(virtual)
        ]
        self._is_private = not copy_behind(connection)
        if self.follows:
            for each in list_sharing(connection, self._add_triggers):
                self._add_triggers(each)
        self._schema = self._read_schema()

    def _read_schema(self) -> object:
        """What moves when a table or a trigger does, or when an unknown connection writes."""
        others = ["data_version"] if self._is_private else []
        names = ("main.schema_version", "temp.schema_version", *others)
        versions = [select(self.connection, f"PRAGMA {name}").fetchall() for name in names]
        return versions, len(UNSEEN_WRITES)

    def _read_table(self, name: str, shape: _Shape) -> Rows:
        now, old = _fetch(self.connection, shape), self.tables.get(name)
        if shape.replaces and len(now) < count_rows(self.connection, name):
            return Rows(shape, now, {}, shares_ids=True)
        if old is None or old.shape.columns != shape.columns or len(old.base) <= SMALL:
            return Rows(shape, now, {})
        edits = {id_: row for id_, row in now.items() if old.base.get(id_) != row}
        return Rows(shape, old.base, edits | dict.fromkeys(old.base.keys() - now.keys()))

    def _read_touched(self, name: str, table: Rows) -> Rows:
        shape, keys = table.shape, self._touched[name]
        edits: dict[str, Row | None] = dict.fromkeys(map(_name_key, keys))
        shares_ids = len(edits) < len(keys) or any(
            None in key or table.find_key(_name_key(key)) not in (None, key) for key in keys
        )
        if shares_ids or table.shares_ids or len(keys) > len(table.base) // 4:
            return self._read_table(name, shape)
        for key in keys:
            edits |= _fetch(self.connection, shape, _match(shape), key)
        now = Rows(shape, table.base, table.edits | edits)
        if shape.replaces and len(now) != count_rows(self.connection, name):
            return self._read_table(name, shape)
        return now

    def _add_triggers(self, connection: sqlite3.Connection) -> None:
        try:
            connection.create_function(_NOTE, -1, self._note)
            (patience,) = select(connection, "PRAGMA busy_timeout").fetchone()
            # A tool may connect while it holds a lock, for which it would be vain to wait.
            connection.execute("PRAGMA busy_timeout = 0")
            try:
                for each in rows(connection, _TRIGGERS):
                    connection.execute(f"DROP TRIGGER temp.{each['name']}")
                for trigger in self._write_triggers():
                    connection.execute(trigger)
                connection.commit()
            finally:
                connection.execute(f"PRAGMA busy_timeout = {patience}")
        except sqlite3.Error:
            self._followed = []

    def _write_triggers(self) -> Iterator[str]:
        for number, name in enumerate(self._followed):
            keys = self.tables[name].shape.keys
            for event, sides in _EVENTS.items():
                listed = (", ".join(f"{side}.{quoted(key)}" for key in keys) for side in sides)
                notes = ", ".join(f"{_NOTE}({number}, {each})" for each in listed)
                yield (
                    f"CREATE TEMP TRIGGER {_NOTE}_{number}_{event} AFTER {event} "
                    f"ON main.{quoted(name)} BEGIN SELECT {notes}; END"
                )

    def _note(self, number: int, *key: Any) -> None:
        if number < len(self._followed):
            self._touched.setdefault(self._followed[number], set()).add(key)

    def set_field(self, name: str, id_: str, column: str, text: str) -> None:
        table = self.tables[name]
        update = f"UPDATE {quoted(name)} SET {quoted(column)} = ?{_match(table.shape)}"
        self.connection.execute(update, [text, *(table.find_key(id_) or ())])

    def list_unfollowed(self) -> list[str]:
        """The large tables that are read whole after every write."""
        large = (name for name, table in self.tables.items() if len(table) > 400 * SMALL)
        return [name for name in large if name not in self._followed]
