"""Compares each quick way inside the AppWorld engine with the way that it stands in for.

It runs in the engine's environment, from a data root. Usage: tuning_checks.py INSIDE CODES REPLY
"""

import gc
import json
import sqlite3
import sys
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

gc.disable()
sys.path.append(sys.argv[1])

import aw_speedups.shortcuts  # noqa: E402, I001 - before the apps, as in the engine
import aw_speedups.indexes  # noqa: E402

aw_speedups.indexes._FEWEST_ROWS = 0  # The town's tables are small.

import aw_engine  # noqa: E402
import aw_speedups.records  # noqa: E402
import aw_state  # noqa: E402
from appworld.apps.model_lib import ModelHashHandler, SQLModel  # noqa: E402
from appworld.common.safety_guard import SafetyGuard  # noqa: E402
from aw_syntax import is_plainly_safe  # noqa: E402
from sqlalchemy import event, inspect  # noqa: E402
from sqlalchemy.orm import Session  # noqa: E402

DATABASES = aw_engine.DATABASES
ODD = [None, True, "1", 1.0, 2**70, "\ud800", "it's", [], (1,), {"id": 1}]


def left_by_warming():
    left = [app for app in aw_state.APPS if DATABASES.tracker(app).changes]
    left += [app for home in ModelHashHandler.data.values() for app in home if home[app]]
    for copy in (DATABASES.live, DATABASES.start):
        for app, database in copy.items():
            with closing(sqlite3.connect(":memory:")) as base:
                aw_state._fill(Path("data/base_dbs", f"{app}.db"), base)
                left += [app] * (database.serialize() != base.serialize())
            left += [app] * database.in_transaction
    return left


@contextmanager
def stock_lookups():
    quick = {name: vars(SQLModel)[name] for name in aw_speedups.records.STOCK}
    for name, function in aw_speedups.records.STOCK.items():
        setattr(SQLModel, name, classmethod(function))
    yield
    for name, method in quick.items():
        setattr(SQLModel, name, method)


def described(value):
    if isinstance(value, list):
        return [described(each) for each in value]
    if not isinstance(value, SQLModel):
        return repr(value)
    state = inspect(value)
    fields = [(k, type(v), repr(v)) for k, v in vars(value).items() if v is not state]
    about = value._db_home_path, value.__fields_set__, state.key, state.detached, state.modified
    return fields, about


def outcome(model, method, arguments, named):
    try:
        return described(getattr(model, method)(*arguments, **named))
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def lookups_of(model):
    yield from ((method, (), {}) for method in ("all", "size", "count", "find_one"))
    if not (records := aw_speedups.records.STOCK["all"](model)[:6]):
        return
    last, ids = records[-1], [each.id for each in reversed(records)]
    yield from (("by_id", (id_,), {}) for id_ in (last.id, 0))
    yield from (("exists", (), {"id": id_}) for id_ in (last.id, 0))
    yield "by_ids", (ids + ids,), {}
    for name in model.__table__.columns.keys():  # noqa: SIM118 - it yields columns
        value = getattr(last, name)
        yield "find_all", (), {name: value}
        if name.endswith("_id") or isinstance(value, bool):
            values = [getattr(each, name) for each in reversed(records)]
            yield "find_all", (), {f"{name}__in": values}
            yield "find_all", (records[::-1],), {name: value}
            yield "find_one", (), {name: value}
            yield "count", (), {name: value}
    if model.__name__ == "Transaction":
        for value in ODD:
            yield "by_id", (value,), {}
            for name in ("id", "id__in", "private", "description", "sender_id__ge", "nothing"):
                yield "find_all", (), {name: value}
        yield "find_all", ([],), {"id": 1}
        yield "find_one", (records,), {"id__in": [1]}


def lookups():
    by_orm, differing, made, quick = [], [], 0, 0
    sent, plans = [], {"ours": [], "others": []}
    for app in aw_state.APPS:
        base = DATABASES.models[app].SQLModel
        event.listen(base.db.engine, "before_cursor_execute", lambda *_: by_orm.append(1))
        base.db.connection.set_trace_callback(sent.append)
        for model in base.models():
            for lookup in lookups_of(model):
                by_orm.clear()
                ours = outcome(model, *lookup)
                made, quick = made + 1, quick + (not by_orm)
                with stock_lookups():
                    if ours != outcome(model, *lookup):
                        differing.append(ascii([model, lookup]))
        base.db.connection.set_trace_callback(None)
        for query in {each for each in sent if each.startswith("SELECT") and "_id" in each}:
            plan = base.db.connection.execute(f"EXPLAIN QUERY PLAN {query}").fetchall()
            plans["ours" if aw_speedups.indexes._OURS in query else "others"].append(
                "ours_" in str(plan)
            )
        sent.clear()
    return {"differing": differing, "made": made, "quick": quick, "indexed": plans}


def checks_of_links():
    """What the quick check and AppWorld's own say of records with sound and broken links."""

    def judge(check, record):
        try:
            with Session(record.db.engine) as session:
                return check(record, session)
        except Exception as error:
            return repr(error)

    checks = SQLModel._validate_dependents_exist, aw_speedups.records.STOCK_VALIDATE_LINKS
    said = []
    for app in aw_state.APPS:
        for model in DATABASES.models[app].SQLModel.models():
            names = [name for name in model.properties(required=True) if "_id" in name]
            for record, name in product(model.find_all(id=1), names):
                sound = getattr(record, name)
                for value in (10**9, None, "1", [1, 10**9], sound):
                    vars(record)[name] = value
                    said.append([judge(check, record) for check in checks])
    return said


def after_a_lookup_in_a_transaction():
    venmo = DATABASES.live["venmo"]
    venmo.execute("UPDATE users SET first_name = 'Uncommitted' WHERE id = 1")
    DATABASES.models.venmo.User.by_id(2)
    return venmo.execute("SELECT first_name FROM users WHERE id = 1").fetchone()[0]


def docs_of_tasks():
    """How many docs there are: at first, after a task's changes, and in its own whole database."""
    docs, counts = DATABASES.models.api_docs.ApiDoc, []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for app in aw_state.APPS:
            (folder / f"{app}.jsonl").touch()
        DATABASES.load_task(folder)
        counts.append(len(docs.all()))
        change = ["DELETE FROM api_docs WHERE id > 5", [], False]
        (folder / "api_docs.jsonl").write_text(json.dumps(change))
        DATABASES.load_task(folder)
        counts.append(len(docs.all()))
        aw_speedups.records.keep_loaded(docs)
        with closing(sqlite3.connect(folder / "api_docs.db")) as whole:
            DATABASES.live["api_docs"].backup(whole)
            whole.executescript("DELETE FROM api_docs WHERE id > 2")
        DATABASES.load_task(folder)
        return [*counts, len(docs.all())]


def rows_after_growing(journal):
    with TemporaryDirectory() as folder, closing(sqlite3.connect(":memory:")) as database:
        with closing(sqlite3.connect(file := Path(folder, "base.db"))) as base:
            base.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t AS SELECT 1")
        aw_state._fill(file, database)
        for end in (database.commit, database.rollback):
            database.executemany("INSERT INTO t VALUES (zeroblob(?))", [(9000,)] * 100)
            end()
        return database.execute("SELECT count(*) FROM t").fetchone()[0]


def syntax(codes):
    guard = SafetyGuard()
    return [(code, is_plainly_safe(code), guard.is_syntax_safe(code)[0]) for code in codes]


Path(sys.argv[3]).write_text(
    json.dumps(
        {
            "left": left_by_warming(),
            "lookups": lookups(),
            "links": checks_of_links(),
            "transaction": after_a_lookup_in_a_transaction(),
            "docs": docs_of_tasks(),
            "grown": [rows_after_growing(journal) for journal in ("delete", "wal")],
            "syntax": syntax(json.loads(Path(sys.argv[2]).read_bytes())),
        }
    )
)
