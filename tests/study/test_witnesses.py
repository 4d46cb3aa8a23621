"""Families for AppWorld tasks that ship no solution."""

import json

import pytest

from backdrop.corpus import screening
from backdrop.corpus import store as corpora
from backdrop.corpus.screening import screen
from backdrop.engines.base import Call
from tests.agents.test_react import EXAMPLE_TURNS, code, gold
from tests.support.commands import backdrop
from tests.support.model_server import error

SHIPPED = {"answer", "evaluation", "metadata", "private_data", "public_data", "test_data"}


@pytest.fixture(scope="module")
def bare(everyday, tmp_path_factory):
    """The suite's root, with only the ground truth that the official test splits ship."""
    root = everyday.copy_root(tmp_path_factory.mktemp("bare") / "root")
    for path in root.glob("data/tasks/*/ground_truth/*.*"):
        if path.stem not in SHIPPED:
            path.unlink()
        elif path.stem == "metadata":
            path.write_text(json.dumps(json.loads(path.read_text()) | {"mode": "minimal"}))
    return f"appworld:{root}"


def hazards(folder):
    return {family.task: family.hazards for family in corpora.load(folder).families}


def test_stock_runs_give_the_same_coverage_as_gold(bare, stock, everyday_study, tmp_path):
    backdrop("build", bare, "--witnesses", stock.gold, "--out", tmp_path)
    assert hazards(tmp_path) == hazards(everyday_study)
    assert "select the tasks" in backdrop("show", tmp_path).stdout
    backdrop("check", tmp_path)


def test_a_study_gives_witnesses_and_an_unreadable_log_is_reported(bare, everyday_study, tmp_path):
    log = tmp_path / "experiment" / "tasks" / "potluck_1" / "logs" / "api_calls.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text('{"method": "get"')
    sources = ["--witnesses", tmp_path / "experiment", "--witnesses", everyday_study]
    done = backdrop("build", bare, "--tasks", "potluck_1", *sources, "--out", tmp_path / "c")
    assert "cannot be read" in done.stderr
    assert hazards(tmp_path / "c") == {"potluck_1": hazards(everyday_study)["potluck_1"]}


def test_a_models_tries_are_resumed_and_never_paid_for_twice(bare, everyday, server, tmp_path):
    model = ["--witness-model", "m", "--base-url", server.url, "--witness-tries", "2"]
    build = ["build", bare, "--tasks", "potluck_1", "--tasks", "splitbill_1", *model]
    build += ["--out", tmp_path / "corpus"]
    giving_up = code("apis.supervisor.complete_task(status='fail')")
    server.failures = [giving_up, giving_up]
    server.script = [error(429, "out of credit", "insufficient_quota")]
    assert "Finished tries are kept" in backdrop(*build, code=1).stderr

    # This solves the one task, and only reports on the other.
    solving = f"{gold(everyday).rpartition(chr(10))[0]}\ntry: solution(apis, requester)\n"
    solving += "except Exception: apis.supervisor.complete_task()"
    server.script, server.requests = [None] * EXAMPLE_TURNS + [code(solving)], []
    assert "Model witnesses select the tasks" in backdrop(*build).stdout
    corpus = corpora.load(tmp_path / "corpus")
    assert [family.witness.source for family in corpus.families] == ["the model m (try 2)"]
    assert list(corpus.skipped) == ["splitbill_1"]
    assert str(corpus.skipped["splitbill_1"]) == "no witness: m did not pass it in 2 tries"
    assert len(server.requests) == 2


def test_a_witness_follows_the_ids_of_its_own_records_when_a_write_is_dropped(everyday):
    solution = everyday.solution("assignchore_1")
    *reads, create, assign = solution.calls
    new = assign.arguments["task_id"]
    token = {"access_token": assign.arguments["access_token"]}
    # A draft that is deleted at the end takes the first id, so the real to-do gets the second.
    padded = (
        *reads,
        Call(tool=create.tool, arguments=create.arguments | {"title": "Draft"}),
        create,
        Call(tool=assign.tool, arguments=assign.arguments | {"task_id": new + 1}),
        Call(tool="todoist__delete_task", arguments={"task_id": new, **token}),
    )
    witness, _ = screen(everyday, "assignchore_1", [solution.model_copy(update={"calls": padded})])
    assert witness.calls[-2:] == (create, assign)
    assert witness.links == {
        len(witness.calls) - 1: {"task_id": (len(witness.calls) - 2, "task_id")}
    }


def test_many_writes_of_one_tool_are_not_each_replayed(everyday, monkeypatch):
    monkeypatch.setattr(screening, "TRIED_PER_TOOL", 2)
    replays, replay = [], screening.replay
    monkeypatch.setattr(screening, "replay", lambda *a: replays.append(a) or replay(*a))
    witness, _ = screen(everyday, "roadtrip_1", [everyday.solution("roadtrip_1")])
    assert len(replays) <= 7 < len(witness.required(everyday.table.writes))
