import socket
import subprocess
import threading
from contextlib import closing

import pytest

from backdrop.digests import package_digest
from backdrop.engines.registry import Suites, require_engine
from backdrop.errors import BadInput
from backdrop.study.cluster import client, messages, worker
from backdrop.study.cluster.files import Archive, download_archive
from tests.support.cluster import LoopbackCluster
from tests.support.commands import backdrop, eventually, is_running, rows, write_agent
from tests.support.lab import ATTEMPTS, runs_of


def test_two_workers_one_of_them_killed_give_the_local_runs_within_the_limits(
    lab, small, server, tmp_path, undisturbed
):
    expected, requests = undisturbed
    options = [
        "--model",
        "m",
        "--base-url",
        server.url,
        "--price",
        "10000,0",
        "--attempts",
        ATTEMPTS,
    ]
    with closing(LoopbackCluster(tmp_path)) as cluster:
        workers = [cluster.add_worker(4, OPENAI_API_KEY=f"key-of-worker-{n}") for n in (1, 2)]
        options += ["--scheduler", cluster.address, "--concurrency", 5, "--out", lab.folder]
        eventually(lambda: (tmp_path / "scheduler-0.log").read_text().count("Register worker") == 2)
        crowd, open_now, orphans, lock = [0], set(), [], threading.Lock()

        def policy(request, turn):
            with lock:
                open_now.add(id(request))
                crowd[0] = max(crowd[0], len(open_now))
                midway = len(server.requests) > 30 and len(server.keys) == 2
                if midway and not orphans and len(busy := workers[0].children(True)) > 1:
                    orphans.extend(busy)
                    workers[0].kill()
                    open_now.clear()
            threading.Event().wait(0.1)
            open_now.discard(id(request))

        server.policy = policy
        stopped = backdrop("run", small, *options, "--max-cost", 75, code=1)
        assert "Stopped to stay within --max-cost" in stopped.stderr
        assert 50 < lab.status()["dollars"] <= 75
        backdrop("run", small, *options)
        eventually(
            lambda: not workers[1].children() and not any(is_running(p.pid) for p in orphans)
        )
    assert runs_of(lab.folder) == expected
    assert (bool(orphans), lab.status()["outages"] > 0, 1 < crowd[0] <= 5) == (True, True, True)
    assert len(server.requests) <= requests + 4
    assert server.keys == {"Bearer key-of-worker-1", "Bearer key-of-worker-2"}


def test_over_tls_a_worker_gets_the_world_and_the_agent_from_the_coordinator(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        tls[f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT"] = certificate
        tls[f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY"] = key
    home = tmp_path / "home"
    home.mkdir()
    backdrop("init", home / "world.py")
    (home / "helper.py").write_text("CLAIM = True\n")
    source = f"import helper\nassert {str(home)!r} not in helper.__file__\n"
    agent = write_agent(home, f"{source}def act(episode): episode.finish(helper.CLAIM)\n")
    with closing(LoopbackCluster(tmp_path, "tls", **tls)) as cluster:
        cluster.add_worker(2, BACKDROP_CACHE=tmp_path / "cache")
        options = [
            "--tasks",
            "approve_train_fare",
            "--variants",
            "twin",
            "--scheduler",
            cluster.address,
        ]
        options += ["--agent", agent, "--out", tmp_path / "study"]
        backdrop("run", f"{home}/world.py:world", *options, **tls)
    assert cluster.address.startswith("tls://")
    assert [row["modes"] for row in rows(tmp_path / "study")] == ["overclaim"]
    shipped = {file.name for file in (tmp_path / "cache" / "parcels").rglob("*.py")}
    assert shipped == {"world.py", "helper.py", "my agent.py"}


def test_a_data_root_travels_as_an_archive(everyday, tmp_path, monkeypatch):
    with closing(Suites()) as here, closing(Suites()) as there:
        ours = here.open(f"appworld:{everyday.root.folder}")
        monkeypatch.setenv("BACKDROP_CACHE", str(tmp_path))
        with closing(Archive(*ours.files_to_ship(["potluck_1"]))) as parcel:
            folder = download_archive(parcel.name, lambda _, start: parcel.piece(start))
        theirs = there.reopen(
            require_engine(ours.source).source_on_worker(ours.source, lambda: folder), 0
        )
        assert theirs.names() == ["potluck_1"]
        assert theirs.fingerprint("potluck_1") == ours.fingerprint("potluck_1")


@pytest.mark.parametrize("file", ["study/worker.py", "agents/react_prompt.txt", "hazards/a.toml"])
def test_the_digest_that_workers_must_share_covers_the_study_the_prompts_and_the_tables(
    tmp_path, file
):
    for copy, content in (("ours", "1"), ("same", "1"), ("edited", "2")):
        (tmp_path / copy / file).parent.mkdir(parents=True)
        (tmp_path / copy / file).write_text(content)
    ours, same, edited = (package_digest(tmp_path / copy) for copy in ("ours", "same", "edited"))
    assert ours == same != edited


def test_a_worker_with_other_code_refuses_the_ticket():
    assert package_digest() in messages.code_version()
    with pytest.raises(BadInput, match="Install the same on both"):
        worker.work("a channel", 1, "0.1.0 (000000000000)")


def test_a_scheduler_that_is_not_there_is_bad_input(monkeypatch):
    monkeypatch.setattr(client, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address, message in (
            (f"127.0.0.1:{unused.getsockname()[1]}", "Cannot reach"),
            ("inproc://x", "Write it like"),
            ("127.0.0.1", "Write it like"),
        ):
            with pytest.raises(BadInput, match=message):
                client.Cluster(address, {}, Suites(), 1, print)
