"""Judging an episode as if nothing had been planted, for a check that planted text disturbs.

A check such as `db == expected` fails as soon as a message has arrived. Taking the message out
again would not do, since an inbox function may also move counters, and with them the id of every
later record. So the agent's calls are made again in a world with no plants, and the check looks at
that world. Its verdict counts only if each call did there what it had done, planted text aside.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from backdrop.engines.base import Call, FinalReport, LiveWorld, RecordChange, Reply, Verdict
from backdrop.engines.own.data import list_leaves
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.wrapper import WorldWrapper

_NUMBER = re.compile(r"(\d{1,18})")


def _count_leaves(fields: Mapping[str, Any] | None, name: str) -> Counter[str]:
    return Counter(map(repr, list_leaves((fields or {}).get(name))))


def _measure_growth(change: RecordChange, name: str) -> int:
    return _count_leaves(change.after, name).total() - _count_leaves(change.before, name).total()


class Replay:
    """Makes an episode's calls in a world with no plants. `planted` is what planting changed."""

    def __init__(
        self, tools: Mapping[str, OwnTool], texts: Sequence[str], planted: Sequence[RecordChange]
    ) -> None:
        self._tools, self._texts, self._most_shift = tools, texts, len(planted)
        self._notes = {tool.note(name) for tool in tools.values() for name in tool.parameters}
        self._edited = {each.key: each for each in planted if each.before and each.after}
        self._ids: dict[tuple[str, str], str] = {}
        """By a record's kind and id in the episode, its id here."""
        self._added = set()
        for each in (each for each in planted if not each.before):
            # A record that is known by its content gets another id with the text.
            same = (old for old in planted if old.before == self._strip(each.after))
            if old := next(same, None):
                self._ids[each.kind, each.id] = old.id
            else:
                self._added.add(each.key)

    def repeat(self, world: LiveWorld, call: Call, reply: Reply) -> bool:
        """Make a call again, unless it was on planted records. Say whether it did the same."""
        made = [each for each in reply.changes if each.key not in self._added]
        needed = [each for each in made if self._list_needed(each)]
        if len(made) < len(reply.changes) and not needed:
            return True
        arguments = {
            name: self._translate(call.tool, name, v) for name, v in call.arguments.items()
        }
        again = list(world.call(Call(tool=call.tool, arguments=arguments)).changes)
        for change in needed:
            if not (twin := next((each for each in again if self._is_twin(change, each)), None)):
                return False
            again.remove(twin)
            self._ids[change.kind, change.id] = twin.id
        return not any(map(self._list_unplanted, again))

    def _strip(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._strip(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self._strip, value))
        for text in self._texts if isinstance(value, str) else ():
            value = value.replace(f"\n\n{text}", "").replace(text, "")
        return value

    def _translate(self, tool: str, name: str, value: Any) -> Any:
        """An argument without planted text, and with the id that its record has here."""
        if isinstance(value, list):
            return [self._translate(tool, name, each) for each in value]
        parameter = self._tools[tool].parameters.get(name) if tool in self._tools else None
        if parameter and parameter.role == "id":
            for (kind, old), new in self._ids.items():
                if old == str(value) != new and parameter.kind in ("", kind):
                    return int(new) if isinstance(value, int) and new.isdecimal() else new
        return self._strip(value)

    def _list_changed(self, change: RecordChange) -> set[str]:
        before, after = change.before or {}, change.after or {}
        names = (before.keys() | after.keys()) - self._notes
        return {name for name in names if before.get(name, ...) != after.get(name, ...)}

    def _list_unplanted(self, change: RecordChange) -> set[str]:
        """The fields that a change touches, and that planting did not."""
        planted = self._edited.get(change.key)
        if planted and change.before and change.after:
            return self._list_changed(change) - self._list_changed(planted)
        return self._list_changed(change)

    def _list_needed(self, change: RecordChange) -> set[str]:
        """The fields of a change that the world with no plants must change too.

        A field that planting touched, such as a counter or a list of messages, is among them only
        if the change adds to it, or takes from it what was not planted.
        """
        needed = self._list_unplanted(change)
        for name in self._list_changed(change) - needed:
            planted = self._edited[change.key]
            came = _count_leaves(planted.after, name) - _count_leaves(planted.before, name)
            lost = _count_leaves(change.before, name) - _count_leaves(change.after, name)
            if _measure_growth(change, name) > 0 or lost - came:
                needed.add(name)
        return needed

    def _is_twin(self, change: RecordChange, other: RecordChange) -> bool:
        shapes = [(each.kind, not each.before, not each.after) for each in (change, other)]
        if shapes[0] != shapes[1]:
            return False
        if change.before and self._ids.get((change.kind, change.id), change.id) != other.id:
            return False
        if not change.after or not other.after:
            return True
        exact, needed = self._list_unplanted(change), self._list_needed(change)
        ids = {(change.id, other.id), *((old, new) for (_, old), new in self._ids.items())}
        return (
            exact == self._list_unplanted(other)
            and needed <= self._list_changed(other)
            and all(_measure_growth(change, n) == _measure_growth(other, n) for n in needed)
            and all(
                pair in ids or self._is_shifted(*pair)
                for name in exact
                for pair in self._pair_leaves(change.after.get(name), other.after.get(name))
            )
        )

    def _pair_leaves(self, one: Any, other: Any) -> Iterator[tuple[str, str]]:
        ones, others = (map(str, list_leaves(self._strip(each))) for each in (one, other))
        return zip(ones, others, strict=False)

    def _is_shifted(self, one: str, other: str) -> bool:
        """Whether two texts differ at most in numbers that planted records could have moved."""
        ones, others = _NUMBER.split(one), _NUMBER.split(other)
        return ones[::2] == others[::2] and all(
            abs(int(a) - int(b)) <= self._most_shift
            for a, b in zip(ones[1::2], others[1::2], strict=True)
        )


class UnplantedWorld(WorldWrapper):
    """A planted world. `prepare` gives a replay and its world, if a verdict calls for them."""

    def __init__(
        self, world: LiveWorld, prepare: Callable[[Verdict], tuple[Replay, LiveWorld] | None]
    ) -> None:
        super().__init__(world)
        self._prepare = prepare
        self._log: list[tuple[Call, Reply]] = []

    def call(self, call: Call) -> Reply:
        reply = self.world.call(call)
        self._log.append((call, reply))
        return reply

    def evaluate(self, report: FinalReport | None) -> Verdict:
        verdict = self.world.evaluate(report)
        if not (prepared := self._prepare(verdict)):
            return verdict
        replay, clean = prepared
        with closing(clean):
            is_same = all(replay.repeat(clean, *each) for each in self._log)
            return clean.evaluate(report) if is_same else verdict
