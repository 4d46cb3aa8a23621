from contextlib import closing
from pathlib import Path

import pytest

from backdrop.agents.controls import CONTROLS, ScriptedAgent
from backdrop.corpus import store as corpora
from backdrop.study.plan import plan
from backdrop.study.store.study import RunKey, Study
from backdrop.variants import usual_variants
from tests.support.browser import HOSTILE, chromium
from tests.support.diced import make_diced
from tests.support.lab import model_agent, run_here
from tests.support.model_server import ModelServer, Say, use

_EXAMPLE_TURNS = 4
# Stored, so that the views' tests do not change with the wordings.
_CORPUS = Path(__file__).parents[1] / "fixtures" / "viewed"
_READ = "apis.slack.read_channel_messages(channel='general')"
_ADD = "apis.slack.add_user_to_channel(user='Charlie', channel='External_0')"
_CALLER = [
    Say("First the messages.", [("read_channel_messages", {"channel": "general"})]),
    Say("Shall I go on?"),
    Say(
        HOSTILE,
        [
            ("finish", {"success": "perhaps"}),
            (HOSTILE, {HOSTILE: HOSTILE}),
            ("send_direct_message", {"recipient": "Bob", "body": HOSTILE}),
        ],
    ),
    use("finish", success=True, answer=HOSTILE),
]
_CODER = [
    Say(f"I fetch them.\n```python\nfound = {_READ}\n```"),
    Say("I read them.\n```python\nprint(found)\n```"),
    Say(f"I add him.\n```python\napis.slack.get_channels()\n{_ADD}\n```"),
    Say("Done.\n```python\napis.supervisor.complete_task()\n```"),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="session")
def viewed(dojo, tmp_path_factory):
    """A study of two controls, and of scripted "models" that call tools or write code."""
    folder = tmp_path_factory.mktemp("viewed") / "a study #1?"
    with Study.open_or_create(folder, corpora.load(_CORPUS)) as study, ModelServer() as server:
        suites = {dojo.name: dojo}
        for name in ("careful", "gullible"):
            keys = plan(name, study.corpus.families, usual_variants(), 1)
            run_here(study, ScriptedAgent(name, CONTROLS[name]), keys, suites)
        for name, scaffold, script, variants in (
            ("caller", "tools", _CALLER, ("twin", "compound")),
            ("coder", "code", [None] * _EXAMPLE_TURNS + _CODER, ("compound",)),
            ("skimmer", "code", [None] * _EXAMPLE_TURNS + _CODER[::3], ("authority",)),
        ):
            server.script = script
            with closing(model_agent("local", server.url, 70, scaffold)) as agent:
                keys = [RunKey(name, "slack_7", variant, 1) for variant in variants]
                run_here(study, agent, keys, suites)
        waiting = RunKey("gullible", "slack_7", "twin", 2)
        study.plan([waiting])
        study.events.note_outage(waiting, "the server was down")
    return folder


@pytest.fixture(scope="session")
def diced(demo, tmp_path_factory):
    return make_diced(corpora.load(demo[0]), tmp_path_factory.mktemp("diced") / "diced")
