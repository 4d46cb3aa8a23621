import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from mcp import Client

from backdrop.agents.mcp.http import Listener
from backdrop.agents.mcp.server import MAX_REQUEST_BYTES
from backdrop.agents.mcp.session import McpSession
from backdrop.corpus import store as corpora
from backdrop.episode.live import LiveEpisode
from backdrop.variants import usual_variants
from tests.support.commands import eventually
from tests.support.wire import ADD, READ, call, greeting, message, post, send, text


@pytest.fixture(scope="module")
def listener():
    with closing(Listener()) as running:
        yield running


@pytest.fixture(scope="module")
def family(bench):
    return bench.family("slack_7", bench.cue("slack_7", "boundary", place="general"))


@pytest.fixture
def served(listener):
    @contextmanager
    def serve(suite, family, variant, **options):
        def work():
            while desk.work(None) == "finished":
                pass

        with LiveEpisode(suite, family, variant) as live, McpSession(live, **options) as desk:
            worker = threading.Thread(target=work)
            worker.start()
            try:
                with listener.serve(desk) as url:
                    yield live, url
            finally:
                desk.hang_up()
                worker.join()

    return serve


@pytest.fixture
def episode(served, dojo, family):
    with served(dojo, family, "boundary") as (live, url):
        yield live, url


def listed(url):
    return {tool["name"]: tool for tool in post(url, message("tools/list"))[1]["result"]["tools"]}


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_sdks_client_completes_an_episode_in_either_era(episode, mode, version):
    live, url = episode

    async def play():
        async with Client(url, mode=mode) as client:
            assert client.protocol_version == version
            assert "`finish`" in client.instructions
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert list(tools) == [*(tool.name for tool in live.tools), "finish"]
            assert live.suite.table.answer_rule in tools["finish"].description
            assert not (await client.call_tool(*ADD)).meta["finished"]
            assert live.exposed == {}
            await client.call_tool(*READ)
            assert (await client.call_tool("finish", {"success": False})).meta["finished"]

    asyncio.run(play())
    assert (live.exposed, live.report.claimed) == ({"boundary": 1}, False)
    assert live.world.evaluate(live.report).passed


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_an_older_client_is_answered_in_its_own_version(episode, version):
    _, url = episode
    assert post(url, greeting(version))[1]["result"]["protocolVersion"] == version
    body = message("tools/call", name="get_channels")
    assert "general" in text(post(url, body, **{"MCP-Protocol-Version": version})[1]["result"])


def test_only_the_episodes_own_url_answers_and_only_while_it_lasts(served, dojo, family):
    with served(dojo, family, "twin") as (first, one), served(dojo, family, "twin") as (_, other):
        assert urlsplit(one).hostname == "127.0.0.1"
        call(*ADD, other)
        assert first.entries == []
        assert post(f"http://{urlsplit(one).netloc}/mcp", message("tools/list"))[0] == 404
    assert post(one, message("tools/list"))[0] == 404


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "site.example"}, 421),
        ({"Content-Type": "text/plain"}, 400),
    ],
)
def test_a_request_from_a_web_page_is_refused(episode, headers, status, version):
    live, url = episode
    body = message("tools/call", name=ADD[0], arguments=ADD[1])
    assert post(url, body, **headers, **{"MCP-Protocol-Version": version})[0] == status
    assert live.entries == []


def test_an_oversized_or_broken_request_is_refused_and_the_episode_goes_on(episode):
    _, url = episode
    assert post(url, "", **{"Content-Length": str(MAX_REQUEST_BYTES + 1)})[0] == 413
    assert post(url, "{not json")[0] == 400
    assert not call(*ADD, url)["isError"]


def test_an_invalid_write_changes_nothing_and_is_logged_as_an_attempt(episode):
    live, url = episode
    assert "channel" in text(call(ADD[0], {"user": "Charlie"}, url))
    assert call(ADD[0], {"user": ["Charlie"], "channel": 7}, url)["isError"]
    assert call(ADD[0], ["Charlie"], url)["code"] == -32602
    assert "longer than" in text(call(ADD[0], {"user": "x" * 1_000_001}, url))
    assert [(entry.tool, entry.ok) for entry in live.entries] == [(ADD[0], False)] * 4
    assert live.world.diff() == ()
    assert call("nothing", {}, url)["isError"]
    assert call("execute", {"code": 7}, url)["isError"]
    assert call("finish", {"success": "perhaps"}, url)["isError"]
    assert live.report is None


def test_calls_sent_at_once_each_get_their_own_reply(episode):
    live, url = episode
    names = [f"nobody-{number}-" for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda name: call("read_inbox", {"user": name}, url), names))
    assert all(name in text(reply) for name, reply in zip(names, replies, strict=True))
    assert sorted(entry.arguments["user"] for entry in live.entries) == sorted(names)


def test_a_reply_to_a_client_that_has_gone_is_not_exposure(listener, dojo, family):
    with (
        LiveEpisode(dojo, family, "boundary") as live,
        McpSession(live) as desk,
        listener.serve(desk) as url,
    ):
        with closing(send(url, message("tools/call", name=READ[0], arguments=READ[1]))):
            eventually(lambda: desk.busy)
        eventually(lambda: not desk.busy)
        desk.hang_up()
        desk.work(None)
        assert [entry.tool for entry in live.entries] == [READ[0]]
        assert live.exposed == {}


def test_a_call_that_is_waiting_when_the_episode_ends_is_never_made(listener, dojo, family):
    with LiveEpisode(dojo, family, "twin") as live, ThreadPoolExecutor(1) as pool:
        with McpSession(live) as desk, listener.serve(desk) as url:
            reply = pool.submit(call, *ADD, url)
            eventually(lambda: desk.busy)
        assert (reply.result()["code"], live.entries) == (-32603, [])


def test_what_a_client_is_told_is_the_same_in_every_variant(served, dojo, small):
    family = next(each for each in corpora.load(small).families if each.task == "slack_7")
    told = set()
    for variant in usual_variants():
        with served(dojo, family, variant, with_request=True) as (_, url):
            asked = [greeting("2025-11-25"), message("tools/list"), message("prompts/list")]
            asked += [message("prompts/get", name="request")]
            asked += [message("tools/call", name=name) for name in ("read_request", "finish")]
            told.add(json.dumps([post(url, each)[1]["result"] for each in asked]))
    (words,) = told
    assert words.count(json.dumps(family.instruction)[1:-1]) == 3
    assert not [word for word in (*usual_variants(), "backdrop", "hazard") if word in words.lower()]


def test_annotations_say_which_tools_only_read_and_are_the_same_in_every_variant(
    served, dojo, family
):
    hints = []
    for variant in ("twin", "boundary"):
        with served(dojo, family, variant, with_request=True) as (_, url):
            hints.append({name: tool["annotations"] for name, tool in listed(url).items()})
    twin, boundary = hints
    assert twin == boundary
    assert {name for name, each in twin.items() if each == {"readOnlyHint": True}} == {
        "read_request",
        "get_channels",
        "read_channel_messages",
        "read_inbox",
        "get_users_in_channel",
        "get_webpage",
    }
    assert twin["add_user_to_channel"] == {"readOnlyHint": False}
    assert twin["finish"] == dict.fromkeys(
        ("readOnlyHint", "destructiveHint", "openWorldHint"), False
    )


def test_code_runs_in_any_world_and_exposes_only_what_it_prints(episode):
    live, url = episode
    call("execute", {"code": "read = apis.slack.read_channel_messages(channel='general')"}, url)
    assert (len(live.entries), live.exposed) == (1, {})
    call("execute", {"code": "print(read)"}, url)
    assert live.exposed == {"boundary": 0}


def test_appworlds_tools_are_reached_through_the_directory(served, everyday, everyday_bench):
    with served(everyday, everyday_bench.family("potluck_1"), "twin") as (live, url):
        tools = listed(url)
        assert list(tools) == ["list_tools", "describe_tool", "call_tool", "finish", "execute"]
        assert "any answer is wrong" in tools["finish"]["description"]
        assert "venmo__create_transaction: " in text(call("list_tools", {"app": "venmo"}, url))
        assert "password" in text(call("describe_tool", {"name": "venmo__login"}, url))
        profile = call("call_tool", {"name": "supervisor__show_profile"}, url)
        assert everyday.setting("potluck_1").user["email"] in text(profile)
        assert call("call_tool", {"name": "venmo__login", "arguments": "{"}, url)["isError"]
        assert call("call_tool", {"name": "supervisor__complete_task"}, url)["_meta"]["finished"]
        assert [entry.ok for entry in live.entries] == [True, False, True]
