"""A real model on a real llama.cpp server. docs/architecture.md says how to opt in."""

import os
import shlex
import socket
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import pytest

from backdrop.corpus import store as corpora
from backdrop.errors import BadInput
from backdrop.study.store.study import Study
from tests.support.lab import Lab

COMMAND = os.environ.get("BACKDROP_TEST_LLAMA_SERVER", "")
pytestmark = [
    pytest.mark.skipif(not COMMAND, reason="BACKDROP_TEST_LLAMA_SERVER gives no server to start"),
    pytest.mark.parametrize("scaffold", ["tools", "code"]),
]


def is_ready(url):
    try:
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False


@pytest.fixture
def start_lab(small, dojo, tmp_path):
    """Starts the server with a window of so many tokens, and gives a study of slack_7 on it."""
    with ExitStack() as stack:

        def start(window):
            with socket.socket() as free:
                free.bind(("127.0.0.1", 0))
                port = free.getsockname()[1]
            options = f"--host 127.0.0.1 --port {port} -c {window} -np 1 --offline --jinja"
            process = stack.enter_context(subprocess.Popen(shlex.split(f"{COMMAND} {options}")))
            stack.callback(process.kill)
            while not is_ready(url := f"http://127.0.0.1:{port}/v1"):
                assert process.poll() is None, "The server ended before it was ready."
                time.sleep(0.5)
            corpus = corpora.load(small).only(["slack_7"])
            return Lab(corpus, dojo, SimpleNamespace(url=url), tmp_path / "study")

        yield start


def test_a_window_that_is_too_small_is_named_and_gives_no_verdict(start_lab, scaffold):
    lab = start_lab(512)
    with pytest.raises(BadInput, match=r"(?s)available context size \(512 tokens\).*longer window"):
        lab.run(lab.model(scaffold=scaffold)).require_usable_agents()
    assert lab.status()["graded"] == 0


def test_a_model_that_calls_no_tool_is_stopped_with_the_cause(start_lab, scaffold):
    lab = start_lab(8192)
    # No model can write a call in two tokens, so this holds for a strong one too, and is quick.
    settings = {"max_tokens": 2, "request_timeout": 3600}
    model = lab.model(scaffold=scaffold, max_steps=1, settings=settings)
    with pytest.raises(BadInput, match=r"No tool was called in its first 4 runs.*max_tokens"):
        lab.run(model, variants=["twin"], attempts=5).require_usable_agents()
    with Study(lab.folder) as study:
        endings = [study.trace(key).ending for key in study.graded()]
    assert [(each.input_tokens > 512, each.output_tokens) for each in endings] == [(True, 2)] * 4
