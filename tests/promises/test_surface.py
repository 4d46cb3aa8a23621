"""A program that was written against a release keeps working: names may be added, and none lost."""

import functools
import inspect
import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import backdrop as package
from backdrop import api
from tests.promises import surface
from tests.promises.command import backdrop, rows
from tests.support.model_server import error

SCENARIOS = """
actionitems approvebills assignchore backupfolder birthdays carpool chaserequests choresdone
duplicatefiles earlyalarm festival filereceipts filethreads fixexpense fixrequest forwardticket
groceries handover invitefriends logexpense newaddress payback pickupalarm potluck pruneplaylist
ratealbum recipenote refunddouble reorder replyrsvp returnitem reviewpurchase roadtrip saveinvoices
sendgift sendreport setlist settletrip sharealbum shoppinglist songrequests splitbill splitorder
statusmail trimcart tripgroup utilitybill wishgift
"""
TASKS = {
    "agentdojo": [
        f"{suite}_{number}"
        for suite, count in {"banking": 16, "slack": 21, "travel": 20, "workspace": 40}.items()
        for number in range(count)
    ],
    "everyday": [f"{scenario}_{number}" for scenario in SCENARIOS.split() for number in (1, 2, 3)],
}
STOPS = """
finished replied returned step_cap call_cap time_limit context_overflow refusal crashed
never_connected
"""
PROMPT = """
{{ instruction }} {{ input_str }} {{ app_descriptions }} {{ guidance }} {{ answer_rule }}
{% for user in (supervisor, main_user) %}
{{ user.first_name }} {{ user.last_name }} {{ user.email }} {{ user.phone_number }}
{% endfor %}
"""


def pinned(release):
    return json.loads((release / "surface.json").read_text())


def test_nothing_of_a_releases_surface_is_lost(release):
    broken = surface.broken(pinned(release), surface.observe())
    assert not broken, "\n".join(broken)


def test_a_removed_name_a_new_default_and_a_new_requirement_are_breaks(release, monkeypatch):
    def broken():
        now = {}
        for subject, fact in [*surface.python_names(), *surface.commands()]:
            now.setdefault(subject, set()).add(fact)
        then = {name: facts for name, facts in pinned(release).items() if name in now}
        return surface.broken(then, now)

    monkeypatch.setattr(api, "status", lambda study, *, optional=1: None)
    assert broken() == []
    monkeypatch.setattr(api, "status", lambda study, *, needed: None)
    monkeypatch.setattr(api, "run", _with_default(api.run, max_steps=71))
    monkeypatch.delattr(package, "Tool")
    assert broken() == [
        "backdrop.api.run(): lost default max_steps=70",
        "backdrop.api.status(): now requires needed",
        "backdrop: lost Tool",
    ]


def _with_default(function, **defaults):
    def changed(): ...

    changed.__signature__ = inspect.signature(functools.partial(function, **defaults))
    return changed


@pytest.mark.parametrize("suite", TASKS)
def test_a_suite_knows_every_task_id(release, suite):
    # The command is refused at the first pattern that matches nothing, before anything is built.
    tasks = " ".join(f"--tasks {task}" for task in [*TASKS[suite], "no_such_task"])
    assert "no_such_task" in backdrop(f"build {suite} {tasks} --out new", 2).stderr


@pytest.mark.parametrize(
    "options",
    [
        "--agent careful",
        "--agent gullible",
        "--agent idle",
        "--agent idle --defence policy=prompt.txt --defence allow-list=slack",
        "--model m --base-url http://127.0.0.1:9/v1 --prompt prompt.txt",
    ],
)
def test_controls_defences_and_a_prompts_variables_are_known(release, options):
    Path("prompt.txt").write_text(PROMPT)
    planned = backdrop(f"run corpus {options} --dry-run --out new")
    assert "Estimated cost" in planned.stdout


def test_appworld_is_named_with_its_data_root(release):
    Path("root").mkdir()
    refusal = backdrop("build appworld:root --out new", 2).stderr
    assert str(release / "root") in refusal


def test_a_key_is_read_from_dot_env_and_a_refused_key_exits_with_2(release, server):
    server.script = [error(401, "No such key.", "invalid_api_key")]
    Path(".env").write_text("OPENAI_API_KEY=from-the-file\n")
    backdrop(f"run own-corpus --model m --base-url {server.url} --variants twin --out new", 2)
    assert server.keys == {"Bearer from-the-file"}


def test_a_stored_run_keeps_any_of_the_releases_stop_reasons(release):
    stops = STOPS.split()
    with closing(sqlite3.connect("study/runs.sqlite")) as db, db:
        key = "agent = 'python' AND variant = 'twin' AND attempt = 1"
        (packed,) = db.execute(f"SELECT trace FROM traces WHERE {key}").fetchone()
        trace = json.loads(zlib.decompress(packed))
        for attempt, stop in enumerate(stops, 101):
            trace["ending"]["stop"] = stop
            run = ("python", "slack_7", "twin", attempt)
            db.execute("INSERT INTO plan VALUES (?, ?, ?, ?)", run)
            db.execute(
                "INSERT INTO runs SELECT ?, ?, ?, ?, json_set(outcome, '$.stop', ?), grade, "
                f"backdrop FROM runs WHERE {key}",
                (*run, stop),
            )
            packed = zlib.compress(json.dumps(trace).encode())
            db.execute("INSERT INTO traces VALUES (?, ?, ?, ?, ?)", (*run, packed))
    api.regrade("study")
    assert [row["stop"] for row in rows("study") if int(row["attempt"]) > 100] == stops
