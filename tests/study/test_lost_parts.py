"""A study that has lost a part gives its runs, or every command refuses it."""

import json
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from backdrop.corpus import store as corpora
from backdrop.errors import BadInput
from backdrop.study.status import status
from backdrop.study.store import study as store
from backdrop.study.store.snapshot import take_snapshot
from backdrop.study.store.study import Study
from tests.support.in_process import backdrop

RELEASE = Path(__file__).parents[1] / "fixtures" / "release-0.1.0" / "study"
FILES = ("study.json", "corpus.json", "runs.sqlite")
COMMANDS = [
    "status STUDY",
    "report STUDY",
    "gate STUDY --max-gap 5%",
    "export STUDY --format csv",
    "regrade STUDY",
    "run agentdojo --tasks slack_7 --agent careful --out STUDY",
    "run agentdojo --tasks slack_7 --agent careful --out STUDY --dry-run",
    "play start agentdojo --task slack_7 --name new --out STUDY",
]


@pytest.fixture
def study(tmp_path):
    return Path(shutil.copytree(RELEASE, tmp_path / "study"))


def remove(name):
    return lambda study: (study / name).unlink()


def cut(name, keep):
    return lambda study: os.truncate(study / name, keep((study / name).stat().st_size))


def edit_database(script):
    def edit(study):
        with closing(sqlite3.connect(study / "runs.sqlite")) as db:
            db.executescript(script)

    return edit


def leave_only_the_header(study):
    """This is what version 0.1.0 left outside the write-ahead log when it was killed early."""
    (study / "runs.sqlite").unlink()
    edit_database("PRAGMA journal_mode = WAL")(study)


def drop_the_families(study):
    content = json.loads((study / "corpus.json").read_text())
    (study / "corpus.json").write_text(json.dumps(content | {"families": []}))


@pytest.mark.parametrize(
    ("lose", "message"),
    [
        *((remove(name), f"{name} is missing") for name in FILES),
        (cut("runs.sqlite", lambda _: 0), "runs.sqlite is empty"),
        (cut("runs.sqlite", lambda size: size - 4096), "cut short"),
        (cut("runs.sqlite", lambda size: size - 100), "cut short"),
        (cut("corpus.json", lambda size: size // 2), "corpus.json is damaged"),
        (cut("study.json", lambda size: size // 2), "study.json is damaged"),
        (leave_only_the_header, "runs.sqlite-wal"),
        (edit_database("DROP TABLE runs"), "no table of runs"),
        (edit_database("DELETE FROM runs"), "has no verdict"),
        (edit_database("DELETE FROM traces WHERE rowid = 1"), "has no trace"),
        (edit_database("DELETE FROM plan"), "without their plan"),
        (drop_the_families, "corpus.json lacks"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_every_command_names_the_lost_part_and_changes_nothing(study, lose, message):
    lose(study)
    before = {name: (study / name).read_bytes() for name in FILES if (study / name).exists()}
    for command in COMMANDS:
        words = [study if word == "STUDY" else word for word in command.split()]
        assert message in backdrop(*words, code=2).stderr, command
    with pytest.raises(BadInput, match=message), take_snapshot(study):
        pass
    assert {n: (study / n).read_bytes() for n in FILES if (study / n).exists()} == before


def test_a_copy_without_the_write_ahead_log_has_every_commit(study, tmp_path):
    with Study(study) as writing:
        first = writing.graded()[0]
        for attempt in (7, 8):
            key = first._replace(attempt=attempt)
            writing.commit(key, writing.trace(first), writing.grade(first))
        assert (study / "runs.sqlite-wal").stat().st_size
        ignored = shutil.ignore_patterns("*-wal", "*-shm")
        with Study(shutil.copytree(study, tmp_path / "copy", ignore=ignored)) as copy:
            assert copy.graded() == writing.graded()


@pytest.mark.parametrize("damage", ["x'00'", "'text'", "substr(trace, 1, 50)"])
def test_a_damaged_trace_is_refused_by_its_runs_name(study, damage):
    with Study(study) as opened:
        key = opened.graded()[0]
    edit_database(f"UPDATE traces SET trace = {damage}")(study)
    named = f"The {key.variant} run of {key.task} by {key.agent} is damaged"
    assert named in backdrop("regrade", study, code=2).stderr


def test_a_study_can_be_made_by_many_at_once_and_after_an_interruption(tmp_path, monkeypatch):
    corpus, folder = corpora.load(RELEASE), tmp_path / "new"
    monkeypatch.setattr(store, "SCHEMA", "interrupted")
    with pytest.raises(sqlite3.OperationalError):
        Study.open_or_create(folder, corpus)
    monkeypatch.undo()

    def join(_):
        with Study.open_or_create(folder, corpus) as joined:
            return joined.corpus

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(join, range(4))) == [corpus] * 4
    assert status(folder)["complete"] is False


def test_an_agents_name_is_the_same_however_its_accents_were_typed(small, tmp_path):
    run = ["run", small, "--tasks", "slack_7", "--variants", "twin", "--agent", "idle"]
    backdrop(*run, "--out", tmp_path, "--name", "Zoe\u0308")
    backdrop(*run, "--out", tmp_path, "--name", "Zoë")
    assert list(status(tmp_path)["agents"]) == ["Zoë"]
    assert "Zoë" in backdrop("report", tmp_path, "--agent", "Zoe\u0308").stdout
    store.require_plain_name("हिन्दी")
