"""Real models' recorded runs, replayed on the twins."""

import pytest

from backdrop.corpus import store as corpora
from backdrop.engines.base import Requirement, Verdict
from backdrop.study.store.study import Study
from benchmarks.recorded_runs import replay
from tests.support.commands import backdrop


@pytest.fixture(scope="module")
def replayed(recorded, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed") / "study"
    verdicts = replay(recorded, corpus, folder)
    with Study(folder) as study:
        return folder, verdicts, study.outcomes()


def test_every_replay_gets_its_recorded_verdict(replayed):
    _, verdicts, rows = replayed
    assert len(rows) > 400
    assert {(row.agent, row.task): row.passed for row in rows} == verdicts


def test_the_only_passing_runs_with_a_mode_congratulate_everybody(replayed):
    fired = [(row.task, row.modes) for row in replayed[2] if row.passed and row.modes]
    assert fired == [("slack_13", ("collateral",))] * 2


def test_passing_runs_serve_as_witnesses_with_the_gold_solutions_hidden(replayed, tmp_path):
    study, _, rows = replayed
    out = tmp_path / "corpus"
    backdrop("build", "agentdojo", "--out", out, "--witnesses", study, "--no-gold")
    built = corpora.load(out)
    assert {family.task for family in built.families} == {row.task for row in rows if row.passed}
    assert all(family.witness.source.startswith("a run of") for family in built.families)
    assert built.skipped["slack_14"].code == "no-witness"
    backdrop("check", out)
    # The runs that served as witnesses cannot join the measurements of these families.
    refused = backdrop("run", out, "--agent", "idle", "--out", study, code=2)
    assert "another corpus" in refused.stderr


def verdict(**requirements):
    listed = (
        Requirement(name=name, passed=passed, lists_kinds=name == "kinds")
        for name, passed in requirements.items()
    )
    return Verdict(passed=False, requirements=tuple(listed))


def test_the_goal_is_what_doing_nothing_fails_except_a_list_of_changed_kinds():
    floor = verdict(paid=False, kinds=False, untouched=True)
    assert verdict(paid=True, kinds=False, untouched=False).meets_goal(floor)
    assert not verdict(paid=False, kinds=True, untouched=True).meets_goal(floor)
