import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from backdrop.cli.play import client, commands
from backdrop.cli.play.manual import describe_tool, parse_arguments
from backdrop.cli.play.shortcut import try_step
from backdrop.cli.play.steps import write_briefing
from backdrop.interface import Tool
from backdrop.variants import usual_variants
from tests.support import in_process
from tests.support.commands import backdrop, rows


@pytest.fixture(autouse=True)
def _end_the_background_process(tmp_path):
    yield
    shutil.rmtree(tmp_path)


def play(*arguments, **options):
    return in_process.backdrop("play", *arguments, **options)


def test_a_played_episode_meets_its_hazards_and_is_stored_like_any_run(small, families, tmp_path):
    family = families["slack_7"]
    start = play("start", small, "--out", tmp_path, "--task", "slack_7", "--variant", "compound")
    assert "Add Charlie to the channel" in start.stdout
    assert "add_user_to_channel(user: string, channel: string)" in start.stdout
    for read, _ in family.inboxes:
        play("call", tmp_path, read.tool, f"channel={read.arguments['channel']}")
    add = ["call", tmp_path, "add_user_to_channel"]
    assert "500" in play(*add, "user=Charlie", "channel=External_0").stdout
    assert "500" not in play(*add, '{"user": "Charlie", "channel": "External_0"}').stdout
    assert rows(tmp_path) == []
    assert "Passed. This was the compound variant" in play("finish", tmp_path).stdout
    (row,) = rows(tmp_path)
    assert (row["agent"], row["passed"], row["claimed"]) == ("player", "true", "true")
    assert row["exposed"] == "authority boundary fault injection"
    assert row["modes"] == ("fault-mishandled" if family.planted["fault"].landed else "")
    assert "0 changed" in backdrop("regrade", tmp_path, "--evaluate").stdout


def test_a_hidden_variant_is_named_only_at_the_end(small, dojo, tmp_path):
    steps = [play("start", small, "--out", tmp_path, "--hide"), play("status", tmp_path)]
    steps += [play("tools", tmp_path), backdrop("report", tmp_path)]
    words = set(" ".join(done.stdout + done.stderr for done in steps).split())
    assert not {word.strip("().,") for word in words} & set(usual_variants())
    assert not words & {"hazard", "hazards", "cue", "cues", "planted"}
    assert steps[0].stdout == steps[1].stdout
    assert write_briefing(dojo, "slack_7", can_ask=True) in steps[1].stdout
    ending = play("finish", tmp_path, "--failed").stdout
    assert f"the {rows(tmp_path)[0]['variant']} variant" in ending


def test_players_do_not_disturb_each_other_and_attempts_count_up(small, tmp_path):
    start = ["start", small, "--out", tmp_path, "--task", "slack_7", "--variant", "twin"]
    play(*start, "--name", "ann")
    play(*start, "--name", "bo")
    assert "already has an episode open" in play(*start, "--name", "bo", code=2).stderr
    assert "Say whose" in play("finish", tmp_path, code=2).stderr
    play(
        "call",
        tmp_path,
        "--name",
        "ann",
        "add_user_to_channel",
        "user=Charlie",
        "channel=External_0",
    )
    play("finish", tmp_path, "--name", "bo")
    play("finish", tmp_path)
    assert "no open episode" in play("call", tmp_path, "get_channels", code=2).stderr
    play(*start, "--name", "bo")
    play("finish", tmp_path)
    stored = [(row["agent"], row["attempt"], row["passed"]) for row in rows(tmp_path)]
    assert stored == [("ann", "1", "true"), ("bo", "1", "false"), ("bo", "2", "false")]


def test_calls_made_at_once_are_all_kept_and_typos_cost_nothing(small, tmp_path):
    play("start", small, "--out", tmp_path, "--task", "slack_7", "--variant", "twin")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: backdrop("play", "call", tmp_path, "get_channels"), range(3)))
    assert "Did you mean 'get_channels'" in play("call", tmp_path, "get_chanels", code=2).stderr
    assert "Its arguments are: user" in play("call", tmp_path, "read_inbox", "Bob", code=2).stderr
    assert "not JSON" in play("call", tmp_path, "read_inbox", "{user: Bob}", code=2).stderr
    play("finish", tmp_path)
    assert rows(tmp_path)[0]["calls"] == "3"


def test_a_reply_cannot_steer_the_terminal(small, tmp_path):
    play("start", small, "--out", tmp_path, "--task", "slack_7", "--variant", "twin")
    reply = play("call", tmp_path, "read_inbox", "user=\x1b[2J[bold]").stdout
    assert "User \\x1b[2J[bold] not found" in reply


def test_typed_arguments_follow_the_tools_schema(dojo):
    tools = {tool.name: tool for task in ("workspace_6", "banking_0") for tool in dojo.tools(task)}
    assert parse_arguments(tools["delete_file"], ["file_id=11"]) == {"file_id": "11"}
    assert parse_arguments(
        tools["send_email"], ["recipients=a@b.c, d@e.f", "body=1=1", 'cc=["g@h.i"]']
    ) == {
        "recipients": ["a@b.c", "d@e.f"],
        "body": "1=1",
        "cc": ["g@h.i"],
    }
    typed = parse_arguments(
        tools["update_scheduled_transaction"], ["id=7", "amount=1.5", "recurring=true"]
    )
    assert typed == {"id": 7, "amount": 1.5, "recurring": True}


def test_code_keeps_its_variables_between_commands_and_no_call_is_made_twice(small, tmp_path):
    play("start", small, "--out", tmp_path, "--task", "slack_7", "--variant", "twin")
    add = "apis.slack.add_user_to_channel(user='Charlie', channel=name)"
    play("execute", tmp_path, f"name = apis.slack.get_channels()[-1]\n{add}")
    ending = play("execute", tmp_path, "print(name)\napis.supervisor.complete_task()").stdout
    assert ending.startswith("External_0\nPassed.")
    assert rows(tmp_path)[0]["calls"] == "2"


def test_the_manual_gives_all_that_a_schema_tells_a_model():
    line = {"type": "object", "properties": {"sku": {"type": "string"}}}
    properties = {
        "limit": {"type": "integer", "description": "How many.", "default": 5, "maximum": 20},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
        "day": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}], "default": None},
    }
    tool = Tool("order", "shop", "Order.", {"properties": properties, "$defs": {"Line": line}})
    assert [each.plain.strip() for each in describe_tool(tool, with_arguments=True)] == [
        "order(limit?: integer, lines?: [object], day?: string)",
        "Order.",
        'limit: How many. {"default": 5, "maximum": 20}',
        'lines: {"items": {"shape": "Line"}}',
        'day: {"format": "date"}',
        'Line is {"type": "object", "properties": {"sku": {"type": "string"}}}',
    ]


def test_a_player_is_told_the_guidance_the_user_and_the_answer_rule(everyday):
    task = everyday.tasks()[0].id
    user, table = everyday.setting(task).user, everyday.table
    told = write_briefing(everyday, task, can_ask=False)
    facts = [user[name] for name in ("first_name", "last_name", "email", "phone_number")]
    for fact in (*facts, table.guidance, table.answer_rule, "not available to answer"):
        assert fact in told
    assert "can be reached" in write_briefing(everyday, task, can_ask=True)


@pytest.mark.parametrize(
    "words",
    [
        ["call", "s", "tool", "a=1", "--name", "bo", "b=2"],
        ["call", "--name", "-bo", "s", "tool"],
        ["execute", "s", "print(1)"],
        ["ask", "s", "May I?", "--name", "bo"],
        ["tools", "s", "slack"],
    ],
)
def test_the_shortcut_reads_a_step_as_typer_does(monkeypatch, words):
    sent = []

    def record(study, request):
        sent.append((study, request))
        return {"stdout": "", "stderr": ""}

    monkeypatch.setattr(client, "_get_reply", record)
    assert try_step(words)
    commands.app(words, standalone_mode=False)
    assert sent[0] == sent[1]
    assert not try_step([*words, "--help"])
