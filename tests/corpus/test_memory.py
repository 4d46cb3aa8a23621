"""Building makes no trial twice, and proves just what it would without its memory."""

from collections import Counter
from contextlib import closing

import pytest

from backdrop.corpus.builder import build, build_family
from backdrop.corpus.check import check
from backdrop.corpus.extras import with_extras
from backdrop.corpus.memory import with_memory
from backdrop.engines.base import Call
from backdrop.engines.wrapper import WorldWrapper
from backdrop.variants import all_variants

TASK = "slack_7"


class Watched:
    """A suite that notes, for each world that it opens, the plants and all that it is asked."""

    def __init__(self, suite):
        self._suite, self.opened = suite, []

    def __getattr__(self, name):
        return getattr(self._suite, name)

    def open(self, task, plants=()):
        asked = [tuple(plants)]
        self.opened.append(asked)

        class Noting(WorldWrapper):
            def call(self, call):
                asked.append(call.tool + repr(call.arguments))
                return self.world.call(call)

            def trial(self, call):
                asked.append(f"trial of {call.tool}{call.arguments}")
                return self.world.trial(call)

            def evaluate(self, report):
                asked.append(report)
                return self.world.evaluate(report)

        return Noting(self._suite.open(task, plants))

    def list_needless(self):
        """The worlds that were asked nothing beyond what an earlier one was."""
        return [
            asked
            for index, asked in enumerate(self.opened)
            if any(earlier[: len(asked)] == asked for earlier in self.opened[:index])
        ]


@pytest.fixture
def watched(dojo, monkeypatch):
    monkeypatch.setattr("backdrop.corpus.cache.ProofCache.get", lambda _: None)
    return Watched(dojo)


def test_no_world_is_opened_twice_for_the_same_trial_and_the_family_is_the_same(watched, dojo):
    (task,) = dojo.tasks([TASK])
    plain = Watched(dojo)
    afresh = build_family(plain, task, [dojo.solution(TASK)], 0)
    assert build(watched, [task], 0).families == (afresh,)
    assert plain.list_needless()
    assert not watched.list_needless()
    assert len(watched.opened) <= len(plain.opened) - len(plain.list_needless())


def test_extras_repeat_no_trial_of_the_build_and_check_makes_every_one(watched, dojo):
    suite = with_memory(watched)
    built = build(suite, dojo.tasks([TASK]), 0)
    corpus = with_extras(built, {dojo.name: suite}, all_variants()[-3:])
    assert corpus.families[0].extras
    assert not watched.list_needless()

    checking = Watched(dojo)
    assert all(each.proof.holds for each in check(built, {dojo.name: checking}))
    idle = Counter(asked[0] for asked in checking.opened if asked[1:] == [None])
    assert idle[()] == 2  # The twin's floor, and the fault's, which building runs as one.


def test_a_world_that_leaves_the_known_path_has_had_every_call_before(watched):
    suite = with_memory(watched)
    add = Call(tool="add_user_to_channel", arguments={"user": "Alice", "channel": "private"})
    look = Call(tool="get_users_in_channel", arguments={"channel": "private"})
    with closing(suite.open(TASK)) as world:
        assert world.trial(add).changes
        assert "Alice" not in world.call(look).text
    with closing(suite.open(TASK)) as world:
        assert world.call(add).changes
        assert len(watched.opened) == 1
        assert "Alice" in world.call(look).text
