"""A list or dictionary of the state as records, of which only the changed ones are read again."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import compress, count
from operator import is_not
from typing import Any

from backdrop.engines.own.data import COLLECTIONS, Fields, Reader, attributes, digest
from backdrop.engines.own.english import singular
from backdrop.engines.own.memory import Watch
from backdrop.engines.own.tables import Table

KEYS = ("key", "sku", "code", "number", "slug", "name")

_GROUP = 32
"""How many records share a watch. A change to one has them all read again."""


def is_collection(part: Any) -> bool:
    return isinstance(part, Mapping) or (isinstance(part, COLLECTIONS) and attributes(part) is None)


def number_repeats(names: Iterable[str]) -> list[str]:
    """Make ids of names that may repeat: "a", "a#2" and so on."""
    seen: Counter[str] = Counter()
    ids = []
    for name in names:
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return ids


def _count_same(one: Iterable[Any], other: Iterable[Any], most: int) -> int:
    """For how many items from their start two sequences hold the very same objects."""
    return min(most, next(compress(count(), map(is_not, one, other)), most))


class _Member:
    __slots__ = ("fields", "key", "name", "present", "value")
    fields: Fields
    name: str

    def __init__(self, key: Any, value: Any) -> None:
        self.key, self.value, self.present = key, value, True


class Members:
    """Follows one part of the state. A part that is no collection is a single record."""

    def __init__(self, kind: str, reader: type[Reader] = Reader) -> None:
        self._kind, self._reader = kind, reader
        self.naming: tuple[str, ...] = ("id", f"{singular(kind)}_id", *KEYS)
        """The fields that may hold the id of a list's member, the likeliest first."""
        self._part: Any = self
        self._shape, self._is_frame = "", False
        self._watch = Watch()
        self._members: list[_Member] = []
        self._keys: list[Any] = []
        self._values: list[Any] = []
        self._groups: dict[Watch, list[_Member]] = {}
        self._table = Table({})

    def name_by(self, fields: tuple[str, ...]) -> None:
        """Take ids from these fields of a frame, where 0 is an id too, and 7.0 is the id 7."""
        self.naming, self._is_frame = fields, True

    def read(self, part: Any) -> Table:
        were, ids = self._members, self._table.ids
        start = stop = 0
        come: list[_Member] = []
        if part is not self._part or self._watch.saw_change():
            start, stop, come = self._list_members(part)
        moved = [each for each in come if hasattr(each, "name")]
        gone = [each.name for each in were[start:stop] if not each.present]
        stale = [
            each
            for watch in [watch for watch in self._groups if watch.saw_change()]
            for each in self._groups.pop(watch)
            if each.present
        ]
        old = [(each.name, each.fields) for each in stale]
        added = [each for each in come if not hasattr(each, "name")]
        self._read_members(stale + added)
        renamed = any(each.name != name for each, (name, _) in zip(stale, old, strict=True))
        edited = [m for m, (_, fields) in zip(stale, old, strict=True) if m.fields != fields]
        if not (renamed or edited or gone or added or moved):
            return self._table
        edits: dict[str, Fields | None] = dict.fromkeys(gone)
        fresh = {each.name: each.fields for each in added}
        taken = any(name in self._table and name not in edits for name in fresh)
        if renamed or taken or len(fresh) < len(added) or not isinstance(ids, list):
            return self._name_all()
        if come or gone:
            ids = ids.copy()
            ids[start:stop] = [each.name for each in come]
        edits |= {each.name: each.fields for each in edited} | fresh
        self._table = Table(self._table.base, self._table.edits | edits, ids)
        return self._table

    def _list_members(self, part: Any) -> tuple[int, int, list[_Member]]:
        """Find which stretch of the members has given way to which others."""
        shape = "keyed" if isinstance(part, Mapping) else "listed" if is_collection(part) else "one"
        self._part, self._watch = part, Watch()
        keys, values = [], [part]
        if shape != "one":
            keys = list(part) if shape == "keyed" else []
            values = list(part.values() if shape == "keyed" else part)
            self._watch.add_container(part)
        self._watch.begin()
        alike, self._shape = shape == self._shape, shape
        most = min(len(values), len(self._values)) if alike else 0
        pairs = [(values, self._values), *([(keys, self._keys)] if keys else [])]
        start = min(_count_same(new, old, most) for new, old in pairs)
        end = min(_count_same(reversed(new), reversed(old), most - start) for new, old in pairs)
        stop = len(self._members) - end
        known: dict[tuple[int, int], _Member] = {}
        for each in self._members[start:stop]:
            each.present = False
            if alike:
                known[id(each.key), id(each.value)] = each
        come = []
        for at in range(start, len(values) - end):
            key, value = keys[at] if keys else None, values[at]
            held = id(key), id(value)
            come.append(known.pop(held) if held in known else _Member(key, value))
            come[-1].present = True
        self._keys, self._values = keys, values
        self._members = self._members.copy()
        self._members[start:stop] = come
        return start, stop, come

    def _read_members(self, members: list[_Member]) -> None:
        # Made together, the watches share few pages, and a fork copies each page that it visits.
        readers = [self._reader() for _ in range(0, len(members), _GROUP)]
        for at, reader in zip(count(0, _GROUP), readers):
            self._groups[reader.watch] = group = members[at : at + _GROUP]
            for each in group:
                each.fields = reader.read_record(each.value)
                each.name = self._name(each, reader)
        for reader in readers:
            reader.watch.begin()

    def _name(self, member: _Member, reader: Reader) -> str:
        if self._shape != "listed":
            return str(reader.read(member.key)) if self._shape == "keyed" else self._kind
        fields = member.fields
        # A position would not do: removing one member would change all that follow.
        given = next((fields[key] for key in self.naming if key in fields), None)
        if self._is_frame and given is not None:
            return str(int(given) if isinstance(given, float) and given.is_integer() else given)
        return str(given or digest(fields))

    def _name_all(self) -> Table:
        """Give every member its id anew, since the id of one depends on those of its name."""
        ids = names = [each.name for each in self._members]
        repeats = len(set(names)) < len(names)
        if repeats and self._shape == "listed":
            ids = number_repeats(names)
        now = dict(zip(ids, [each.fields for each in self._members], strict=True))
        # Only a list of ids is kept in step with the members.
        order = now if repeats else names
        if base := self._table.base:
            edits = {id_: fields for id_, fields in now.items() if base.get(id_) is not fields}
            self._table = Table(base, edits | dict.fromkeys(base.keys() - now.keys()), order)
        else:
            self._table = Table(now, {}, order)
        return self._table

    def find(self, id_: str) -> tuple[Any, Any]:
        """The key or position, and the value, of the member that had an id at the last reading."""
        names = [each.name for each in self._members]
        ids = number_repeats(names) if self._shape == "listed" else names
        at = ids.index(id_)
        return self._keys[at] if self._keys else at, self._values[at]

    def list_opaque(self) -> list[str]:
        """The types that have records read again after every call."""
        return [watch.opaque for watch in (self._watch, *self._groups) if watch.opaque]
