"""AppWorld's databases: a start copy and a live copy, and a watch on the live one.

Both are loaded once, before any fork. A world then adds only its task's own changes.
"""

import json
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from appworld.apps import get_all_apps
from appworld.apps.model_lib import Database, ModelHashHandler, apply_db_changes
from appworld.collections.models import ModelCollection, ModelCollectionPair
from aw_speedups.indexes import add_indexes
from aw_speedups.records import forget_loaded, keep_loaded, quicken
from aw_speedups.warming import warm_models

Json = dict[str, Any]
Key = tuple[str, int]

APPS: list[str] = get_all_apps(skip_admin=False)
START, LIVE = ":memory:task_input-world", ":memory:task_output-world"

_PEOPLE = (
    "assignee",
    "assigner",
    "debtor",
    "friend",
    "invitee",
    "invitor",
    "participant",
    "payer",
    "receiver",
    "recipient",
    "sender",
    "user",
)
# Nothing that an agent does is judged by these, and a report has a place of its own.
_UNWATCHED = ("admin", "api_docs", "supervisor")
_LARGEST_IMAGE = 1 << 29  # SQLite lets an image grow to twice this.
_CACHED_PAGES = 32


class DamagedTask(Exception):
    """A task's files cannot be loaded. The host knows this class by its name."""


def _open(home: str) -> tuple[Any, dict[str, sqlite3.Connection]]:
    models = ModelCollection.load(home, load_apps=APPS)
    return models, {app: models[app].SQLModel.db.connection for app in APPS}


def _fill(file: Path, *databases: sqlite3.Connection) -> None:
    """Hold a database as one image, if it can be, which forks then read without copying it.

    An ordinary in-memory database marks each page that it reads, so a fork would copy them all.
    """
    with closing(sqlite3.connect(file)) as source:
        fits = 0 < file.stat().st_size < _LARGEST_IMAGE and hasattr(source, "serialize")
        if not fits or source.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            for database in databases:
                source.backup(database)
            return
        databases[0].deserialize(source.serialize())
    add_indexes(databases[0])
    image = databases[0].serialize()
    for database in databases:
        database.deserialize(image)
        database.execute(f"PRAGMA cache_size = {_CACHED_PAGES}")
        # An image that outgrows its room is moved whole, to twice as much. Let that happen now.
        database.executescript("BEGIN; CREATE TABLE room AS SELECT zeroblob(500000); ROLLBACK")


class Databases:
    def __init__(self) -> None:
        self._start_models, self.start = _open(START)
        self.models, self.live = _open(LIVE)
        for app in APPS:
            _fill(Path("data", "base_dbs", f"{app}.db"), self.start[app], self.live[app])
        self.tables: dict[str, str] = {
            f"{app}.{name}": model.__tablename__
            for app in APPS
            if app not in _UNWATCHED
            for name, model in self.models[app].items()
            if name != "SQLModel"
        }
        self._touched: dict[Key, Json | None] = {}
        self._original: dict[Key, Json | None] = {}
        self._addresses: dict[Key, str] = {}
        for kind, table in self.tables.items():
            self._watch(kind, table)
        # An evaluator switches between the copies dozens of times, and each switch asks again.
        details = cache(Database._get_engine_to_details)
        Database._get_engine_to_details = staticmethod(details)
        for models in (self._start_models, self.models):
            models.reset_db_home_path()
        every = [model for app in APPS for model in self.models[app].SQLModel.models()]
        quicken(every)
        keep_loaded(self.models.api_docs.ApiDoc)
        warm_models(every)

    def _watch(self, kind: str, table: str) -> None:
        """Have SQLite itself report each row before it changes, whichever API changes it."""
        database = self.live[kind.partition(".")[0]]
        database.create_function("touched", 3, self._note)
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
        old = "json_object({})".format(", ".join(f"'{name}', OLD.\"{name}\"" for name in columns))
        for event, row, before in (
            ("INSERT", "NEW", "NULL"),
            ("UPDATE", "OLD", old),
            ("DELETE", "OLD", old),
        ):
            database.execute(
                f"CREATE TEMP TRIGGER watch_{table}_{event} AFTER {event} ON main.{table} "
                f"BEGIN SELECT touched('{kind}', {row}.id, {before}); END"
            )

    def _note(self, kind: str, id_: int, before: str | None) -> None:
        self._touched.setdefault((kind, id_), json.loads(before) if before else None)

    def load_task(self, folder: Path) -> None:
        for app in APPS:
            whole, changes = folder / f"{app}.db", folder / f"{app}.jsonl"
            try:
                if whole.exists():
                    with closing(sqlite3.connect(whole)) as source:
                        source.backup(self.start[app])
                        source.backup(self.live[app])
                    forget_loaded()
                elif changes.exists():
                    apply_db_changes(self.start[app], str(changes))
                    self.tracker(app).add_changes(apply_db_changes(self.live[app], str(changes)))
                else:
                    raise FileNotFoundError("it is missing")
            except Exception as error:
                raise DamagedTask(f"dbs/{changes.name}: {error}".replace("\n", " ")) from error
        for home in (START, LIVE):
            ModelHashHandler.load(str(folder), home)
        self.loaded = {app: len(self.tracker(app).changes) for app in APPS}
        self._touched.clear()

    def forget_changes(self) -> None:
        """For when the databases have been put back as they were loaded."""
        for app in APPS:
            del self.tracker(app).changes[self.loaded[app] :]
        self._touched, self._original, self._addresses = {}, {}, {}

    def tracker(self, app: str) -> Any:
        return self.models[app].SQLModel.db.tracker

    def make_start(self) -> None:
        """Make what has been planted in the live copy part of the start state."""
        for app in APPS:
            for statement, parameters, many in self.tracker(app).changes[self.loaded[app] :]:
                (self.start[app].executemany if many else self.start[app].execute)(
                    statement, parameters
                )
            self.start[app].commit()
            ModelHashHandler.data[START][app] = ModelHashHandler.data[LIVE][app].copy()
        self._touched.clear()

    def pair(self) -> Any:
        """What an evaluator compares."""
        for models in (self._start_models, self.models):
            models.clear_ids_record_hashes()
        return ModelCollectionPair(START, self._start_models, LIVE, self.models)

    def saved(self) -> Json:
        """The files of a stock experiment's `dbs` folder."""
        files = {
            f"{app}.jsonl": "".join(json.dumps(each) + "\n" for each in self.tracker(app).changes)
            for app in APPS
        }
        return files | {"model_hashes.json": json.dumps(ModelHashHandler.data[LIVE])}

    def rows(self, kind: str, where: str = "1", *values: object) -> list[Json]:
        cursor = self.live[kind.partition(".")[0]].execute(
            f"SELECT * FROM {self.tables[kind]} WHERE {where} ORDER BY id", values
        )
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def readable(self, kind: str, row: Json | None) -> Json | None:
        """A row with its lists parsed, and an address beside each reference to a user."""
        if row is None:
            return None
        fields = {name: _parsed(name, value) for name, value in row.items()}
        app = kind.partition(".")[0]
        for role in _PEOPLE:
            if fields.get(f"{role}_id") is not None:
                fields[f"{role}_address"] = self.address(app, fields[f"{role}_id"])
            if fields.get(f"{role}_ids") is not None:
                fields[f"{role}_address"] = [self.address(app, i) for i in fields[f"{role}_ids"]]
        return {name: fields[name] for name in fields if name not in ("record_hash", "password")}

    def address(self, app: str, user: int) -> str:
        if (app, user) not in self._addresses:
            row = next(iter(self.rows(f"{app}.User", "id = ?", user)), {})
            self._addresses[app, user] = row.get("email") or row.get("phone_number") or ""
        return self._addresses[app, user]

    def take_changes(self) -> list[Json]:
        """What has changed since this was last asked."""
        touched, self._touched = self._touched, {}
        self._original = touched | self._original
        return self._changes(touched)

    def diff(self) -> list[Json]:
        return self._changes(self._original)

    def _changes(self, before: dict[Key, Json | None]) -> list[Json]:
        found = []
        for (kind, id_), row in sorted(before.items()):
            old = self.readable(kind, row)
            new = self.readable(kind, next(iter(self.rows(kind, "id = ?", id_)), None))
            if old != new:
                found.append({"kind": kind, "id": str(id_), "before": old, "after": new})
        return found


def _parsed(name: str, value: Any) -> Any:
    if isinstance(value, str) and name.endswith(("_ids", "_days", "relationships", "tags")):
        return json.loads(value)
    # JSON from SQLite has 15 digits, so rows compare equal only at that precision.
    return float(f"{value:.15g}") if isinstance(value, float) else value
