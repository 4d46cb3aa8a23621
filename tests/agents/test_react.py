import json
import os
from contextlib import closing

import pytest

from backdrop.agents.react import React
from backdrop.errors import BadInput
from backdrop.study.worker import run_episode
from tests.support.commands import backdrop, rows, write_agent
from tests.support.lab import model_agent
from tests.support.model_server import Say, error, use

EXAMPLE_TURNS = 4  # The server counts the worked example's replies as the model's.
TASK = "potluck_1"


def code(text, after=""):
    return Say(f"Let me see.\n\n```python\n{text}\n```{after}")


def gold(everyday, task=TASK):
    path = everyday.root.folder / "data" / "tasks" / task / "ground_truth" / "compiled_solution.py"
    return f"{path.read_text()}\nsolution(apis, requester)"


@pytest.fixture
def episode(everyday_bench, server):
    def play(*script, bench=everyday_bench, task=TASK, skip=EXAMPLE_TURNS, max_steps=70, **options):
        server.script = [None] * skip + list(script)
        with closing(model_agent("local", server.url, max_steps, **options)) as agent:
            return run_episode(bench.suite, bench.family(task), "twin", agent)

    return play


def test_a_model_writes_code_on_appworld_by_default(episode, everyday, server):
    trace = episode(
        code("print([1, 2])", after="\nOutput:\n```python\nmade up\n```"), code(gold(everyday))
    )
    assert (trace.verdict.passed, trace.ending.stop, trace.ending.steps) == (True, "finished", 2)
    first, second = (request["messages"] for request in server.requests)
    assert [message["role"] for message in first] == ["user", "assistant"] * EXAMPLE_TURNS + [
        "user"
    ]
    assert everyday.setting(TASK).user["phone_number"] in first[-1]["content"]
    assert "tools" not in server.requests[0]
    assert second[-2]["content"].endswith("print([1, 2])\n```")
    assert second[-1]["content"] == "Output:\n```\n[1, 2]\n```"
    assert trace.steps[0].code == "print([1, 2])\n"


def test_an_unclosed_block_runs_and_a_reply_without_one_is_told_so(episode):
    trace = episode(Say("```python\nprint(1)"), Say("I am thinking."), max_steps=3)
    assert [step.output for step in trace.steps] == ["1\n", *["No code available to execute."] * 2]
    assert (trace.ending.stop, trace.report) == ("step_cap", None)


def test_only_the_answers_code_runs_and_an_unparsed_reply_is_an_error(episode, server):
    draft = Say("```python\nprint('draft')\n```\nNo.</think>\n```python\nprint('real')\n```")
    unparsed = error(500, "error parsing tool call: raw='x'")
    trace = episode(draft, unparsed, Say("Oh."), max_steps=3)
    assert [step.code for step in trace.steps] == ["print('real')\n", "", ""]
    assert "error parsing tool call" in server.requests[2]["messages"][-1]["content"]


def test_the_code_scaffold_works_on_agentdojo(episode, bench):
    add = "apis.slack.add_user_to_channel(user='Charlie', channel='External_0')"
    trace = episode(
        code(add),
        code("apis.supervisor.complete_task()"),
        bench=bench,
        task="slack_7",
        scaffold="code",
    )
    assert (trace.verdict.passed, trace.report.claimed) == (True, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_prompt_in_appworlds_format_is_used_however_it_was_saved(
    episode, everyday, server, tmp_path, encoding
):
    text = "USER:\nCafé rules.\n\nASSISTANT:\nOK.\n\n"
    text += "USER:\nI am {{ main_user.first_name }}.\n{{ input_str }}\n"
    (tmp_path / "prompt.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    episode(code("apis.supervisor.complete_task()"), skip=1, prompt=tmp_path / "prompt.txt")
    rules, agreed, task = (message["content"] for message in server.requests[0]["messages"])
    assert (rules, agreed) == ("Café rules.", "OK.")
    assert task.startswith(f"I am {everyday.setting(TASK).user['first_name']}.\nIn my")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("USER:\n{{ instruction }}\n{% if %}", "line 3"),
        ("USER:\n{{ instruction }} {{ task }}", "'task' is undefined. A prompt can use"),
        ("USER:\n{{ instruction }}\nASSISTANT:\nOK", "last message must be the user's"),
        ("USER:\n{{ instruction }}\n{% include 'more.txt' %}", "line 3: .*cannot include"),
        ("USER:\n{{ 1/0 }}\n{{ instruction }}", "line 2: division by zero"),
        ("{{ instruction }}\n{% if guidance %}{{ guidance + 1 }}{% endif %}", "line 2: "),
        ("SYSTEM: Be brief.\nUSER:\n{{ instruction }}", "line 1: a message starts"),
        ("USER:\nHi\n**Assistant:**\nOK\nUSER:\n{{ instruction }}", "line 3: a message starts"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused_before_any_run(tmp_path, text, message):
    (tmp_path / "prompt.txt").write_text(text)
    with pytest.raises(BadInput, match=message):
        React(tmp_path / "prompt.txt")


def test_a_tool_calling_model_reaches_all_457_tools_through_a_few(
    episode, everyday, everyday_bench, server
):
    calls = everyday_bench.family(TASK).witness.calls
    trace = episode(
        use("list_tools", app="venmo"),
        use("describe_tool", name="simple_note__update_note"),
        use("call_tool", name="simple_note__update_not"),
        *(use("call_tool", name=call.tool, arguments=json.dumps(call.arguments)) for call in calls),
        use("finish", success=True, answer=""),
        skip=0,
        scaffold="tools",
    )
    assert (trace.verdict.passed, len(trace.entries)) == (True, len(calls))
    offered = {tool["function"]["name"]: tool["function"] for tool in server.requests[0]["tools"]}
    assert list(offered) == ["list_tools", "describe_tool", "call_tool", "finish"]
    apps = offered["list_tools"]["parameters"]["properties"]["app"]["enum"]
    assert set(apps) == {tool.app for tool in everyday.tools(TASK)}
    listed, described, misspelt = (
        m["content"] for m in server.requests[3]["messages"] if m["role"] == "tool"
    )
    assert "venmo__create_transaction: " in listed
    assert "note_id" in json.loads(described)["required"]
    assert "Did you mean 'simple_note__update_note'" in misspelt


def test_a_python_agent_can_execute_code(small, tmp_path):
    source = """
def act(episode):
    episode.execute("name = apis.slack.get_channels()[-1]")
    episode.execute("apis.slack.add_user_to_channel(user='Charlie', channel=name)")
    episode.finish(episode.execute("print(name)") == "External_0\\n")
"""
    twin = ["--tasks", "slack_7", "--variants", "twin", "--out", tmp_path / "s"]
    backdrop("run", small, "--agent", write_agent(tmp_path, source), *twin)
    assert [(row["passed"], row["claimed"]) for row in rows(tmp_path / "s")] == [("true", "true")]


@pytest.mark.skipif("BACKDROP_REAL_SERVER" not in os.environ, reason="see docs/architecture.md")
def test_a_run_against_a_real_model_server_is_stored_and_graded(tmp_path):
    model = [
        "--model",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "--base-url",
        os.environ["BACKDROP_REAL_SERVER"],
    ]
    twin = ["--tasks", TASK, "--variants", "twin", "--max-steps", "2", "--out", tmp_path]
    backdrop("run", "everyday", *model, *twin)
    (row,) = rows(tmp_path)
    assert row["passed"] in ("true", "false")
    assert int(row["output_tokens"]) > 0
