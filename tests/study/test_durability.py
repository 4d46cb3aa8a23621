import hashlib
import random
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

import psutil

from backdrop.study.status import status
from tests.support.chaos import run_with_kills
from tests.support.commands import COMMAND, backdrop, environment
from tests.support.lab import A_DOLLAR_A_REPLY, ATTEMPTS, SOLUTION, runs_of
from tests.support.model_server import HANG_UP, Say, error


def command(small, lab, *more):
    model = ["--model", "m", "--base-url", lab.server.url]
    return [
        "run",
        small,
        *model,
        "--attempts",
        ATTEMPTS,
        "--price",
        "10000,0",
        "--out",
        lab.folder,
        *more,
    ]


def test_twenty_kills_end_in_the_runs_of_an_undisturbed_study(lab, small, server, undisturbed):
    runs, requests = undisturbed
    weights = {"coordinator": 1, "engine": 1, "world": 5}
    kills = run_with_kills(command(small, lab), server, requests, weights)
    assert (kills.total(), kills.keys()) == (20, weights.keys())
    assert runs_of(lab.folder) == runs
    # Only replies that were on their way to a killed coordinator are bought again.
    assert len(server.requests) <= requests + 4 * kills["coordinator"]
    found = status(lab.folder)
    assert (found["agents"]["m"]["continued"] > 0, found["agents"]["m"]["restarted"]) == (True, 0)
    corpus = hashlib.sha256((lab.folder / "corpus.json").read_bytes()).hexdigest()
    assert {each["corpus_sha256"] for each in found["sittings"]} == {corpus}


def test_a_server_that_fails_a_fifth_of_requests_gives_the_same_runs(
    lab, server, undisturbed, waits
):
    (runs, requests), dice = undisturbed, random.Random(0)
    failures = [error(500, "oops"), error(503, "busy"), error(429, "slow down"), HANG_UP]
    server.policy = lambda *_: dice.random() < 0.2 and dice.choice(failures)
    lab.run(lab.model(price=A_DOLLAR_A_REPLY), attempts=ATTEMPTS, concurrency=4)
    assert runs_of(lab.folder) == runs
    assert lab.status()["retried_requests"] == len(server.requests) - requests > requests / 8


def test_a_full_disk_stops_the_spending_and_loses_no_run(lab, small, server, undisturbed):
    runs, requests = undisturbed
    arguments = command(small, lab)
    full = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000)),
    )
    assert (full.returncode, "Traceback" in full.stderr) == (1, False)
    assert "the disk has room" in full.stderr
    assert 0 < lab.status()["graded"] < len(runs)
    lab.run(lab.model(price=A_DOLLAR_A_REPLY), attempts=ATTEMPTS, concurrency=2)
    assert runs_of(lab.folder) == runs
    assert len(server.requests) <= requests + 4


def test_a_difference_in_the_replay_starts_afresh_and_is_recorded(lab, server):
    server.policy = lambda _, turn: turn == 2 and error(400, "confused")
    lab.run(variants=["twin"])
    with closing(sqlite3.connect(lab.folder / "runs.sqlite")) as db, db:
        db.execute("UPDATE replies SET dollars = 1, reply = replace(reply, 'general', 'random')")
    server.policy = lambda *_: None
    lab.run(variants=["twin"])
    assert len(server.requests) == 3 + len(SOLUTION)
    assert [(row.passed, row.steps, row.calls) for row in lab.rows()] == [(True, 3, 2)]
    assert lab.status()["restarted"] == 1


def code(text):
    return Say(f"```python\n{text}\n```")


def test_a_code_agent_goes_on_with_its_variables_when_its_shell_is_killed(lab, server):
    steps = [
        code("import random\nkept = random.random(), hash('x'), datetime.datetime.now()"),
        code("print(kept, {'a', 'b', 'c'})"),
        code("apis.supervisor.complete_task(answer=str(kept))"),
    ]

    def policy(request, turn):
        if len(server.requests) == 3:
            engines = (each for each in psutil.Process().children() if "aw_shell" in each.cmdline())
            for shell in next(engines).children():
                shell.kill()
        first = sum(m["role"] == "assistant" for m in server.requests[0]["messages"])
        return steps[turn - first]

    server.policy = policy
    lab.run(lab.model(scaffold="code"), variants=["twin"])
    ((trace, _),) = runs_of(lab.folder).values()
    assert trace["report"]["answer"] in trace["steps"][1]["output"]
    assert (len(server.requests), lab.status()["continued"], lab.status()["restarted"]) == (3, 1, 0)


def test_a_study_copied_in_the_middle_resumes_elsewhere_and_holds_no_key(
    lab, server, tmp_path, monkeypatch, waits
):
    monkeypatch.setenv("OPENAI_API_KEY", key := "key-that-must-not-be-stored")
    server.url = server.url.replace("//", f"//me:{key}@")
    server.failures = [error(500, f"echoing {key}")]
    server.policy = lambda *_: len(server.requests) > 5 and error(401, f"{key} has expired")
    lab.run()
    lab.folder, server.policy = shutil.copytree(lab.folder, tmp_path / "copy"), lambda *_: None
    assert not any(key.encode() in file.read_bytes() for file in lab.folder.iterdir())
    assert (lab.run().missing, len(server.requests)) == (0, 18 + 2)
    assert "0 changed" in backdrop("regrade", lab.folder, BACKDROP_CACHE=tmp_path / "none").stdout
