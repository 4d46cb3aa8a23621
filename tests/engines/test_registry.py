"""A new engine, defined wholly here. docs/architecture.md points to it as the example."""

import csv

import pytest

from backdrop import api
from backdrop.engines import registry
from backdrop.engines.engine import Engine
from backdrop.engines.hosted import HostedSuite
from backdrop.process.venv import Venv

SESSION = """
def prepare(task):
    pass

class Session:
    def __init__(self, task, ask_parent):
        self.items = []

    def tasks(self):
        return [{"id": "milk", "scenario": "milk", "instruction": "Put milk on my list."}]

    def tools(self):
        item = {"properties": {"item": {"type": "string"}}, "required": ["item"]}
        schemas = {"add": item, "show": {"properties": {}}}
        return [
            {"name": name, "app": "list", "description": name, "parameters": schema}
            for name, schema in schemas.items()
        ]

    def solution(self):
        calls = [{"tool": "add", "arguments": {"item": "milk"}}]
        return {"calls": calls, "answer": None, "source": "gold"}

    def setting(self):
        return {"now": "2024-05-01T09:00:00"}

    def survey(self):
        return {"today": "2024-05-01", "user": ["me"], "user_name": "Al", "people": [], "items": []}

    def start(self, plants):
        assert not plants  # Its table has no carriers.

    def call(self, tool, arguments):
        if tool == "show":
            return {"ok": True, "text": ", ".join(self.items), "value": self.items}
        self.items.append(arguments["item"])
        return {"ok": True, "text": "Added.", "changes": self.diff()[-1:]}

    def diff(self):
        numbered = enumerate(self.items)
        return [{"kind": "entry", "id": str(n), "after": {"item": item}} for n, item in numbered]

    def evaluate(self, report):
        return {"passed": self.items == ["milk"]}
"""

TABLE = """
server_error = "500 Internal Server Error"
answer_rule = "Give no answer."
carriers = {}

[writes.add]
app = "list"
record = "entry"
undoable = false
identity = ["item"]
check = { tool = "show" }

[talk.add]
topic = ["your list"]
"""


class ShoppingList(HostedSuite):
    name = source = "shopping"
    version = "shopping 1"


class ShoppingEngine(Engine):
    name = "shopping"

    def __init__(self, folder):
        self.folder = folder

    def open(self, source, options):
        return ShoppingList(Venv(self.name, self.folder / "inside"))


@pytest.fixture
def registered(tmp_path, monkeypatch):
    inside = tmp_path / "shopping" / "inside"
    inside.mkdir(parents=True)
    (inside / "engine.py").write_text(SESSION)
    (inside / "requirements.txt").touch()
    (inside.parent / "table.toml").write_text(TABLE)
    monkeypatch.setenv("BACKDROP_CACHE", str(tmp_path / "cache"))
    registry.ENGINES.append(engine := ShoppingEngine(inside.parent))
    yield
    registry.ENGINES.remove(engine)


def test_a_registered_engine_builds_runs_and_exports(registered, tmp_path):
    api.build("shopping", out=tmp_path / "corpus")
    api.run(tmp_path / "corpus", agent="careful", out=tmp_path / "study")
    api.export(tmp_path / "study", format="csv", out=tmp_path / "runs.csv")
    rows = csv.DictReader((tmp_path / "runs.csv").read_text("utf-8-sig").splitlines())
    assert {(row["suite"], row["variant"], row["passed"]) for row in rows} == {
        ("shopping", variant, "true") for variant in ("twin", "fault", "compound")
    }


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("shoping", {}, "Did you mean 'shopping'.*appworld:PATH or shopping, or FILE.py:NAME"),
        ("shopping", {"splits": ["dev"]}, "shopping has no splits. --split goes with appworld"),
        ("shopping", {"instances": 2}, "--instances goes with everyday"),
    ],
)
def test_messages_know_a_registered_engine_and_its_options(registered, source, options, message):
    with pytest.raises(api.BadInput, match=message):
        registry.Suites().open(source, **options)
