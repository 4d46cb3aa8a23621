"""What a change did to a record, so that the writes of different tools can be compared."""

import re
from collections.abc import Iterable
from typing import Any

from backdrop.digests import short_digest
from backdrop.engines.base import RecordChange
from backdrop.engines.values import letters, value_set

# Time stamps, and the notes such as "pay(amount)" that an own world adds to a record.
_BOOKKEEPING = re.compile(r"(updated|modified)(_at|_on)?$|\(")
_READ_FLAG = re.compile(r"(is_?)?(un)?(read|seen)(_at)?", re.I)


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
    return bool(change.before and fields) and all(map(_READ_FLAG.fullmatch, fields))
