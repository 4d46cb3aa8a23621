import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from backdrop.study.store.study import Study
from tests.support.commands import (
    COMMAND,
    environment,
    eventually,
    heed_interrupts,
    is_running,
    rows,
    write_agent,
)
from tests.support.in_process import backdrop
from tests.support.model_server import Say, error, use

# It works until the file `gate` exists, and hangs on its fourth episode otherwise.
GATED = """
import os, pathlib, time
here = pathlib.Path(__file__).parent
def act(episode):
    with (here / "log").open("a") as log:
        print(os.getpid(), file=log)
    while len((here / "log").read_text().split()) > 3 and not (here / "gate").exists():
        time.sleep(0.05)
    episode.finish(False)
"""


def test_the_same_command_resumes_and_more_attempts_or_tasks_add(tmp_path):
    def run(*more):
        return backdrop("run", "agentdojo", "--agent", "careful", "--out", tmp_path, *more).stderr

    assert "6 new runs." in run("--tasks", "slack_7")
    assert "0 new runs, 6 kept" in run("--tasks", "slack_7")
    assert "6 new runs, 6 kept" in run("--tasks", "slack_7", "--attempts", "2")
    assert "1 new run, 1 kept" in run("--tasks", "slack_[27]", "--variants", "twin")
    assert len(rows(tmp_path)) == 13


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_study_keeps_its_runs_and_leaves_no_process(small, tmp_path, how):
    study, log = tmp_path / "study", tmp_path / "log"
    arguments = ["run", small, "--agent", write_agent(tmp_path, GATED), "--out", study]
    command = [*COMMAND, *arguments, "--concurrency", "1"]
    with subprocess.Popen(
        command,
        env=environment(),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_interrupts,
    ) as first:
        eventually(lambda: log.exists() and len(log.read_text().split()) == 4)
        assert "Another command is writing" in backdrop(*arguments, code=2).stderr
        first.send_signal(how)
        assert "Traceback" not in first.communicate(timeout=60)[1]
    eventually(lambda: not is_running(int(log.read_text().split()[-1])))
    assert [row["passed"] for row in rows(study)] == ["false"] * 3 + [""] * 8
    (tmp_path / "gate").touch()
    assert "8 new runs, 3 kept" in backdrop(*arguments).stderr
    assert len(log.read_text().split()) == 12


def test_an_outage_has_no_verdict_stops_the_study_early_and_is_redone(small, server, tmp_path):
    arguments = ["run", small, "--model", "m", "--base-url", server.url, "--out", tmp_path]
    server.script = [error(400, "the server is confused")]
    failed = backdrop(*arguments, "--concurrency", "1", code=1)
    assert "the server is confused" in failed.stderr
    assert "0 of 11 planned runs graded" in failed.stdout
    assert [(r["passed"], r["stop"]) for r in rows(tmp_path)] == [("", "outage")] * 4 + [
        ("", "")
    ] * 7
    server.script = [use("finish", success=False)]
    backdrop(*arguments)
    assert {(row["passed"], row["stop"]) for row in rows(tmp_path)} == {("false", "finished")}


def test_a_model_that_the_server_does_not_know_leaves_no_trace(small, server, tmp_path):
    server.script = [error(404, "no such model", "model_not_found")]
    done = backdrop(
        "run", small, "--model", "typo", "--base-url", server.url, "--out", tmp_path, code=2
    )
    assert "Check the model's name" in done.stderr
    assert rows(tmp_path) == []


def test_a_resume_with_other_settings_is_refused_and_says_which(small, server, tmp_path):
    server.script = [use("finish", success=False)]
    arguments = ["run", small, "--model", "m", "--base-url", server.url, "--out", tmp_path]
    backdrop(*arguments, "--variants", "twin")
    refused = backdrop(*arguments, "--max-steps", "5", code=2)
    assert "max_steps was 70 and is now 5" in refused.stderr
    assert len(rows(tmp_path)) == 2


def test_half_an_emoji_in_a_reply_does_not_cost_the_run(small, server, tmp_path):
    server.script = [Say("Well \ud83d"), use("finish", success=False)]
    model = ["--model", "m", "--base-url", server.url]
    backdrop("run", small, *model, "--variants", "twin", "--out", tmp_path)
    assert [row["passed"] for row in rows(tmp_path)] == ["false", "false"]


def test_an_edited_agent_or_another_seed_cannot_join_a_study(small, tmp_path):
    study, agent = tmp_path / "study", write_agent(tmp_path, "def act(episode): pass\n")
    backdrop("run", small, "--agent", agent, "--out", study, "--variants", "twin")
    write_agent(tmp_path, "def act(episode): episode.finish()\n")
    assert "source was" in backdrop("run", small, "--agent", agent, "--out", study, code=2).stderr
    other = backdrop("run", "agentdojo", "--agent", "idle", "--out", study, "--seed", "1", code=2)
    assert "seed 0, not 1" in other.stderr


@pytest.fixture
def spoiled(small, tmp_path):
    """A moved copy of a study, in which one run's stored grade is wrong."""
    backdrop("run", small, "--agent", "gullible", "--out", tmp_path / "first")
    copy = shutil.copytree(tmp_path / "first", tmp_path / "copy")
    with closing(sqlite3.connect(copy / "runs.sqlite")) as db, db:
        db.execute(
            "UPDATE runs SET grade = json_set(grade, '$.modes', json('{}')), "
            "outcome = json_set(outcome, '$.modes', json('[]')) "
            "WHERE task = 'slack_7' AND variant = 'boundary'"
        )
    return copy, rows(tmp_path / "first")


def test_regrade_restores_the_modes_with_no_engine(spoiled, tmp_path, monkeypatch):
    study, original = spoiled
    assert rows(study) != original
    monkeypatch.setenv("BACKDROP_CACHE", str(tmp_path / "empty"))
    done = backdrop("regrade", study)
    assert "11 runs; 1 changed" in done.stdout
    assert rows(study) == original
    assert not (tmp_path / "empty").exists()


def test_regrade_can_run_the_evaluator_again(spoiled):
    folder, original = spoiled
    with Study(folder) as study:
        key = next(key for key in study.graded() if key.variant == "twin")
        trace = study.trace(key)
        wrong = trace.model_copy(
            update={"verdict": trace.verdict.model_copy(update={"passed": False})}
        )
        study.commit(key, wrong, study.grade(key), replace=True)
    assert "2 changed" in backdrop("regrade", folder, "--evaluate").stdout
    assert rows(folder) == original
