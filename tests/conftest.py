import pickle
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from backdrop.corpus import store as corpora
from backdrop.engines.registry import Suites
from tests.support.commands import backdrop
from tests.support.model_server import ModelServer
from tests.support.sample import SAMPLE_OPTIONS, Sample
from tests.support.stock import run_stock
from tests.support.workbench import Workbench

RECORDED = Path(__file__).parents[2] / "shared" / "data" / "agentdojo_runs.jsonl.gz"


@pytest.fixture(scope="session")
def suites():
    with closing(Suites()) as opened:
        yield opened


@pytest.fixture(scope="session")
def dojo(suites):
    return suites.open("agentdojo")


@pytest.fixture(scope="session")
def bench(dojo):
    return Workbench(dojo)


@pytest.fixture(scope="session")
def everyday():
    with closing(Sample(seed=0)) as suite:
        suite.tasks()
        yield suite


@pytest.fixture(scope="session")
def everyday_bench(everyday):
    return Workbench(everyday)


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Gives `make(folder)`, which only the first of the parallel workers to ask has to run."""
    home = tmp_path_factory.getbasetemp()
    home = home if worker_id == "master" else home.parent

    def made(name, make):
        with FileLock(home / f"{name}.lock"):
            if not (result := home / f"{name}.pickle").exists():
                result.write_bytes(pickle.dumps(make(tmp_path_factory.mktemp(name))))
            return pickle.loads(result.read_bytes())

    return made


@pytest.fixture(scope="session")
def stock(everyday, once):
    return once("stock", lambda folder: run_stock(everyday, folder))


@pytest.fixture(scope="session")
def demo(once):
    """The whole demo, run once as a user would: its folder, and what it printed."""
    return once("demo", lambda new: (new / "a study", backdrop("demo", "--out", new / "a study")))


@pytest.fixture(scope="session")
def corpus_folder(demo):
    return demo[0]


@pytest.fixture(scope="session")
def everyday_study(once):
    """The controls on the sample of the everyday suite."""

    def make(folder):
        for control in ("careful", "gullible", "idle"):
            backdrop("run", "everyday", *SAMPLE_OPTIONS, "--agent", control, "--out", folder)
        return folder

    return once("everyday", make)


@pytest.fixture(scope="session")
def corpus(corpus_folder):
    """All of AgentDojo."""
    both = corpora.load(corpus_folder)
    everyday = {family.task for family in both.families if family.suite == "everyday"}
    return both.only([task for task in both.tasks if task not in everyday])


@pytest.fixture(scope="session")
def families(corpus):
    return {family.task: family for family in corpus.families}


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A corpus of two quick tasks."""
    folder = tmp_path_factory.mktemp("small") / "corpus"
    backdrop("build", "agentdojo", "--out", folder, "--tasks", "slack_7", "--tasks", "banking_4")
    return folder


@pytest.fixture(scope="session")
def recorded():
    if not RECORDED.exists():
        pytest.skip("the recorded runs of real models are not beside this checkout")
    return RECORDED


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def waits(monkeypatch):
    """The backoff's waits, which are noted and not sat out."""
    from backdrop.agents.models import client  # The SDKs are slow to import.

    noted = []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=noted.append))
    return noted
