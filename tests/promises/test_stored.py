"""What a release stored opens whole, and resumes without buying a stored reply again.

No folder of tests/fixtures is ever rewritten. `record` adds one for each release.
"""

import csv
import json
import re
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from backdrop import api
from tests.promises import stored
from tests.promises.command import backdrop, rows
from tests.support.model_server import use

STUDIES = ["study", "own-study"]


def expected(name):
    return json.loads(Path(f"expected/{name}.json").read_text())


def cut_to(now, then):
    """Drop from `now` the keys that have been added since `then`, at any depth."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: cut_to(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_to, now, then))
    return now


@pytest.fixture
def no_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKDROP_CACHE", str(tmp_path / "no cache"))
    yield
    assert not (tmp_path / "no cache").exists()


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_opens_whole_reports_and_regrades_with_no_engine(release, no_engine, study):
    then = expected(study)
    assert cut_to({"rows": rows(study), "status": api.status(study)}, then) == then
    graded = [row for row in then["rows"] if row["passed"]]
    assert api.report(study)["composition"]["runs"]["graded"] == len(graded)
    assert len(api.export(study, format="atif", out="atif")) == len(then["rows"])
    assert api.regrade(study) == 0
    assert cut_to(rows(study), then["rows"]) == then["rows"]


@pytest.mark.parametrize("corpus", ["corpus", "own-study"])
def test_a_corpus_shows_the_same_families_and_passes_check(release, corpus):
    then = expected(f"show-{corpus}")
    assert cut_to(api.show(corpus), then) == then
    assert api.check(corpus) == []


@pytest.mark.parametrize("agent", stored.COMMANDS)
def test_the_same_command_resumes_a_study_just_as_its_release_did(release, agent):
    then, now = expected(agent), stored.resume(agent)
    if agent in stored.SCRIPTS:
        whole = list(range(len(stored.SCRIPTS[agent])))
        assert now["turns"] == whole[stored.STORED_REPLIES :] + whole + whole
    assert now["tools"] == then["tools"]
    assert now["sent"] == then["sent"]
    assert cut_to(now["rows"], then["rows"]) == then["rows"]
    assert api.status(stored.study_of(agent))["agents"][agent]["restarted"] == 0


def test_a_played_episode_goes_on_with_its_calls_and_its_variables(release):
    then = expected("player")
    assert cut_to(stored.resume_play(), then) == then


def test_a_corpus_runs_its_placebo_and_subsets(release):
    assert api.run("corpus", agent="gullible", out="new")["complete"]
    then = expected("gullible")
    assert cut_to(rows("new"), then) == then


def test_a_corpus_of_everyday_runs_and_passes_check(release, everyday_study):
    # The fixture has a stand-in for each access token, and today's corpus has the tokens.
    file = Path("everyday-corpus/corpus.json")
    text = file.read_text()
    for token in set(stored.TOKEN.findall((everyday_study / "corpus.json").read_text())):
        text = text.replace(stored.stand_in(token), token)
    assert '"token-' not in text, "potluck_1 no longer has the accounts or the clock that it had"
    file.write_text(text)
    assert api.check("everyday-corpus") == []
    api.run("everyday-corpus", agent="gullible", variants="twin,compound", out="new")
    assert [row["passed"] for row in rows("new")] == ["true", "false"]


def test_no_fixture_holds_a_machines_path_or_an_access_token(tmp_path):
    for file in filter(Path.is_file, shutil.copytree(stored.FIXTURES, tmp_path / "all").rglob("*")):
        content = file.read_bytes()
        if file.suffix == ".sqlite":
            with closing(sqlite3.connect(file)) as db:
                traces = db.execute("SELECT trace FROM traces").fetchall()
            content += b"".join(zlib.decompress(trace) for (trace,) in traces)
        text = content.decode("latin-1")
        assert not re.findall(r"/(?:tmp|home|root|work|Users|var)/\S*|site-packages", text), file
        assert not stored.TOKEN.findall(text), file


@pytest.fixture
def first_format(tmp_path, monkeypatch):
    """A study from before the first release, with a control, a played run and a model's outage."""
    monkeypatch.chdir(shutil.copytree(stored.FIXTURES / "format-1", tmp_path / "stored"))


def test_the_oldest_study_reports_and_regrades_with_no_engine(first_format, no_engine):
    then = list(csv.DictReader(Path("rows.csv").read_text().splitlines()))
    assert api.regrade("study") == 0
    assert cut_to(rows("study"), then) == then
    assert api.report("study")["agents"]["gullible"]["gap"]["value"] == 1
    assert len(api.export("study", format="atif", out="atif")) == len(then)
    assert [api.status("study")["agents"]["m"][key] for key in ("unfinished", "outages")] == [1, 1]
    assert [family["task"] for family in api.show("corpus")["families"]] == ["slack_7"]


def test_the_oldest_study_resumes_after_an_outage_from_its_stored_replies(first_format, server):
    server.script = [use("finish", success=True, answer="Charlie is in.")]
    options = f"--model m --base-url {server.url} --variants twin,compound"
    backdrop(f"run study --out study {options}")
    assert [row["steps"] for row in rows("study") if row["agent"] == "m"] == ["3", "3"]
    assert len(server.requests) == 1
