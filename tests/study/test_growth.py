"""`run` on a suite starts its episodes while later tasks are still being proved."""

import hashlib
import threading

import pytest

from backdrop import api
from backdrop.agents.spec import read_agents
from backdrop.config import RunConfig
from backdrop.corpus import builder
from backdrop.engines.registry import Suites
from backdrop.errors import BadInput, EngineError, Killed
from backdrop.report.text.progress import status_blocks
from backdrop.report.text.time_left import TimeLeft
from backdrop.study.launch import launch
from backdrop.study.observer import Observer
from backdrop.study.store.study import Study
from tests.support.lab import runs_of
from tests.support.model_server import error

SKIPPED, LAST = "banking_1", "slack_7"
OPTIONS = {
    "tasks": [SKIPPED, "banking_4", "slack_2", LAST],
    "variants": ["twin", "fault", "placebo"],
    "attempts": 2,
}


class Proving:
    """Holds back the last task, and then proves it, unless it has errors to raise first."""

    def __init__(self, build):
        self.build, self.may_end, self.errors = build, threading.Event(), []

    def __call__(self, suite, tasks, **options):
        if tasks == [LAST]:
            assert self.may_end.wait(120)
            if self.errors:
                raise self.errors.pop()
        return self.build(suite, tasks, **options)


@pytest.fixture
def proving(dojo, monkeypatch):
    class Shared(Suites):
        def close(self):
            """The engine stays up for the other tests."""

    monkeypatch.setattr("backdrop.study.launch.Suites", lambda: Shared({dojo.name: dojo}))
    monkeypatch.setattr(builder, "build", held := Proving(builder.build))
    yield held
    held.may_end.set()


def run(out, when_idle=lambda: None, **options):
    """Run, and call `when_idle` once the first attempts of the first family are graded."""

    class Watching(Observer):
        def on_runs(self, invocation):
            if invocation.unproved and sum(q.graded for q in invocation.queues.values()) == 3:
                when_idle()

    agent = None if "model" in options else "careful"
    config = RunConfig("agentdojo", out=out, agent=agent, **OPTIONS | options)
    return launch(config, read_agents(config), Watching())


@pytest.fixture
def built_first(proving, once, monkeypatch):
    def make(folder):
        with monkeypatch.context() as patch:
            patch.setattr("backdrop.study.sources._needs_whole_corpus", lambda *_: True)
            run(folder)
        return folder

    return once("built-first", make)


def interrupt(*_):
    raise KeyboardInterrupt


def assert_same(study, other):
    corpus = (study / "corpus.json").read_bytes()
    assert corpus == (other / "corpus.json").read_bytes()
    assert runs_of(study) == runs_of(other)
    status = api.status(study)
    assert status["complete"]
    assert status["sittings"][-1]["corpus_sha256"] == hashlib.sha256(corpus).hexdigest()
    assert api.report(study)["notes"] == api.report(other)["notes"]


def test_episodes_start_early_and_the_study_ends_as_if_built_first(proving, built_first, tmp_path):
    assert not run(tmp_path, proving.may_end.set).missing
    assert_same(tmp_path, built_first)


def test_an_interrupted_study_is_never_taken_for_complete(proving, built_first, tmp_path):
    study, table = tmp_path / "study", tmp_path / "runs.csv"
    with pytest.raises(KeyboardInterrupt):
        run(study, interrupt, attempts=1)
    status = api.status(study)
    own = status["agents"]["careful"]
    assert (own["graded"], own["planned"], own["unproved"], status["complete"]) == (3, 6, 1, False)
    assert "Stopped: 3 of 6 planned runs are graded, with more" in next(status_blocks(status)).text
    assert "The study is not complete" in api.report(study)["notes"][0]
    api.export(study, format="csv", out=table)
    assert api.gate(table, min_twin="1%")["result"] == "fail"

    # Now every planned run has a verdict, and only the unproved task tells.
    run(study, tasks=OPTIONS["tasks"][:-1], attempts=1)
    assert not api.status(study)["complete"]
    assert api.gate(study, min_twin="1%")["result"] == "fail"
    assert api.gate(built_first, min_twin="1%")["result"] != "fail"
    checks = api.gate(built_first, baseline=study)["agents"]["careful"]["checks"]
    assert "No runs are planned yet for 1 task" in str(checks)
    assert "The study is not complete" in str(api.compare(study, built_first)["notes"])

    proving.may_end.set()
    run(study, variants=["twin"], attempts=1)  # The first command asked for more than this.
    assert not api.status(study)["complete"]
    assert run(study).queues["careful"].kept == 7
    assert_same(study, built_first)


@pytest.mark.parametrize("write", ["add_corpus", "plan", "note_planned"])
def test_a_study_that_dies_before_any_write_of_a_family_resumes(
    proving, built_first, tmp_path, monkeypatch, write
):
    with monkeypatch.context() as patch:

        def die_at_the_last_family():
            patch.setattr(Study, write, interrupt)
            proving.may_end.set()

        with pytest.raises(KeyboardInterrupt):
            run(tmp_path, die_at_the_last_family)
    assert api.status(tmp_path)["agents"]["careful"]["unproved"] == 1
    assert run(tmp_path).queues["careful"].kept == 3
    assert_same(tmp_path, built_first)


def test_an_error_in_proving_ends_the_command_and_keeps_the_runs(proving, tmp_path):
    proving.errors.append(EngineError("The engine broke."))
    with pytest.raises(EngineError, match="broke"):
        run(tmp_path, proving.may_end.set)
    own = api.status(tmp_path)["agents"]["careful"]
    assert (own["graded"], own["planned"], own["unproved"]) == (3, 12, 1)


def test_a_wrong_key_is_reported_without_waiting_for_the_proofs(proving, server, tmp_path):
    server.script = [error(401, "Incorrect API key provided")]
    invocation = run(tmp_path / "study", model=["m"], base_url=server.url)
    with pytest.raises(BadInput):
        invocation.require_usable_agents()
    assert invocation.unproved


def test_tasks_with_no_family_are_refused_before_a_study_is_made(proving, tmp_path):
    with pytest.raises(BadInput, match="None of the chosen tasks has a family"):
        run(tmp_path / "study", tasks=[SKIPPED])
    assert not (tmp_path / "study").exists()


def test_a_task_is_proved_again_if_its_engine_is_killed(dojo, monkeypatch):
    expected, get = builder.build(dojo, [LAST], 0), builder.ProofCache.get
    kills = [Killed("gone"), Killed("gone")]

    def get_or_die(cache):
        if kills:
            raise kills.pop()
        return get(cache)

    monkeypatch.setattr(builder.ProofCache, "get", get_or_die)
    assert builder.build(dojo, [LAST], 0) == expected


def test_the_time_left_follows_the_pace_and_ignores_the_cache_and_the_start():
    left = TimeLeft(100.0)
    assert [left.describe(done, 200, 100.1) for done in range(1, 51)] == [""] * 50
    assert left.describe(51, 200, 120.0) == "about 50 min left"
    said = [left.describe(51 + step, 200, 120.0 + 2 * step) for step in range(1, 150)]
    assert (said[28], said[-11], said[-1]) == ("about 4 min left", "about 20 s left", "")
