"""Reading a file as records: a text is one, and JSON, JSON Lines and SQLite have many.

A record's id starts with the file's path, as in `shop.db/orders/7` or `tasks.json/open/3`.
"""

import json
import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from backdrop.digests import short_digest
from backdrop.engines.own.databases import quoted
from backdrop.engines.own.state import KEYS, Fields, digest, plain

KEYLESS = "#"
"""Starts the id of a record that has no key, and is known by a digest of its fields."""

_LONGEST_TEXT = 1_000_000
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SQLITE = b"SQLite format 3\0"
# A store's counters and time stamps change with every write, and belong to none.
_BOOKKEEPING = re.compile(
    r"(next|last|max)_?\w*id|counter|(last_?)?(updated|modified)(_?at)?", re.I
)

Records = dict[str, Fields]


def is_database(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(len(_SQLITE)) == _SQLITE


def copy_file(file: Path, copy: Path) -> None:
    """Copy a file, and with a database the log that holds its latest commits."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, copy, follow_symlinks=False)
    if is_database(file) and (log := Path(f"{file}-wal")).is_file():
        shutil.copy(log, f"{copy}-wal")


def read_versions(name: str, old: Path | None, new: Path | None) -> tuple[Records, Records]:
    """The records of two versions of a file. Rows that a database kept as they were are left out.

    A database must be a private copy, since even reading one can write beside it.
    """
    if any(file and is_database(file) for file in (old, new)):
        try:
            return _read_differing_rows(name, old, new)
        except sqlite3.DatabaseError:
            pass  # One of the two is damaged, or no database, so both count as plain files.
    return _read_file(name, old), _read_file(name, new)


def count_records(file: Path) -> int:
    """How many records a JSON file has."""
    return len(_read_file("", file)) if file.suffix in _JSON_SUFFIXES and file.is_file() else 0


def count_rows(file: Path) -> dict[str, int]:
    """How many rows each table has, if the file is a database."""
    if not is_database(file):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        copy_file(file, copy := Path(folder, "copy"))
        try:
            with closing(sqlite3.connect(copy)) as database:
                return {
                    table: database.execute(f"SELECT count(*) FROM {quoted(table)}").fetchone()[0]
                    for table in _list_tables(database)
                }
        except sqlite3.DatabaseError:
            return {}


def read_content(content: bytes) -> Fields:
    """The field that holds a file's text, or a digest where it has none to show."""
    try:
        if len(content) <= _LONGEST_TEXT and b"\0" not in content:
            return {"content": content.decode()}
    except UnicodeDecodeError:
        pass
    return {"digest": short_digest(content)}


def _read_file(name: str, file: Path | None) -> Records:
    if not file:
        return {}
    if file.is_symlink():
        return {name: {"path": name, "link": str(file.readlink())}}
    content = file.read_bytes()
    if file.suffix not in _JSON_SUFFIXES or (data := _parse(content, file.suffix)) is None:
        return {name: {"path": name} | read_content(content)}
    records = {name: {"path": name}}
    if _is_collection(data):
        return records | dict(_list_members(name, data))
    for key, value in data.items() if isinstance(data, dict) else [("value", data)]:
        if _is_collection(value):
            records.update(_list_members(f"{name}/{key}", value))
        elif not _BOOKKEEPING.fullmatch(key):
            records[name][key] = value
    return records


def _parse(content: bytes, suffix: str) -> Any:
    """JSON or JSON Lines, which some servers also keep in `.json` files. None if it is neither."""
    if suffix == ".json":
        try:
            return plain(json.loads(content))
        except (ValueError, RecursionError):
            pass
    try:
        return [plain(json.loads(line)) for line in content.splitlines() if line.strip()]
    except (ValueError, RecursionError):
        return None


def _is_collection(value: Any) -> bool:
    members = value.values() if isinstance(value, dict) else value
    return isinstance(value, list | dict) and all(isinstance(each, dict) for each in members)


def _list_members(prefix: str, collection: Any) -> Iterator[tuple[str, Fields]]:
    if isinstance(collection, dict):
        yield from ((f"{prefix}/{key}", each) for key, each in collection.items())
        return
    seen: Counter[str] = Counter()
    for each in collection:
        keys = (each[key] for key in ("id", "_id", "uuid", *KEYS) if key in each)
        key = str(next(keys, None) or KEYLESS + digest(each))
        seen[key] += 1
        yield f"{prefix}/{key}" + (f"~{seen[key]}" if seen[key] > 1 else ""), each


def _list_tables(database: sqlite3.Connection, schema: str = "main") -> dict[str, list[Any]]:
    """Each table's columns. A virtual table and its shadows are an index of the others."""
    listed = database.execute(f"SELECT name, sql FROM {schema}.sqlite_master WHERE type = 'table'")
    tables = dict(listed.fetchall())
    virtual = [name for name, sql in tables.items() if sql.upper().startswith("CREATE VIRTUAL")]
    return {
        name: database.execute(f"PRAGMA {schema}.table_info({quoted(name)})").fetchall()
        for name in tables
        if name not in virtual and not name.startswith(("sqlite_", *(f"{v}_" for v in virtual)))
    }


def _read_differing_rows(name: str, old: Path | None, new: Path | None) -> tuple[Records, Records]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.text_factory = lambda text: text.decode(errors="backslashreplace")
        for schema, file in (("old", old), ("new", new)):
            database.execute(f"ATTACH ? AS {schema}", [str(file or ":memory:")])
        tables = {schema: _list_tables(database, schema) for schema in ("old", "new")}

        def read(schema: str, other: str) -> Records:
            records: Records = {}
            for table, columns in tables[schema].items():
                names = [column[1] for column in columns]
                records[f"{name}/{table}"] = {"table": table, "columns": names}
                keys = [column[1] for column in columns if column[5]]
                selected = ", ".join([*map(quoted, names), *([] if keys else ["rowid"])])
                query = f"SELECT {selected} FROM {schema}.{quoted(table)}"
                if tables[other].get(table) == columns:
                    query += f" EXCEPT SELECT {selected} FROM {other}.{quoted(table)}"
                for row in database.execute(query):
                    fields = plain(dict(zip(names, row, strict=False)))
                    key = "/".join(str(fields[each]) for each in keys) or row[-1]
                    records[f"{name}/{table}/{key}"] = fields
            return records

        return read("old", "new"), read("new", "old")
