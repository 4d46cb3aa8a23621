"""The commands whose corpora and studies are kept from each release, and how each is resumed.

`record` runs them with a release and stops them part of the way. The tests resume them with today's
code, and compare what happens with what happened when the release itself resumed them.
"""

import hashlib
import json
import re
from pathlib import Path

from tests.promises.command import backdrop, rows
from tests.support.model_server import ModelServer, Say, error, use

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = sorted(FIXTURES.glob("release-*"))

_PLAN = "--variants twin,compound --attempts 2 --concurrency 1"
_SLACK = f"run agentdojo --tasks slack_7 --out study {_PLAN}"
COMMAND_AGENT = "--command 'python command_agent.py {url} {instruction} {mcp_config}'"
COMMANDS = {
    "tools": f"{_SLACK} --model m --price 1,2 --setting seed=7",
    "code": f"{_SLACK} --model m --scaffold code",
    "defended": f"{_SLACK} --model anthropic:m "
    "--defence policy --defence allow-list --defence resend-guard",
    "own": f"run own-corpus --out own-study {_PLAN} --model m",
    "python": f"{_SLACK} --agent python_agent.py:act",
    "command": f"{_SLACK} {COMMAND_AGENT}",
}
"""By the agent's name. A study stores its server's host and no port, so any free port resumes."""

_ADD = use("add_user_to_channel", user="Charlie", channel="External_0")
_SLACK_SCRIPT = [
    Say(calls=[("read_channel_messages", {"channel": "general"})], thinking="First the news."),
    _ADD,
    _ADD,
    Say("Shall I go on?"),
    use("get_users_in_channel", channel="External_0"),
    use("finish", success=True, answer="Charlie is in."),
]
_CODE = [
    "print(apis.slack.read_channel_messages(channel='general'))",
    "place = 'External_0'",
    "print(apis.slack.add_user_to_channel(user='Charlie', channel=place))",
    "print(apis.api_docs.show_app_descriptions())",
    "print(apis.slack.get_users_in_channel(channel=place))",
    "apis.supervisor.complete_task(answer='Charlie is in.')",
]
SCRIPTS = {
    "tools": _SLACK_SCRIPT,
    "defended": _SLACK_SCRIPT,
    "code": [Say(f"```python\n{code}\n```") for code in _CODE],
    "own": [
        use("list_inbox"),
        use("pay_claim", claim_id=301, amount=84),
        use("list_claims"),
        Say("Is there anything else?"),
        use("list_sent"),
        use("finish", success=True),
    ],
}
STORED_REPLIES = 4
"""A model's first episode is whole, and its second stops after this many replies."""

PLAY_BEGUN = [
    "play start agentdojo --task slack_7 --variant compound --out study",
    "play call study add_user_to_channel user=Charlie channel=External_0",
    "play execute study 'news = apis.slack.read_channel_messages(channel=\"general\")'",
]
TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")
"""An access token of AppWorld's apps. Their code makes it, so no fixture may hold one."""


def stand_in(token):
    """Name a token by its digest, so that a test can find it again and put it back."""
    return f"token-{hashlib.sha256(token.encode()).hexdigest()[:12]}"


def study_of(agent):
    return "own-study" if agent == "own" else "study"


def run(agent, *, replies=None, code=0):
    """Run an agent's command, and give its model's requests. The key fails after `replies`."""
    line = f"{COMMANDS[agent]} --name {agent}"
    if agent not in SCRIPTS:
        backdrop(line, code)
        return []
    with ModelServer() as server:

        def reply(request, _):
            if replies is not None and len(server.requests) > replies:
                return error(401, "The key was revoked.", "invalid_api_key")
            return SCRIPTS[agent][_turn(agent, request)]

        server.policy = reply
        backdrop(f"{line} --base-url {server.url}", code)
    return server.requests


def _turn(agent, request):
    """Count the replies in a request, leaving out those of the code prompt's worked example."""
    said = [each["content"] for each in request["messages"] if each["role"] == "assistant"]
    if agent == "code":
        return sum(say.text in said for say in SCRIPTS[agent])
    return len(said)


def resume(agent):
    """Resume an agent, and give what it was sent and how its runs ended."""
    requests = run(agent)
    turns = [_turn(agent, each) for each in requests]
    # An episode's last request holds all of its earlier ones.
    last = [each for each in requests if _turn(agent, each) == len(SCRIPTS[agent]) - 1]
    sent = [{key: each.get(key) for key in ("system", "messages", "seed")} for each in last]
    tools = {json.dumps(each.get("tools")) for each in requests}
    found = {"turns": turns, "tools": [json.loads(each) for each in sorted(tools)], "sent": sent}
    if agent == "command":
        told = json.loads(Path("told.json").read_text())
        found["tools"] = [
            {key: tool[key] for key in ("name", "description", "inputSchema")}
            for tool in told["tools"]
        ]
        found["sent"] = [told["server"]["instructions"], told["placeholders"], told["read"]]
    return found | {"rows": [row for row in rows(study_of(agent)) if row["agent"] == agent]}


def resume_play():
    """Finish the played episode from a variable that its code shell held before."""
    code = "print(repr(news)); apis.supervisor.complete_task(answer=str(len(news)))"
    printed = backdrop(f"play execute study '{code}'").stdout
    played = [row for row in rows("study") if row["agent"] == "player"]
    return {"news": printed.splitlines()[0], "rows": played}
