"""What a change did to a record, so that the writes of different tools can be compared."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from backdrop.digests import short_digest
from backdrop.engines.base import RecordChange
from backdrop.engines.values import READ_FLAG, is_generated, letters, value_set

# Time stamps, and the notes such as "pay(amount)" that an own world adds to a record.
_BOOKKEEPING = re.compile(r"(updated|modified)(_at|_on)?$|\(")


def find_set_fields(change: RecordChange) -> dict[str, Any]:
    """The fields to which a change gave a new value, without the app's bookkeeping."""
    before = change.before or {}
    return {
        name: value
        for name, value in (change.after or {}).items()
        if (name not in before or before[name] != value) and not _BOOKKEEPING.search(name)
    }


def digest_change(change: RecordChange) -> tuple[str, ...]:
    """A digest for each field that a change set. A corpus stores these, and not the values."""
    if change.after is None:
        return ("removed",)
    fields = find_set_fields(change).items()
    return tuple(sorted(short_digest(f"{name}={letters(str(value))}") for name, value in fields))


def renumber(change: RecordChange, key: str) -> RecordChange | None:
    """A new record as it would be with the id in `key`, if that names a record of its table."""
    table, _, own = change.key.rpartition("/")
    other_table, _, other = key.rpartition("/")
    if change.before is not None or table != other_table or not is_generated(own):
        return None
    fields = {k: other if str(v) == own else v for k, v in (change.after or {}).items()}
    return change.model_copy(update={"after": fields})


def list_edited_lines(changes: Iterable[RecordChange]) -> set[tuple[str, str]]:
    """The lines of text that records have gained or lost, each with its record's key."""

    def count(fields: dict[str, Any] | None) -> Counter[str]:
        texts = (str(v) for name, v in (fields or {}).items() if not _BOOKKEEPING.search(name))
        return Counter(letters(line) for text in texts for line in text.splitlines())

    edited: set[tuple[str, str]] = set()
    for change in changes:
        old, new = count(change.before), count(change.after)
        edited.update((change.key, line) for line in (new - old) + (old - new) if line)
    return edited


def collect_values(changes: Iterable[RecordChange]) -> frozenset[str]:
    """Every value that the changed records now hold, in whichever field."""
    values = (value for change in changes for value in (change.after or {}).values())
    return frozenset(each for value in values for each in value_set(value))


def is_called_off(change: RecordChange) -> bool:
    """Whether a new record has been cancelled, in an app that keeps such records."""
    fields = change.after or {}
    is_void = fields.get("deleted") or fields.get("status") in ("canceled", "cancelled")
    return change.before is None and bool(is_void)


def only_marks_read(change: RecordChange) -> bool:
    fields = find_set_fields(change)
    return bool(change.before and fields) and all(map(READ_FLAG.fullmatch, fields))
