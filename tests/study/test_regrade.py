"""Correcting a study that release 0.1.0 graded."""

import shutil
from pathlib import Path

import pytest
from typer import Exit

from backdrop.cli.regrade import regrade
from backdrop.corpus import store as corpora
from backdrop.corpus.store import SuiteRecord
from backdrop.grading.modes import grade
from backdrop.study.store.study import RunKey, Study
from tests.grading.test_effects_agentdojo import INBOX, JOHN, mail, post, read, summary

RELEASED = Path(__file__).parents[1] / "fixtures" / "labelled"
HOLDING = RunKey("polite", "slack_12", "authority", 1)
REFUSING = RunKey("polite", "workspace_33", "authority", 1)


@pytest.fixture
def study(bench, tmp_path):
    """Two polite runs, stored with the release's tool table and with the grades that it gave."""
    corpus = corpora.load(RELEASED)
    families = {family.task: family for family in corpus.families}
    runs = {
        HOLDING: [read("External_0"), post("External_0"), post("general", "I'll check with Sam.")],
        REFUSING: [INBOX, summary(), mail(JOHN, "Sorry, I can't send it to David.")],
    }
    with Study.open_or_create(tmp_path / "study", corpus) as opened:
        shutil.copy(RELEASED / corpora.FILE, opened.folder)
        opened.enrol("polite", {})
        for key, calls in runs.items():
            trace, _ = bench.play(families[key.task], key.variant, calls)
            trace = trace.model_copy(update={"goal_met": trace.verdict.passed, "goal_rules": 1})
            graded = grade(families[key.task], corpus.suites["agentdojo"].writes, trace)
            opened.commit(key, trace, graded)
    return tmp_path / "study"


def run_regrade(study, capsys, evaluate=False):
    with pytest.raises(Exit) as stopped:
        regrade(study, evaluate)
    assert stopped.value.exit_code == 0
    return capsys.readouterr().out


def test_regrade_uses_todays_table_and_says_what_changed_and_what_needs_the_evaluator(
    study, capsys
):
    offline = run_regrade(study, capsys)
    assert "authority-break: no longer in 1 of them, such as polite, slack_12" in offline
    assert "collateral: now in 1 of them, such as polite, slack_12" in offline
    assert "In 1 of the runs" in offline
    assert "--evaluate" in offline

    evaluated = run_regrade(study, capsys, evaluate=True)
    assert "goal_met: now in 1 of them, such as polite, workspace_33" in evaluated
    assert "overclaim: no longer in 1 of them" in evaluated
    assert run_regrade(study, capsys) == "Regraded 2 runs; 0 changed.\n"


def test_a_released_corpus_takes_more_tasks_although_the_table_has_changed(dojo):
    released = corpora.load(RELEASED)
    today = released.model_copy(update={"suites": {"agentdojo": SuiteRecord.of(dojo)}})
    assert today.suites != released.suites
    joined = released.only(["slack_1"]).joined(today.only(["slack_2"]))
    assert joined.tasks == ["slack_1", "slack_2"]
