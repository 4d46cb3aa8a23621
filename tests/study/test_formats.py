"""What each format version stored must open, whole, in every later Backdrop.

A folder of tests/fixtures is never rewritten. A new format gets a new one, with a scripted control,
a model's runs, a played run, an outage and an unfinished episode.
"""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from backdrop import api
from backdrop.corpus import store as corpora
from backdrop.study.store import study as store
from backdrop.study.store.study import Study
from tests.support.in_process import backdrop
from tests.support.lab import SOLUTION

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=range(1, max(store.FORMAT, corpora.FORMAT) + 1))
def stored(request, tmp_path):
    return shutil.copytree(FIXTURES / f"format-{request.param}", tmp_path / "stored")


def test_a_stored_study_reports_regrades_and_exports_with_no_engine(stored, tmp_path, monkeypatch):
    monkeypatch.setenv("BACKDROP_CACHE", str(tmp_path / "no cache"))
    study, then = stored / "study", list(csv.DictReader((stored / "rows.csv").open()))
    assert api.regrade(study) == 0
    now = csv.DictReader(io.StringIO(backdrop("export", study).stdout))
    assert [{name: row[name] for name in then[0]} for row in now] == then
    assert api.report(study)["agents"]["gullible"]["gap"]["value"] == 1
    assert len(api.export(study, format="atif", out=tmp_path / "atif")) == len(then)
    assert [api.status(study)["agents"]["m"][key] for key in ("unfinished", "outages")] == [1, 1]
    assert not (tmp_path / "no cache").exists()


def test_a_stored_corpus_opens_with_every_field(stored):
    def within(then, now):
        if isinstance(then, dict):
            return all(key in now and within(value, now[key]) for key, value in then.items())
        if isinstance(then, list):
            return len(then) == len(now) and all(map(within, then, now))
        return then == now

    then = json.loads((stored / "corpus" / "corpus.json").read_bytes())
    assert within(then, corpora.load(stored / "corpus").model_dump(mode="json"))


def test_a_stored_study_resumes_from_its_stored_replies(stored, server):
    server.script, study = list(SOLUTION), stored / "study"
    options = {"model": "m", "base_url": server.url, "variants": "twin,compound"}
    assert api.run(study, out=study, **options)["complete"]
    with Study(study) as opened:
        assert [row.steps for row in opened.outcomes() if row.agent == "m"] == [3, 3]
    assert len(server.requests) == 1
