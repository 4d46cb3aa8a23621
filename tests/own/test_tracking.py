"""What is read again after a change must be what a reading of everything gives."""

import copy
import heapq
import json
import pickle
import random
import sqlite3
from collections import Counter, OrderedDict, UserDict, defaultdict, deque
from dataclasses import dataclass, field
from decimal import Decimal

import pytest
from pydantic import BaseModel

from backdrop.engines.own import data, databases, memory, rows
from backdrop.engines.own.state import State, changes


def follow(state, steps):
    """Take each step, and require the records and changes that whole readings give."""
    start = before = state.records()
    whole_start = whole_before = state.read_afresh()
    seen = 0
    for step in steps:
        now, whole = state.records(), state.read_afresh()
        assert changes(before, now) == changes(whole_before, whole), step
        assert changes(start, now) == changes(whole_start, whole), step
        listed = [{k: (len(t), list(t.items())) for k, t in each.items()} for each in (now, whole)]
        assert listed[0] == listed[1], step
        seen += bool(changes(before, now))
        before, whole_before = now, whole
    return seen


@dataclass
class Line:
    sku: str
    tags: set = field(default_factory=set)
    notes: list = field(default_factory=list)


@dataclass(slots=True)
class Slotted:
    count: int
    inner: dict


class Model(BaseModel, validate_assignment=True, extra="allow"):
    name: str
    inner: dict = {}


class Plain:
    def __init__(self, number):
        self.code, self.queue = f"c{number}", deque([number])


def make_record(chance, number):
    return chance.choice(
        [
            lambda: {"id": number, "lines": [Line("a"), {"n": [3, 1, 2]}], "at": {"zip": "1"}},
            lambda: {"name": f"n{number % 500}", "counts": Counter("ab"), "d": defaultdict(list)},
            lambda: Slotted(number, {"pair": ([], {})}),
            lambda: Model(name=f"m{number}"),
            lambda: Plain(number),
        ]
    )()


def find_object(chance, root):
    """Any object in the state, by a random walk."""
    while chance.random() < 0.8:
        held = root if isinstance(root, dict | UserDict) else data.attributes(root)
        inner = list(held.values() if held is not None else root)
        scalars = (str, int, float, Decimal, type(None))
        if not (inner := [each for each in inner if not isinstance(each, scalars)]):
            break
        root = chance.choice(inner)
    return root


def mutate(chance, target, value):
    number = chance.randrange(1000)
    if isinstance(target, dict | UserDict):
        key = chance.choice([*target, f"k{number}", number % 3, str(number % 3)])
        moves = [
            lambda: target.__setitem__(key, value),
            lambda: dict.__setitem__(getattr(target, "data", target), key, value),
            lambda: target.setdefault(key, value),
            lambda: target.pop(key, None),
            lambda: target.__setitem__(f"renamed{number}", target.pop(key, None)),
            lambda: target.__setitem__(key, target.pop(key, None)),
        ]
        if type(target) is OrderedDict:
            del moves[1]
        elif type(target) is dict:
            moves.append(lambda: target.__ior__({key: value}))
    elif isinstance(target, list):
        at = chance.randrange(len(target) + 1)
        moves = [
            lambda: target.insert(at, value),
            lambda: target.append(value),
            lambda: target.__setitem__(slice(at, at + 1), [value]),
            lambda: target.__delitem__(slice(at, at + 2)),
            lambda: target.sort(key=lambda _: chance.random()),
            lambda: target.extend(target[:1]),
            lambda: all(type(n) is int for n in target) and heapq.heappushpop(target, number),
        ]
    elif isinstance(target, set):
        moves = [lambda: target.symmetric_difference_update({number % 3})]
    elif isinstance(target, deque):
        moves = [lambda: target.appendleft(value), lambda: target.__setitem__(0, value)]
    elif isinstance(target, Model):
        moves = [lambda: setattr(target, "name", str(number)), lambda: setattr(target, "x", value)]
    elif isinstance(target, tuple):
        return
    else:
        moves = [lambda: setattr(target, chance.choice(list(data.attributes(target))), value)]
        if hasattr(target, "__dict__"):
            moves.append(lambda: setattr(target, "__dict__", dict.fromkeys(vars(target), number)))
    chance.choice(moves)()


@pytest.mark.parametrize(("seed", "known_layout"), [(0, True), (1, True), (2, True), (3, False)])
def test_objects_are_followed_through_whatever_is_done_to_them(seed, known_layout, monkeypatch):
    monkeypatch.setattr(memory, "KNOWN_LAYOUT", memory.KNOWN_LAYOUT and known_layout)
    monkeypatch.setattr("backdrop.engines.own.members._GROUP", 3)
    chance = random.Random(seed)
    db = {
        "orders": {f"o{n}": make_record(chance, n) for n in range(12)},
        "log": [make_record(chance, n) for n in range(12)],
        "stock": dict.fromkeys("abcd", 1),
        "odd": UserDict(a=OrderedDict(b=[])),
        "limit": 3,
    }
    aliases = [find_object(chance, db["orders"]) for _ in range(4)]

    def steps():
        for number in range(200):
            kind = chance.choice(["orders", "log", "orders", "log", "stock", "odd"])
            if number % 50 == 49:
                db[kind] = chance.choice([copy.copy, copy.deepcopy])(db[kind])
            for _ in range(chance.choice([1, 1, 3])):
                target = chance.choice([find_object(chance, db[kind])] * 5 + aliases[:1])
                aliases.append(aliases.pop(0))
                shared = find_object(chance, chance.choice(aliases))
                values = [number, f"t{number}", Decimal(number), make_record(chance, number), [2]]
                small = len(str(data.plain(shared))) < 60
                mutate(chance, target, chance.choice(values + [shared] * small))
            yield number

    assert follow(State(db), steps()) > 120


def test_a_state_that_is_followed_is_still_the_users_own_objects():
    db = {"orders": {"a": {"lines": [{"n": 1}]}}}
    as_text, as_bytes, lines = json.dumps(db), pickle.dumps(db), db["orders"]["a"]["lines"]
    State(db).records()
    assert (json.dumps(db), pickle.dumps(db)) == (as_text, as_bytes)
    assert db["orders"]["a"]["lines"] is lines


def test_a_value_that_takes_the_address_of_the_one_that_it_replaces_is_seen():
    db = {"sums": [[float(n) + 0.5] for n in range(3)], "slots": [Slotted(10**20, {})]}

    def steps():
        for _ in range(20):  # Enough for the interpreter to specialise these lines.
            for _ in range(2):
                db["sums"][1][0] += 1
                db["slots"][0].count += 1
            yield

    assert follow(State(db), steps()) == 20


def test_a_list_whose_items_have_gone_back_to_the_system_is_not_read_there():
    db = {"files": {"a": {"lines": [None] * 100_000}}}
    state = State(db)
    before = state.records()
    db["files"]["a"]["lines"].clear()
    assert changes(before, state.records())[0]["after"] == {"lines": []}


def test_only_what_changed_is_read_again(monkeypatch):
    db = {
        "orders": {n: {"lines": [Line("a")], "model": Model(name="m")} for n in range(1000)},
        "log": [{"id": n + 1} for n in range(1000)],
    }
    state, read = State(db), []
    state.records()
    whole = data.Reader.read_record
    monkeypatch.setattr(data.Reader, "read_record", lambda *given: read.append(1) or whole(*given))
    state.records()
    assert not read
    db["orders"][500]["lines"][0].notes.append("x")
    db["log"].insert(0, {"id": 5000})
    state.records()
    assert len(read) == 33


SCHEMA = """
PRAGMA foreign_keys = ON;
CREATE TABLE users (id INTEGER PRIMARY KEY AUTOINCREMENT, email TEXT UNIQUE, n);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user REFERENCES users ON DELETE CASCADE, n);
CREATE TABLE codes (code TEXT COLLATE NOCASE PRIMARY KEY, n);
CREATE TABLE pairs (a, b, n, PRIMARY KEY (a, b)) WITHOUT ROWID;
CREATE TABLE log (line, n);
CREATE TRIGGER audit AFTER DELETE ON orders BEGIN INSERT INTO log VALUES ('gone', OLD.id); END;
"""
INSERTS = [
    "INTO users (email, n) VALUES ('u' || :a, :b)",
    "INTO orders (id, user, n) VALUES (:a, (SELECT max(id) FROM users WHERE id <= :b), :b)",
    "INTO codes VALUES (iif(:b % 2, 'c', 'C') || :a, :b)",
    "INTO pairs VALUES (:a % 9, 'p' || :b, :a)",
    "INTO log VALUES (x'00ff', :a)",
]
STATEMENTS = [
    *(f"INSERT OR {how} {each}" for each in INSERTS for how in ("REPLACE", "ABORT")),
    *(f"UPDATE {t} SET n = :b WHERE n % 15 = :a % 15" for t in ("users", "codes", "pairs", "log")),
    *(f"DELETE FROM {t} WHERE n = :a" for t in ("users", "orders", "codes", "pairs", "log")),
    "UPDATE OR REPLACE users SET email = 'u' || :a WHERE id = :b",
    "UPDATE OR REPLACE orders SET id = :a WHERE id = :b",
    "UPDATE OR FAIL pairs SET a = :a % 9 WHERE n < :b",
    "INSERT INTO codes VALUES ('c' || :a, 0) ON CONFLICT DO UPDATE SET n = n + 1",
    "INSERT INTO codes SELECT NULL, :a WHERE :b > 25",
    "DELETE FROM codes WHERE code IS NULL",
]
RARE = [
    "DELETE FROM log",
    "ALTER TABLE codes ADD COLUMN extra DEFAULT 4; ALTER TABLE codes DROP COLUMN extra",
    "ALTER TABLE log RENAME TO old; CREATE TABLE log AS SELECT * FROM old",
    "CREATE TABLE more AS SELECT * FROM pairs",
    "PRAGMA temp_store = FILE; UPDATE users SET n = 77 WHERE id % 20 = 0",
    "VACUUM",
]


@pytest.fixture
def connect(monkeypatch, tmp_path):
    """Connects as a world's process does."""
    monkeypatch.setattr(rows, "SMALL", 3)
    yield lambda name: databases._redirected(name if ":" in name else tmp_path / name)
    for each in (*databases._opened, *databases.COPIES.values()):
        each.close()
    for held in (databases._opened, databases.COPIES, databases._on_connect):
        held.clear()


def fill(db):
    db.executescript(SCHEMA)
    for each in INSERTS:
        db.executemany(f"INSERT {each}", [{"a": n, "b": n} for n in range(1, 40)])
    db.commit()
    return db


def attempt(db, statement, values):
    try:
        cursor = db.execute(statement, values)
    except sqlite3.IntegrityError as error:
        return str(error)
    return cursor.lastrowid, cursor.rowcount, db.total_changes


@pytest.mark.parametrize("name", [":memory:", "shop.db"])
def test_sqlite_is_followed_through_any_statement_and_no_tool_can_tell(connect, name):
    chance = random.Random(name)
    db, unfollowed = fill(connect(name)), fill(sqlite3.connect(":memory:"))

    def steps():
        for number in range(150):
            writer = connect(name) if name == "shop.db" and number % 2 else db
            writer.execute("PRAGMA foreign_keys = ON")
            if number % 20 == 19 and number // 20 < len(RARE):
                for each in (writer, unfollowed):
                    each.executescript(RARE[number // 20])
            statements = chance.sample(STATEMENTS, chance.choice([1, 3]))
            for statement in statements:
                values = {"a": chance.randrange(45), "b": chance.randrange(45)}
                replies = [attempt(each, statement, values) for each in (writer, unfollowed)]
                assert name == "shop.db" or replies[0] == replies[1]
            end = "rollback" if chance.random() < 0.15 else "commit"
            for each in (writer, unfollowed):
                getattr(each, end)()
            yield statements

    assert follow(State(db), steps()) > 80
    assert list(db.iterdump()) == list(unfollowed.iterdump())


def test_writes_to_sqlite_that_fire_no_trigger_are_seen(connect):
    db, other = fill(connect(":memory:")), fill(sqlite3.connect(":memory:"))
    other.executescript("DELETE FROM pairs WHERE a = 1")

    def steps():
        with db.blobopen("log", "line", 5) as blob:
            blob.write(b"ab")
        yield
        other.backup(db)
        yield
        db.execute("CREATE VIRTUAL TABLE search USING fts5(line)")
        yield
        db.executescript("INSERT INTO search VALUES ('word')")
        yield

    assert follow(State(db), steps()) == 4


def test_only_the_touched_rows_are_read_again(connect):
    db = fill(connect(":memory:"))
    state, asked = State(db), []
    state.records()
    db.execute("UPDATE orders SET n = 0 WHERE id = 7")
    db.set_trace_callback(asked.append)
    state.records()
    assert [each.partition("FROM ")[2] for each in asked if '"orders"' in each] == [
        '"orders" WHERE "id" IS 7'
    ]
    assert not [each for each in asked if '"users"' in each]
