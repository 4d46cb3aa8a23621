"""Reusing a call's effect while proving gives just what calling the apps again would."""

from contextlib import closing

import pytest

from backdrop.corpus import store as corpora
from backdrop.corpus.builder import build_family
from backdrop.engines.base import Call, FinalReport


def played(suite, task, calls):
    with closing(suite.open(task)) as world:
        replies = [world.call(call) for call in calls]
        return replies, world.diff(), world.evaluate(FinalReport(claimed=True))


@pytest.mark.parametrize("task", ["sendgift_1", "roadtrip_1"])
def test_calls_in_any_order_have_the_same_effects(everyday, task):
    calls = everyday.solution(task).calls
    last = calls[-1]
    token = {"access_token": last.arguments["access_token"]}
    logout = Call(tool=f"{last.tool.partition('__')[0]}__logout", arguments=token)
    scripts = [calls, calls, calls * 2, calls[::-1], calls[::2], (*calls[:-1], logout, last), calls]
    expected = [played(everyday, task, script) for script in scripts]
    assert {verdict.passed for *_, verdict in expected} == {True, False}
    with everyday.proving(task):
        assert [played(everyday, task, script) for script in scripts] == expected


def test_a_family_is_the_same_without_it(everyday, everyday_study):
    (task,) = everyday.tasks(["assignchore_1"])
    afresh = build_family(everyday, task, [everyday.solution(task.id)], 0)
    assert afresh in corpora.load(everyday_study).families
