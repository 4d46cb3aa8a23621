"""Time `backdrop check` on users' worlds of growing size, and one call in each.

python benchmarks/own_world.py [SHAPE:RECORDS[:TASKS] ...]

A shape is json (nested dictionaries, as a retail benchmark loads them), models (the same in
pydantic), frames (pandas) or sqlite. Each time is a median of three, over all processes.
"""

import ctypes
import json
import os
import random
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from backdrop.engines.base import Call
from backdrop.engines.registry import Suites

CASES = (
    *("json:200", "json:20000", "json:200000", "json:2000:15"),
    *("models:200", "models:20000", "frames:200", "frames:20000", "sqlite:200", "sqlite:1000000"),
)
REPEATS = 3
_PR_SET_CHILD_SUBREAPER = 36

WORLD = """
import json, sqlite3
from datetime import datetime
from backdrop.world import Person, World
{state}
people = [Person("Mei Tanaka", "mei@shop.example"), Person("Raj Patel", "raj@shop.example")]
people += [Person(f"Customer {{n}}", f"c{{n}}@post.example", "outsider") for n in range({people})]
user = Person("Sam Ortiz", "sam@shop.example")
world = World(start, user=user, now=datetime(2026, 3, 4, 10), people=people)

@world.read("orders")
def get_order(db, order_id: str):
    return find(db, "orders", order_id)

@world.read("customers")
def get_user(db, user_id: str):
    return find(db, "users", user_id)

@world.write("orders", changes="orders", does="cancel order {{order_id}}", shown_by=get_order)
def cancel_order(db, order_id: str):
    change(db, "orders", order_id, "status", "cancelled")

@world.write("customers", changes="users", does="close account {{user_id}}", shown_by=get_user)
def close_account(db, user_id: str):
    change(db, "users", user_id, "status", "closed")

@world.read("mail")
def read_inbox(db):
    return db["inbox"][-10:]

@world.write("mail", changes="sent", does="email {{to}}", person="to")
def send_email(db, to: str, body: str):
    db["sent"].append({{"id": len(db["sent"]) + 1, "to": to, "body": body}})

@world.inbox("my inbox", read=read_inbox)
def deliver(db, message):
    db["inbox"].append({{"id": len(db["inbox"]) + 1, "from": message.sender, "text": message.text}})

def declare(order):
    def solve(db):
        get_user(db, get_order(db, order)["user_id"])
        cancel_order(db, order)

    @world.task(f"Cancel order {{order}}.", solution=solve, name=f"cancel_{{order}}")
    def check(db, changes):
        return [(c.id, c.after.get("status")) for c in changes] == [(order, "cancelled")]

for number in range({tasks}):
    declare(f"W{{number}}")
"""

STATES = {
    "json": """
def start():
    return json.load(open("shop.json")) | {"inbox": [], "sent": []}
def find(db, kind, key):
    return db[kind][key]
def change(db, kind, key, field, value):
    db[kind][key][field] = value
""",
    "models": """
from pydantic import BaseModel
class Part(BaseModel, extra="allow"):
    pass
def convert(value):
    if isinstance(value, dict):
        return Part(**{name: convert(each) for name, each in value.items()})
    return list(map(convert, value)) if isinstance(value, list) else value
def start():
    shop = json.load(open("shop.json"))
    kinds = {kind: {key: convert(r) for key, r in shop[kind].items()} for kind in shop}
    return kinds | {"inbox": [], "sent": []}
def find(db, kind, key):
    return db[kind][key].model_dump()
def change(db, kind, key, field, value):
    setattr(db[kind][key], field, value)
""",
    "frames": """
import pandas
def start():
    db = sqlite3.connect("shop.db")
    kinds = ("users", "orders", "products")
    frames = {kind: pandas.read_sql(f"SELECT * FROM {kind}", db, "id") for kind in kinds}
    db.executescript("".join(f"DROP TABLE {kind};" for kind in kinds))
    return frames | {"inbox": [], "sent": []}
def find(db, kind, key):
    return db[kind].loc[key]
def change(db, kind, key, field, value):
    db[kind].loc[key, field] = value
""",
    "sqlite": """
def start():
    db = sqlite3.connect("shop.db")
    db.row_factory = sqlite3.Row
    return {"shop": db, "inbox": [], "sent": []}
def find(db, kind, key):
    return db["shop"].execute(f"SELECT * FROM {kind} WHERE id = ?", (key,)).fetchone()
def change(db, kind, key, field, value):
    db["shop"].execute(f"UPDATE {kind} SET {field} = ? WHERE id = ?", (value, key))
""",
}


def count_kinds(size: int) -> tuple[int, int, int]:
    """Users, products and orders, in the proportions of tau-bench's retail domain."""
    users, products = size // 3, size // 30
    return users, products, size - users - products


def make_shop(size: int) -> dict[str, Any]:
    chance, (users, products, orders) = random.Random(0), count_kinds(size)

    def make_address() -> dict[str, str]:
        street, code = f"{chance.randrange(999)} Elm Street", str(chance.randrange(99_999))
        return {"address1": street, "address2": "", "city": "Austin", "state": "TX", "zip": code}

    def make_item() -> dict[str, Any]:
        options = {"color": chance.choice(["red", "blue"]), "size": "M", "material": "cotton"}
        price = round(chance.uniform(5, 500), 2)
        return {"item_id": str(chance.randrange(10**10)), "options": options, "price": price}

    def make_user(n: int) -> dict[str, Any]:
        cards = {f"card_{n}_{k}": {"source": "card", "last_four": "4242"} for k in range(2)}
        return {
            "name": {"first_name": "Customer", "last_name": str(n)},
            "email": f"c{n}@post.example",
            "address": make_address(),
            "payment_methods": cards,
            "orders": [f"W{k}" for k in range(n, orders, users)],
        }

    def make_order(n: int) -> dict[str, Any]:
        items = [make_item() | {"product_id": f"P{chance.randrange(products)}"} for _ in range(3)]
        return {
            "user_id": f"U{n % users}",
            "status": "pending",
            "address": make_address(),
            "items": items,
            "fulfillments": [{"tracking_id": [str(n)], "item_ids": [items[0]["item_id"]]}],
            "payment_history": [{"type": "payment", "amount": items[0]["price"]}],
        }

    def make_product(n: int) -> dict[str, Any]:
        return {"name": f"Product {n}", "variants": {str(k): make_item() for k in range(12)}}

    return {
        "users": {f"U{n}": make_user(n) for n in range(users)},
        "products": {f"P{n}": make_product(n) for n in range(products)},
        "orders": {f"W{n}": make_order(n) for n in range(orders)},
    }


def write_database(file: Path, size: int) -> None:
    users, products, orders = count_kinds(size)
    tables = {
        "users (id TEXT PRIMARY KEY, email, city, status)": (
            (f"U{n}", f"c{n}@post.example", "Austin", "open") for n in range(users)
        ),
        "products (id TEXT PRIMARY KEY, title, price, status)": (
            (f"P{n}", f"Product {n}", n / 4, "sold") for n in range(products)
        ),
        "orders (id TEXT PRIMARY KEY, user_id, total, status)": (
            (f"W{n}", f"U{n % users}", n / 4, "pending") for n in range(orders)
        ),
    }
    with closing(sqlite3.connect(file)) as db, db:
        for table, rows in tables.items():
            db.execute(f"CREATE TABLE {table}")
            db.executemany(f"INSERT INTO {table.split()[0]} VALUES (?, ?, ?, ?)", rows)


def write_world(folder: Path, shape: str, size: int, tasks: int, people: int = 20) -> str:
    if shape in ("json", "models"):
        (folder / "shop.json").write_text(json.dumps(make_shop(size)))
    else:
        write_database(folder / "shop.db", size)
    (folder / "shop.py").write_text(WORLD.format(state=STATES[shape], tasks=tasks, people=people))
    return f"{folder / 'shop.py'}:world"


def count_seconds() -> float:
    """The CPU time of all descendants that have ended, once the orphans among them have."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def time_command(command: list[Any]) -> tuple[float, float]:
    """The seconds on the clock and the CPU-seconds, with nothing proved in the cache."""
    with tempfile.TemporaryDirectory() as cache:
        before, began = count_seconds(), time.perf_counter()
        variables = os.environ | {"BACKDROP_CACHE": cache}
        subprocess.run(command, check=True, capture_output=True, env=variables)
        return time.perf_counter() - began, count_seconds() - before


def time_call(source: str) -> float:
    """The median wall time of a write, in milliseconds."""
    taken = []
    with closing(Suites()) as suites, closing(suites.open(source).open("cancel_W0")) as world:
        for number in range(41):
            began = time.perf_counter()
            reply = world.call(Call(tool="cancel_order", arguments={"order_id": f"W{number}"}))
            taken.append(time.perf_counter() - began)
            assert len(reply.changes) == 1
    return 1000 * statistics.median(taken)


def main(cases: list[str]) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    first: dict[tuple[str, int], float] = {}
    print("shape    records  tasks  check (CPU s)  wall (s)  ratio  call (ms)")
    for case in cases:
        shape, size, tasks, *_ = *case.split(":"), "1"
        with tempfile.TemporaryDirectory() as scratch:
            source = write_world(Path(scratch), shape, int(size), int(tasks))
            command = [Path(sys.executable).with_name("backdrop"), "check", source]
            walls, cpus = zip(*(time_command(command) for _ in range(REPEATS)), strict=True)
            wall, seconds = statistics.median(walls), statistics.median(cpus)
            ratio = seconds / first.setdefault((shape, int(tasks)), seconds)
            print(
                f"{shape:6} {int(size):9,} {tasks:>6} {seconds:14.1f} {wall:9.1f} {ratio:6.1f} "
                f"{time_call(source):10.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
