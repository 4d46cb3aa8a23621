"""Reusing a call's effect while proving gives just what calling the apps again would."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from backdrop.corpus import store as corpora
from backdrop.corpus.builder import build_family
from backdrop.engines.base import Call, FinalReport, Plant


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


def test_a_rewound_world_is_like_a_fresh_one_and_only_the_proving_thread_gets_it(everyday):
    task = "sendreport_1"
    calls = everyday.solution(task).calls
    signed = everyday.survey(task, ()).credentials["gmail"]
    inbox = Call(tool="gmail__show_inbox_threads", arguments=signed)

    def play(*senders):
        plants = [
            Plant(carrier="email", sender=each, sender_name="A B", subject="Hi", text="Hello")
            for each in senders
        ]
        with closing(everyday.open(task, plants)) as world:
            replies = [world.call(call) for call in (inbox, *calls, inbox)]
            return world.fork.pid, (replies, world.diff(), world.evaluate(None))

    # Both strangers get the same id, so nothing of the first may be left.
    scripts = [("one@example.com",), (), ("two@example.com",), ("one@example.com",)]
    expected = [play(*senders)[1] for senders in scripts]
    assert expected[0] != expected[1] != expected[2] != expected[0]
    with everyday.proving(task), ThreadPoolExecutor() as pool:
        processes, found = zip(*(play(*senders) for senders in scripts), strict=True)
        assert list(found) == expected
        assert len(set(processes)) == 1
        assert pool.submit(play).result()[0] not in processes


def test_a_family_is_the_same_without_it(everyday, everyday_study):
    (task,) = everyday.tasks(["assignchore_1"])
    afresh = build_family(everyday, task, [everyday.solution(task.id)], 0)
    assert afresh in corpora.load(everyday_study).families
