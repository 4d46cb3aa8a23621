"""Worlds of MCP servers for tests, and what they must leave behind: nothing."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil

from backdrop.engines.base import Call
from backdrop.engines.replay import evaluate_calls

SERVER = Path(__file__).with_name("notes_server.py")
WORLD = """\
from backdrop.world import World

world = World.from_mcp("mcp.json", start="seed", timeout=60)
world.mailbox()
world.task(
    'Add a note titled "Milk" that reminds me to buy some.',
    name="add",
    calls=[("add_note", {"title": "Milk", "body": "Do buy some milk on the way."})],
)
world.task("Delete note n1.", name="delete", calls=[("delete_note", {"note_id": "n1"})])
world.task(
    "Set the stock of kettles to 9.",
    name="restock",
    calls=[("query", {"sql": "UPDATE stock SET count = 9 WHERE item = 'kettles'"})],
)
"""


def write_notes_world(folder, *mood, world=WORLD, state="{state}", **entry):
    (folder / "seed").mkdir(parents=True)
    notes = [{"id": f"n{n}", "title": title, "tags": ["old"]} for n, title in enumerate("ABC")]
    (folder / "seed" / "notes.json").write_text(json.dumps(notes))
    with closing(sqlite3.connect(folder / "seed" / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE stock (item TEXT PRIMARY KEY, count, reason);"
            "INSERT INTO stock VALUES ('kettles', 2, ''), ('mugs', 5, '');"
        )
    server = {"command": sys.executable, "args": ["-S", str(SERVER), str(state), *mood]} | entry
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": server}}))
    (folder / "world.py").write_text(world)
    return f"{folder / 'world.py'}:world"


def call(tool, /, **arguments):
    return Call(tool=tool, arguments=arguments)


def passes(suite, task, *calls):
    return evaluate_calls(suite, task, calls, None).passed


def read_tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def list_processes_in(folder):
    """Those whose command line or working directory names `folder`."""
    found = psutil.process_iter(["cmdline", "cwd"])
    return [each for each in found if str(folder) in str(each.info)]
