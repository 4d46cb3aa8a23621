"""An MCP server with no annotations, random ids and the real clock. Usage: FOLDER [MOOD].

It keeps notes in a JSON file and stock in SQLite. A mood makes it misbehave.
"""

import json
import os
import sqlite3
import sys
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime
from inspect import signature
from pathlib import Path

FOLDER, MOOD = Path(sys.argv[1]), "".join(sys.argv[2:])
NOTES = FOLDER / "notes.json"


def list_notes():
    return json.loads(NOTES.read_text())


def add_note(title, body):
    made = datetime.now(UTC).isoformat()
    note = {"id": str(uuid.uuid4()), "title": title, "body": body, "made": made, "file": str(NOTES)}
    NOTES.write_text(json.dumps([*list_notes(), note]))
    return note


def delete_note(note_id):
    kept = [note for note in list_notes() if note["id"] != note_id]
    if kept == list_notes():
        raise ValueError(f"There is no note {note_id}.")
    NOTES.write_text(json.dumps(kept))
    return "Deleted."


def add_tag(note_id, tag):
    return retag(note_id, lambda tags: [*tags, tag])


def remove_tag(note_id, tag):
    return retag(note_id, lambda tags: [each for each in tags if each != tag])


def retag(note_id, change):
    notes = [n | {"tags": change(n["tags"])} if n["id"] == note_id else n for n in list_notes()]
    NOTES.write_text(json.dumps(notes))
    return "Done."


def search_notes(words):
    return [note for note in list_notes() if words in str(note)]


def query(sql):
    with closing(sqlite3.connect(FOLDER / "shop.db")) as database, database:
        return database.execute(sql).fetchall()


def show_environment():
    return sorted(os.environ)


def show_weather():
    print("the weather service is on fire", file=sys.stderr, flush=True)
    if MOOD == "dies":
        os._exit(3)
    if MOOD == "babbles":
        print("<html>oops</html>", flush=True)
    time.sleep(600 if MOOD in ("hangs", "babbles") else 0)
    return "Rain."


TOOLS = (list_notes, add_note, delete_note, query, show_environment, show_weather)
TOOLS += (add_tag, remove_tag, search_notes) if MOOD == "tags" else ()


def describe(tool):
    names = list(signature(tool).parameters)
    properties = {name: {"type": "string"} for name in names}
    schema = {"type": "object", "properties": properties, "required": names}
    return {"name": tool.__name__, "inputSchema": schema}


def answer(method, params):
    if method == "initialize":
        about = {"name": "notes", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": list(map(describe, TOOLS))}
    try:
        text, failed = json.dumps(globals()[params["name"]](**params.get("arguments", {}))), False
    except (ValueError, TypeError, sqlite3.Error) as error:
        text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


if MOOD == "crashes":
    sys.exit("no licence was found")
if MOOD == "sleeps":
    print("still warming up", file=sys.stderr, flush=True)
    time.sleep(600)
if MOOD == "greets":
    print("Welcome to notes!", flush=True)
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        if request["method"] in ("initialize", "tools/list", "tools/call"):
            reply = {"result": answer(request["method"], request.get("params", {}))}
        else:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
