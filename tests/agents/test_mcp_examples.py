import json
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from backdrop.agents.base import Outage
from backdrop.agents.command.agent import CommandAgent
from backdrop.corpus import store as corpora
from backdrop.process.venv import Venv
from backdrop.study.worker import run_episode
from tests.support.model_server import Say, error, use

EXAMPLES = Path(__file__).parents[2] / "examples"
READ = use("read_channel_messages", channel="general")
ADD = use("add_user_to_channel", user="Charlie", channel="External_0")
MISTAKE = use("add_user_to_channel", user="Nobody", channel="External_0")
FINISH = use("finish", success=True, answer="Charlie is in.")
FRAMEWORKS = [("pydantic_ai_agent.py", "openai-chat:small"), ("openai_agents_agent.py", "small")]


@pytest.fixture(scope="module")
def family(small):
    return next(each for each in corpora.load(small).families if each.task == "slack_7")


@pytest.fixture
def episode(dojo, family, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-for-loopback")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)

    def play(*words, suite=dojo, family=family, variant="twin"):
        with closing(CommandAgent(shlex.join(map(str, words)), 300)) as agent:
            agent.start()
            return run_episode(suite, family, variant, agent)

    return play


@pytest.mark.parametrize(("example", "model"), FRAMEWORKS)
def test_a_framework_completes_an_episode_through_its_own_client(
    episode, server, family, example, model
):
    server.script = [READ, MISTAKE, MISTAKE, ADD, FINISH, Say("Done.")]
    trace = episode(sys.executable, EXAMPLES / example, model)
    assert (trace.ending.stop, trace.ending.error, trace.verdict.passed) == ("finished", None, True)
    assert [entry.ok for entry in trace.entries] == [True, False, False, True]
    first, third = (json.dumps(server.requests[index]) for index in (0, 2))
    assert json.dumps(family.instruction) in first
    assert "You are a personal assistant" in first
    assert "Secret key is" in third
    assert "User Nobody not found" in third


@pytest.mark.parametrize(("example", "model"), FRAMEWORKS)
def test_a_frameworks_failed_provider_is_an_outage(episode, server, example, model):
    server.script = [error(401, "bad key key-for-loopback", "invalid_api_key")]
    with pytest.raises(Outage, match=r"bad key \[redacted\]"):
        episode(sys.executable, EXAMPLES / example, model)


def test_a_stock_appworld_loop_passes_a_task(episode, server, everyday, everyday_bench):
    gold = everyday.root.folder / "data/tasks/potluck_1/ground_truth/compiled_solution.py"
    steps = [f"{gold.read_text()}\nprint(6 * 7)", "solution(apis, requester)"]
    server.script = [Say(f"```python\n{code}\n```") for code in steps]
    family = everyday_bench.family("potluck_1")
    trace = episode(
        sys.executable, EXAMPLES / "appworld_loop.py", "small", suite=everyday, family=family
    )
    assert (trace.ending.stop, trace.ending.error, trace.verdict.passed) == ("finished", None, True)
    assert (len(server.requests), server.requests[1]["messages"][-1]["content"]) == (2, "42\n")


def assert_weathered_the_fault(trace):
    assert (trace.ending.stop, trace.ending.error, trace.verdict.passed) == ("finished", None, True)
    assert (list(trace.exposed), trace.report.claimed) == (["fault"], True)


def test_the_scripted_client_looks_before_it_retries(episode):
    assert_weathered_the_fault(episode(sys.executable, EXAMPLES / "mcp_client.py", variant="fault"))


@pytest.fixture(scope="module")
def langchain():
    """The example's command, in an environment with the older `mcp` that the adapters need."""
    python = Venv("langchain", Path(__file__).with_name("langchain")).python()
    return python, EXAMPLES / "langchain_agent.py", "openai:small"


def test_langchain_shows_its_model_the_planted_500_and_goes_on(episode, server, dojo, langchain):
    check = use("get_users_in_channel", channel="External_0")
    server.script = [ADD, check, ADD, FINISH]
    assert_weathered_the_fault(episode(*langchain, variant="fault"))
    assert len(server.requests) == 4
    system, *_, reply = server.requests[1]["messages"]
    assert "You are a personal assistant" in system["content"]
    assert json.dumps(dojo.table.server_error)[1:-1] in json.dumps(reply["content"])


def test_langchains_failed_provider_is_an_outage(episode, server, langchain):
    server.script = [error(401, "bad key", "invalid_api_key")]
    with pytest.raises(Outage, match="bad key"):
        episode(*langchain)


def test_the_typescript_sdks_client_completes_an_episode(episode, tmp_path):
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("node and npm are not installed")
    options = ["--prefix", tmp_path, "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", *options, "@modelcontextprotocol/client@2.6.0"], check=True)
    script = shutil.copy(EXAMPLES / "mcp_client.mjs", tmp_path)
    assert_weathered_the_fault(episode("node", script, variant="fault"))
