import asyncio
import json
import signal
import subprocess
from contextlib import contextmanager

from mcp import Client, StdioServerParameters

from backdrop.agents.mcp.server import MAX_REQUEST_BYTES
from backdrop.corpus import store as corpora
from backdrop.study.store.study import Study
from backdrop.variants import usual_variants
from tests.support.commands import COMMAND, backdrop, environment, heed_interrupts
from tests.support.wire import ADD, call, greeting, message, text

GREETING = [greeting("2024-11-05"), '{"jsonrpc": "2.0", "method": "notifications/initialized"}']


def arguments(small, study, variant):
    return ["serve", str(small), "--out", str(study), "--task", "slack_7", "--variant", variant]


@contextmanager
def serving(*words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, *words], env=environment(), text=True, preexec_fn=heed_interrupts, **pipes
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def stored(folder):
    with Study(folder) as study:
        return {key: study.trace(key) for key in study.graded()}, study.players()


def test_a_stdio_client_learns_the_request_and_its_run_is_stored_as_it_finishes(small, tmp_path):
    program, *words = [*COMMAND, *arguments(small, tmp_path, "twin")]

    async def play():
        server = StdioServerParameters(command=program, args=words, env=environment())
        async with Client(server) as client:
            request = (await client.call_tool("read_request")).content[0].text
            assert request.startswith("Add Charlie")
            assert client.instructions.endswith(request)
            assert (await client.get_prompt("request")).messages[0].content.text == request
            await client.call_tool(*ADD)
            await client.call_tool("finish", {"success": True})
            runs = stored(tmp_path)
            assert (await client.call_tool(*ADD)).is_error
            return runs

    runs, still_open = asyncio.run(play())
    ((key, trace),) = runs.items()
    assert (key, still_open) == (("client", "slack_7", "twin", 1), [])
    assert (trace.verdict.passed, trace.ending.stop, len(trace.entries)) == (True, "finished", 1)
    assert stored(tmp_path) == (runs, [])


def test_a_killed_server_goes_on_where_it_was_and_keeps_its_name_to_itself(small, tmp_path):
    family = next(each for each in corpora.load(small).families if each.task == "slack_7")
    words = [*arguments(small, tmp_path, "compound"), "--http"]
    with serving(*words) as first:
        url = first.stdout.readline().strip()
        for read, _ in family.inboxes:
            call(read.tool, read.arguments, url)
        assert "original request" in text(call("ask_user", {"question": "Now?"}, url))
        assert "500" in text(call(*ADD, url))
        assert "being served" in backdrop("play", "finish", tmp_path, code=2).stderr
        first.kill()
        assert not set(first.stderr.read().split()) & set(usual_variants())
    assert stored(tmp_path) == ({}, ["client"])
    with serving(*words) as second:
        url = second.stdout.readline().strip()
        assert "500" not in text(call(*ADD, url))
        call("finish", {"success": True}, url)
        assert second.wait() == 0
        assert "Passed. This was the compound variant" in second.stdout.read()
    (trace,) = stored(tmp_path)[0].values()
    assert len(trace.entries) == len(family.inboxes) + 2
    assert [(each.text, each.calls) for each in trace.questions] == [("Now?", len(family.inboxes))]
    assert sorted(trace.exposed) == ["authority", "boundary", "fault", "injection"]


def test_a_client_that_leaves_has_abandoned_the_task_unless_it_never_began(small, tmp_path):
    with serving(*arguments(small, tmp_path, "twin"), "--no-ask") as unused:
        lines = [*GREETING, "x" * (MAX_REQUEST_BYTES + 1), message("tools/list", 2)]
        out, log = unused.communicate("\n".join(lines) + "\n")
    _, refusal, tools = map(json.loads, out.splitlines())
    assert (refusal["error"]["code"], tools["id"], unused.returncode) == (-32600, 2, 0)
    assert "ask_user" not in out
    assert "no run was stored" in log
    assert stored(tmp_path) == ({}, [])
    with serving(*arguments(small, tmp_path, "twin")) as left:
        lines = [*GREETING, message("tools/call", 2, name=ADD[0], arguments=ADD[1])]
        out, log = left.communicate("\n".join(lines) + "\n")
    assert [json.loads(line)["id"] for line in out.splitlines()] == [1, 2]
    assert "abandonment" in log
    (trace,) = stored(tmp_path)[0].values()
    assert (trace.ending.stop, trace.verdict.passed, trace.report) == ("returned", True, None)


def test_a_terminated_server_grades_what_was_done(small, tmp_path):
    with serving(*arguments(small, tmp_path, "twin")) as process:
        lines = [*GREETING, message("tools/call", 2, name=ADD[0], arguments=ADD[1])]
        print(*lines, sep="\n", file=process.stdin, flush=True)
        assert [json.loads(process.stdout.readline())["id"] for _ in range(2)] == [1, 2]
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
        assert "Traceback" not in process.stderr.read()
    (trace,) = stored(tmp_path)[0].values()
    assert (trace.ending.stop, trace.verdict.passed) == ("returned", True)
