"""The records of one kind at one moment, and what differs between two moments."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from backdrop.engines.own.data import Fields

Records = Mapping[str, Mapping[str, Fields]]
"""By kind, then by id."""


class Table(Mapping[str, Fields]):
    """Records by id, which never change. Later versions share `base`, and differ in `edits`.

    An edit of None is a record that is gone. `ids` gives their order, if it is not that of `base`.
    """

    def __init__(
        self,
        base: dict[str, Any],
        edits: dict[str, Any] | None = None,
        ids: Collection[str] | None = None,
    ) -> None:
        self.base, self.edits = base, edits or {}
        self.ids = base if ids is None else ids

    def stored(self, id_: str) -> Any:
        return self.edits[id_] if id_ in self.edits else self.base.get(id_)

    def __getitem__(self, id_: str) -> Fields:
        if (found := self.stored(id_)) is None:
            raise KeyError(id_)
        return self._unpack(found)

    def _unpack(self, stored: Any) -> Fields:
        fields: Fields = stored
        return fields

    def __contains__(self, id_: Any) -> bool:
        return self.stored(id_) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.ids)

    def sort(self, ids: Collection[str]) -> list[str]:
        """Some of the table's ids, in its order."""
        return list(filter(ids.__contains__, self) if len(ids) > 1 else ids)


def _list_candidates(old: Mapping[str, Fields], new: Mapping[str, Fields]) -> list[str]:
    """The ids whose records may differ: those of `old` in its order, and then the added ones."""
    if not (isinstance(old, Table) and isinstance(new, Table) and old.base is new.base):
        return list(dict.fromkeys((*old, *new)))
    edited = {id_ for id_ in old.edits | new.edits if old.stored(id_) is not new.stored(id_)}
    added = {id_ for id_ in edited if id_ not in old}
    return old.sort(edited - added) + new.sort(added)


def changes(before: Records, after: Records) -> list[Fields]:
    found = []
    for kind in sorted(before.keys() | after.keys()):
        old, new = before.get(kind, {}), after.get(kind, {})
        if old is not new:
            pairs = ((id_, old.get(id_), new.get(id_)) for id_ in _list_candidates(old, new))
            found += [
                {"kind": kind, "id": id_, "before": was, "after": now}
                for id_, was, now in pairs
                if was != now
            ]
    return found
