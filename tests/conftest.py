from contextlib import closing
from pathlib import Path

import pytest

from backdrop.corpus import format as corpora
from backdrop.suites import Suites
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
def stock(everyday, tmp_path_factory):
    return run_stock(everyday, tmp_path_factory.mktemp("stock"))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The whole demo, run once as a user would: its folder, and what it printed."""
    folder = tmp_path_factory.mktemp("demo") / "a study"
    return folder, backdrop("demo", "--out", folder)


@pytest.fixture(scope="session")
def corpus_folder(demo):
    return demo[0]


@pytest.fixture(scope="session")
def everyday_study(demo, tmp_path_factory):
    """The controls on the sample of the everyday suite. The demo has already proved some of it."""
    folder = tmp_path_factory.mktemp("everyday") / "study"
    for control in ("careful", "gullible", "idle"):
        backdrop("run", "everyday", *SAMPLE_OPTIONS, "--agent", control, "--out", folder)
    return folder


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
