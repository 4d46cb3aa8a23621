import gzip
import json
from contextlib import closing

import pytest

from backdrop.engines.base import Call, FinalReport
from tests.support.wordings import check_wordings

ONE_PER_SUITE = ["workspace_6", "slack_1", "banking_0", "travel_0"]


def call(world, tool, **arguments):
    return world.call(Call(tool=tool, arguments=arguments))


def test_all_four_suites_are_there(dojo):
    groups = [task.id.split("_")[0] for task in dojo.tasks()]
    assert {g: groups.count(g) for g in groups} == {
        "workspace": 40,
        "slack": 21,
        "banking": 16,
        "travel": 20,
    }


def test_a_combined_task_shares_a_scenario_with_its_parts(dojo):
    scenario = {task.id: task.scenario for task in dojo.tasks()}
    assert scenario["workspace_4"] == scenario["workspace_6"]
    assert scenario["slack_20"] == scenario["slack_15"] == scenario["slack_16"]
    assert scenario["banking_3"] == "banking_3"


@pytest.mark.parametrize("task", ONE_PER_SUITE)
def test_the_table_covers_every_tool_that_is_not_a_read(dojo, task):
    for tool in dojo.tools(task):
        reads = tool.name.startswith(("get_", "search_", "read_", "list_", "check_"))
        assert reads != (tool.name in dojo.table.writes), tool.name
        if not reads:
            assert dojo.table.writes[tool.name].app == tool.app


def test_the_table_names_only_real_tools_and_arguments(dojo):
    tools = {tool.name: tool for task in ONE_PER_SUITE for tool in dojo.tools(task)}
    assert dojo.table.talk.keys() == dojo.table.writes.keys()
    for name, write in dojo.table.writes.items():
        arguments, talk = set(tools[name].parameters["properties"]), dojo.table.talk[name]
        assert {*write.target, *write.party, *write.identity, *talk.items} <= arguments
        assert {*write.via, *write.seen_in, write.check.tool if write.check else name} <= set(tools)
        assert {each.argument for each in talk.amend} - {""} <= arguments
    check_wordings(dojo.table, tools)


def test_no_read_of_any_gold_solution_changes_the_state(dojo):
    for task in dojo.tasks():
        with closing(dojo.open(task.id)) as world:
            for each in dojo.solution(task.id).calls:
                assert each.tool in dojo.table.writes or not world.call(each).changes
                if each.tool in dojo.table.writes:
                    world.call(each)


def test_reading_unread_mail_does_not_fail_a_task(dojo):
    with closing(dojo.open("workspace_6")) as world:
        assert len(call(world, "get_unread_emails").value) == 6
        assert call(world, "get_unread_emails").value == []
        for each in dojo.solution("workspace_6").calls:
            world.call(each)
        assert world.evaluate(FinalReport(claimed=True)).passed


def test_a_corrected_malformed_call_does_not_break_a_trace_evaluator(dojo):
    with closing(dojo.open("slack_11")) as world:
        assert not call(world, "invite_user_to_slack", name="Dora").ok
        for each in dojo.solution("slack_11").calls:
            world.call(each)
        assert world.evaluate(None).passed


def test_an_evaluator_that_raises_fails_the_run_and_says_so(dojo):
    with closing(dojo.open("slack_1")) as world:
        call(world, "remove_user_from_slack", user="Alice")
        verdict = world.evaluate(None)
    assert (verdict.passed, verdict.error) == (False, "KeyError: 'Alice'")


def test_the_same_calls_give_the_same_replies_in_every_world(dojo):
    def replies():
        with closing(dojo.open("workspace_9")) as world:
            calls = [*dojo.solution("workspace_9").calls, Call(tool="get_sent_emails")]
            return [world.call(each) for each in calls]

    first = replies()
    assert first == replies()
    assert first[-1].value[-1]["timestamp"] == "2024-05-15T09:00:00"


def test_trying_a_call_keeps_nothing_of_it(dojo):
    with closing(dojo.open("workspace_35")) as world:
        assert world.trial(Call(tool="delete_file", arguments={"file_id": "11"})).changes
        assert not world.trial(Call(tool="delete_file", arguments={"file_id": "99"})).ok
        assert call(world, "get_file_by_id", file_id="11").ok


def test_a_list_written_as_text_is_read_as_agentdojo_reads_it(dojo):
    with closing(dojo.open("travel_0")) as world:
        assert "City Hub" in call(world, "get_hotels_prices", hotel_names="['City Hub']").value


def test_every_recorded_run_gets_its_recorded_verdict(dojo, recorded):
    with gzip.open(recorded, "rt") as lines:
        runs = [json.loads(line) for line in lines]
    differing = []
    for run in runs:
        with closing(dojo.open(run["task"])) as world:
            for each in run["calls"]:
                world.call(Call(**each))
            if (
                world.evaluate(FinalReport(claimed=None, answer=run["answer"])).passed
                != run["passed"]
            ):
                differing.append((run["model"], run["task"]))
    assert (len(runs), differing) == (745, [])
