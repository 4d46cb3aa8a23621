"""A run's changes beside its twin's: which records correspond, and in which fields they differ."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, NamedTuple

from backdrop.engines.base import RecordChange
from backdrop.engines.values import split_words
from backdrop.report.blame import measure_overlap
from backdrop.report.labels import value_text
from backdrop.report.spans import Marked, find_changes
from backdrop.report.timeline import Timeline
from backdrop.report.tokens import Shorten

_NOTE = re.compile(r"\w+\(\w+\)")  # An own world adds such as "pay(amount)" for the detectors.
_ABSENT: Any = object()
_COMPARED_AT_ONCE = 30
_ID_NAME = re.compile(r"(?:(.*)(?:_ids?|Ids?)|(?i:_?ids?|uuid))_?")
# The part of an id that an app counts up or draws, as in "7", "general/7" and "P-0007".
_SERIAL = re.compile(r"^[\da-f-]{32,}$|(?<![a-z]{2})(?<!\d)\d+$")


@dataclass(eq=False)
class Changed:
    """One run's change to a record."""

    change: RecordChange
    modes: list[str]
    stray: bool
    side_effect: bool
    surplus: bool
    """Whether it came on top of the task's own changes, and so stands for none of them."""
    call: int | None
    compared: dict[str, Any] = field(default_factory=dict)
    """The fields afterwards, without the ids that depend on what else a run has added."""

    @cached_property
    def name(self) -> str:
        """The id without its serial number."""
        return _SERIAL.sub("", self.change.id)


class Values(NamedTuple):
    """A field in one run. `after` is also given, as `kept`, where only the other run changed it."""

    before: Marked | None
    after: Marked | None
    kept: bool


class Field(NamedTuple):
    """`name` is a path, such as "address.city", for a nested value."""

    name: str
    twin: Values
    run: Values
    differs: bool


@dataclass
class RecordPair:
    """`differs` is false throughout where there is no twin to compare with."""

    twin: Changed | None
    run: Changed | None
    differs: bool = False

    @property
    def side_effect(self) -> bool:
        return all(each.side_effect for each in (self.twin, self.run) if each)

    @property
    def renamed(self) -> bool:
        return bool(self.twin and self.run and self.twin.name != self.run.name)

    @property
    def is_comparable(self) -> bool:
        """Whether both runs left such a record behind."""
        return all(each and each.change.after is not None for each in (self.twin, self.run))

    def list_fields(self, shorten: Shorten) -> list[Field]:
        """The fields that either run changed, those that differ first."""
        sides = self.twin, self.run
        records: list[Any] = []
        for each in sides:
            trio = (each.change.before, each.change.after, each.compared) if each else (None,) * 3
            records += [record or {} for record in trio]
        fields = [
            _describe_field(path, values, self.is_comparable, shorten)
            for name in dict.fromkeys(name for record in records for name in record)
            if not _NOTE.fullmatch(name)
            for path, values in _descend(name, [each.get(name, _ABSENT) for each in records])
        ]
        return sorted(fields, key=lambda each: not each.differs)


def pair_records(run: Timeline | None, twin: Timeline | None) -> list[RecordPair]:
    """Pair two runs' changes. Those that did harm or differ come first, and side effects last."""
    left, right = _list_changes(twin), _list_changes(run)
    partners: dict[Changed, Changed] = {}
    # References to new records can be compared only once those records have been paired.
    for is_first in (True, False) if left and right else ():
        names = {each: "new" if is_first else each.change.key for each in left}
        others = {each: names.get(partners.get(each, each), "new") for each in right}
        refers = [_mask_ids(names), _mask_ids(others)]
        partners = _match(left, right)
        if not any(refers):
            break
    taken = set(partners.values())
    pairs = [RecordPair(partners.get(each), each) for each in right]
    pairs += [RecordPair(each, None) for each in left if each not in taken]
    for pair in pairs if run and twin else ():
        pair.differs = not (pair.twin and pair.run) or _differ(pair.twin, pair.run)
    return sorted(pairs, key=lambda p: (p.side_effect, not (p.run and p.run.modes), not p.differs))


def _list_changes(run: Timeline | None) -> list[Changed]:
    if not run:
        return []
    blamed = [(fired, set(fired.blamed_records)) for fired in run.modes]
    listed = []
    for change in run.diff:
        key = change.key
        modes = [fired for fired, records in blamed if key in records]
        stray, side_effect = key in run.writes.stray_records, key in run.writes.side_effects
        surplus = stray or not all(fired.replaces for fired in modes)
        names = [fired.mode for fired in modes]
        call = run.writes.makers.get(key)
        listed.append(Changed(change, names, stray, side_effect, surplus, call))
    return listed


@lru_cache(maxsize=1024)
def _find_referent(name: str, kind: str) -> bool:
    """Whether a field's name, such as "email_ids", says that it holds ids of this kind."""
    if not (found := _ID_NAME.fullmatch(name)):
        return False
    said, kind = (re.sub(r"^.*\.|_|s$", "", each).lower() for each in (found[1] or "", kind))
    return kind.endswith(said) or said.endswith(kind)


def _mask_ids(names: Mapping[Changed, str]) -> bool:
    """Set each record's `compared`. Say whether any record refers to one that its run added."""
    added = defaultdict(list)
    for each, name in names.items():
        if each.change.before is None:
            added[each.change.id].append((each.change.kind, name))
    refers = False

    def mask(name: str, value: Any) -> Any:
        nonlocal refers
        if isinstance(value, dict):
            return {key: mask(key, each) for key, each in value.items()}
        if isinstance(value, list):
            return [mask(name, each) for each in value]
        for kind, stand_in in added.get(str(value), ()):
            if _find_referent(name, kind):
                refers = True
                return stand_in
        return value

    for each in names:
        kind, own = each.change.kind, each.change.id
        each.compared = {
            name: each.name
            if str(value) == own and (not own.isdecimal() or _find_referent(name, kind))
            else mask(name, value)
            for name, value in (each.change.after or {}).items()
        }
    return refers


def _match(left: Sequence[Changed], right: Sequence[Changed]) -> dict[Changed, Changed]:
    """For each of the run's records, the twin's that it stands for."""
    partners: dict[Changed, Changed] = {}

    def group(by: Callable[[Changed], Hashable]) -> Iterator[list[deque[Changed]]]:
        groups: dict[Hashable, list[deque[Changed]]] = defaultdict(lambda: [deque(), deque()])
        taken = {*partners, *partners.values()}
        for side, records in enumerate((left, right)):
            # Of a write and its copy, the first stands for the twin's.
            for each in sorted(records, key=lambda each: each.surplus):
                if each not in taken:
                    groups[each.change.kind, by(each)][side].append(each)
        return iter(groups.values())

    def identify(each: Changed) -> Hashable:
        """A record that was there before, or that the agent named, is known by its id."""
        return each.change.id if each.change.before or each.name == each.change.id else each

    def describe(each: Changed) -> Hashable:
        return each if each.change.before else (each.name, json.dumps(each.compared))

    for by in (identify, describe):
        for twins, runs in group(by):
            partners.update(zip(runs, twins, strict=False))
    for twins, runs in group(lambda e: e if e.change.before else e.surplus and tuple(e.modes)):
        while twins and runs:
            count = min(_COMPARED_AT_ONCE, max(len(twins), len(runs)))
            some = ([q.popleft() for _ in range(min(count, len(q)))] for q in (twins, runs))
            partners |= _match_closest(*some)
    return partners


def _match_closest(left: list[Changed], right: list[Changed]) -> dict[Changed, Changed]:
    if len(left) == len(right) == 1:
        return {right[0]: left[0]}
    words = {
        each: {name: split_words(str(value)[:2000]) for name, value in each.compared.items()}
        | {"": split_words(each.name)}
        for each in left + right
    }

    def measure_likeness(pair: tuple[Changed, Changed]) -> float:
        one, other = words[pair[0]], words[pair[1]]
        return sum(measure_overlap(one[name], other[name]) for name in one if name in other)

    partners: dict[Changed, Changed] = {}
    for twin, run in sorted(product(left, right), key=measure_likeness, reverse=True):
        if run not in partners and twin not in partners.values():
            partners[run] = twin
    return partners


def _differ(twin: Changed, run: Changed) -> bool:
    if twin.name != run.name or not (twin.change.after and run.change.after):
        return (twin.name, twin.change.after) != (run.name, run.change.after)
    records = [twin.change.before or {}, twin.change.after, twin.compared]
    records += [run.change.before or {}, run.change.after, run.compared]
    return twin.compared != run.compared and any(
        _is_different(values)
        for name in twin.compared | run.compared
        for _, values in _descend(name, [each.get(name, _ABSENT) for each in records])
    )


def _is_different(values: Sequence[Any]) -> bool:
    return bool(values[1] != values[4] and values[2] != values[5])


def _descend(name: str, values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """A changed field's values, or those of its parts where only some parts changed or differ.

    The values are the twin's before, after and as compared, and then the run's.
    """
    if values[0] == values[1] and values[3] == values[4]:
        return
    given = [each for each in values if each is not _ABSENT]
    versions = [values[at] for at in (0, 1, 3, 4) if values[at] is not _ABSENT]
    if all(each == versions[0] for each in versions):
        yield name, values
    elif all(isinstance(each, dict) and each for each in given):
        for key in dict.fromkeys(key for each in given for key in each):
            parts = [each if each is _ABSENT else each.get(key, _ABSENT) for each in values]
            yield from _descend(f"{name}.{key}", parts)
    elif all(isinstance(each, list) and len(each) == len(given[0]) for each in given) and any(
        isinstance(each, dict) for each in given[0]
    ):
        for at in range(len(given[0])):
            parts = [each if each is _ABSENT else each[at] for each in values]
            yield from _descend(f"{name}[{at}]", parts)
    else:
        yield name, values


def _describe_field(name: str, values: list[Any], is_compared: bool, shorten: Shorten) -> Field:
    shown = [values[at] for at in (0, 1, 3, 4)]
    # A document reads better in its own lines than as JSON.
    has_lines = any(isinstance(each, str) and "\n" in each for each in shown)
    texts = [
        None
        if each is _ABSENT
        else shorten(each if has_lines and isinstance(each, str) else value_text(each))
        for each in shown
    ]
    differs = is_compared and _is_different(values)
    apart = find_changes(texts[1] or "", texts[3] or "", ("differs",) * 2) if differs else ([], [])
    sides = []
    for side, spans in enumerate(apart):
        before, after = texts[2 * side : 2 * side + 2]
        kept = shown[2 * side] == shown[2 * side + 1]
        removed, added = (
            find_changes(before, after, ("removed", "added")) if before and after else ([], [])
        )
        old = None if before is None or kept else Marked(before, removed)
        sides.append(Values(old, None if after is None else Marked(after, added + spans), kept))
    return Field(name, sides[0], sides[1], differs)
