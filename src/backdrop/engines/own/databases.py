"""Keeping SQLite in memory, where a fork copies it and no episode can change a user's file."""

import os
import shutil
import sqlite3
import sqlite3.dbapi2
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

COPIES: dict[Path, sqlite3.Connection] = {}
"""By its file, a connection that keeps each copy alive."""

UNSEEN_WRITES: list[str] = []
"""Each act after which a database may have changed with no trigger fired."""

_opened: dict[sqlite3.Connection, Path | None] = {}
_on_connect: dict[Path, list[Callable[[sqlite3.Connection], None]]] = {}
_connect = sqlite3.connect
_WAL_FLAGS = slice(18, 20)
_FACTORY = 4  # Its place among the arguments of `connect` that follow the database.
_copying = False


class Connection(sqlite3.Connection):
    """A connection that tells of the writes which no trigger sees."""

    def blobopen(self, *args: Any, **options: Any) -> sqlite3.Blob:
        if not options.get("readonly"):
            UNSEEN_WRITES.append("blobopen")
        return super().blobopen(*args, **options)

    def deserialize(self, *args: Any, **options: Any) -> None:
        UNSEEN_WRITES.append("deserialize")
        super().deserialize(*args, **options)


def keep_in_memory() -> None:
    """From now on, connecting to a file gives this process's copy of it."""
    sqlite3.connect = sqlite3.dbapi2.connect = _redirected  # type: ignore[assignment]
    sys.addaudithook(_refuse_files)


def _file(database: Any) -> Path | None:
    name = os.fsdecode(database)
    if name.startswith("file:"):
        parts = urlsplit(name)
        query = parse_qs(parts.query)
        if query.get("mode") == ["memory"] or query.get("vfs") == ["memdb"]:
            return None
        name = unquote(parts.path)
    return None if name in ("", ":memory:") else Path(name).resolve()


def _redirected(database: Any, *args: Any, **options: Any) -> sqlite3.Connection:
    if file := _file(database):
        if file not in COPIES:
            COPIES[file] = _copy(file, _address(len(COPIES)))
        database, options["uri"] = _address(list(COPIES).index(file)), True
    if len(args) <= _FACTORY:
        options.setdefault("factory", Connection)
    # An unnamed database would spill into a temporary file, which forks would share.
    connection: sqlite3.Connection = _connect(database or ":memory:", *args, **options)
    # Moving the temporary store drops the triggers in it, and this is where users move it to.
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.set_authorizer(_authorize)
    _opened[connection] = file
    for prepare in _on_connect.get(file, ()) if file else ():
        prepare(connection)
    return connection


def list_sharing(
    connection: sqlite3.Connection, prepare_later: Callable[[sqlite3.Connection], None]
) -> list[sqlite3.Connection]:
    """The open connections to a connection's database. Later ones are given to `prepare_later`."""
    if not (file := copy_behind(connection)):
        return [connection]
    if prepare_later not in _on_connect.setdefault(file, []):
        _on_connect[file].append(prepare_later)
    return list(dict.fromkeys([connection, *(c for c, to in _opened.items() if to == file)]))


def end_transactions(keep: bool) -> None:
    """Commit or roll back every connection, even one that a tool left open with its lock."""
    for connection in list(_opened):
        try:
            if keep:
                connection.commit()
            else:
                connection.rollback()
        except sqlite3.ProgrammingError:  # It is closed, or another thread's.
            del _opened[connection]


def in_memory() -> list[sqlite3.Connection]:
    """The open connections that are to no file, wherever the user's code keeps them."""
    return [connection for connection, to_file in _opened.items() if not to_file]


def _address(number: int) -> str:
    return f"file:/backdrop-{number}?vfs=memdb"


def _copy(file: Path, address: str) -> sqlite3.Connection:
    global _copying
    copy = _connect(address, uri=True, timeout=0, factory=Connection)
    if not file.is_file() or not file.stat().st_size:
        return copy
    # Even reading a database can write beside it, so SQLite never gets the user's own file.
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", "-wal"):
            if Path(f"{file}{suffix}").exists():
                shutil.copyfile(f"{file}{suffix}", f"{folder}/copy{suffix}")
        _copying = True
        try:
            with closing(_connect(f"{folder}/copy")) as source:
                image = bytearray(source.serialize())
        finally:
            _copying = False
    image[_WAL_FLAGS] = b"\1\1"  # Memory has no write-ahead log.
    with closing(_connect(":memory:")) as loaded:
        loaded.deserialize(image)
        loaded.backup(copy)
    return copy


def _authorize(action: int, name: str | None, value: str | None, *_: object) -> int:
    moves_store = action == sqlite3.SQLITE_PRAGMA and str(name).lower().startswith("temp_store")
    if moves_store and value and value.lower() not in ("memory", "2"):
        UNSEEN_WRITES.append("temp_store")
    attaches_a_file = action == sqlite3.SQLITE_ATTACH and name not in ("", ":memory:")
    return sqlite3.SQLITE_DENY if attaches_a_file else sqlite3.SQLITE_OK


def _refuse_files(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "sqlite3.connect" and not _copying and _file(arguments[0]):
        raise RuntimeError("open the database with sqlite3.connect, which gives a private copy")


def copy_behind(connection: sqlite3.Connection) -> Path | None:
    """The file whose copy a connection is to, if any."""
    name = rows(connection, "PRAGMA database_list")[0]["file"]
    return next((f for n, f in enumerate(COPIES) if name == f"/backdrop-{n}"), None)


def select(connection: sqlite3.Connection, query: str, values: Sequence[Any] = ()) -> Any:
    """A cursor of tuples, whatever row factory the user has set."""
    cursor = connection.cursor()
    cursor.row_factory = None
    return cursor.execute(query, values)


def rows(connection: sqlite3.Connection, query: str) -> list[dict[str, Any]]:
    cursor = select(connection, query)
    names = [column[0] for column in cursor.description or ()]
    return [dict(zip(names, row, strict=True)) for row in cursor]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
