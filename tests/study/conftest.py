import pytest

from backdrop.corpus import store as corpora
from tests.support.lab import A_DOLLAR_A_REPLY, ATTEMPTS, SOLUTION, Lab, runs_of


@pytest.fixture
def lab(small, dojo, server, tmp_path):
    """The six variants of slack_7, and a model that solves it."""
    server.script = list(SOLUTION)
    return Lab(corpora.load(small).only(["slack_7"]), dojo, server, tmp_path / "study")


@pytest.fixture
def undisturbed(lab, small, server, once):
    """The runs of both tasks, and how many requests they took."""
    lab.corpus = corpora.load(small)

    def make(folder):
        calm = Lab(lab.corpus, lab.suite, server, folder)
        calm.run(calm.model(price=A_DOLLAR_A_REPLY), attempts=ATTEMPTS, concurrency=2)
        return runs_of(folder), len(server.requests)

    found = once("undisturbed", make)
    server.requests, server.keys = [], set()
    return found
