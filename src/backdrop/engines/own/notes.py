"""Showing, on a changed record, the arguments of the call that changed it."""

import re
from dataclasses import dataclass
from typing import Any

from backdrop.engines.own.data import Fields
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.values import elements


@dataclass(frozen=True)
class _Note:
    """An argument that changed a record, and the fields that it `left`, which stand for it.

    The detectors look for an argument's value in the end state, and a world may store it under any
    name or in any form. So a change shows the argument for as long as those fields stay as left.
    """

    name: str
    value: Any
    left: Fields
    before: Fields

    def stands(self, now: Fields) -> bool:
        def kept(field: str, left: Any) -> bool:
            was, held = self.before.get(field), now.get(field)
            if not all(isinstance(each, list) for each in (was, left, held)) or left == self.value:
                return bool(held == left)
            # What was added to a list is still there, whatever has been added since.
            added = [each for each in left if each not in (was or ())]
            return all(each in (held or ()) for each in added) if added else bool(held == left)

        return all(kept(field, left) for field, left in self.left.items())


class Notes:
    """The notes of one live world. A change is a `RecordChange`'s fields."""

    def __init__(self) -> None:
        self._notes: dict[tuple[str, str], list[_Note]] = {}

    def add(self, tool: OwnTool, given: Fields, change: Fields) -> None:
        before, after = change["before"] or {}, change["after"] or {}
        touched = {name: value for name, value in after.items() if before.get(name) != value}
        notes = self._notes.setdefault((change["kind"], change["id"]), [])
        for argument, value in given.items():
            if argument not in tool.parameters:  # A JSON Schema may allow others.
                continue
            if tool.parameters[argument].role == "text" and argument not in ("subject", "title"):
                continue
            holding = {name: each for name, each in touched.items() if each == value}
            fields = holding or (touched if before else {})
            note = _Note(tool.note(argument), value, fields, before)
            notes[:] = [each for each in notes if each.name != note.name or each.left] + [note]

    def show(self, change: Fields) -> Fields:
        """The change with the notes that still stand."""
        side = "after" if change["after"] else "before"
        values: dict[str, list[Any]] = {}
        for note in self._notes.get((change["kind"], change["id"]), ()):
            if side == "before" or note.stands(change["after"]):
                values.setdefault(note.name, []).extend(elements(note.value))
        shown = {name: each[0] if len(each) == 1 else each for name, each in values.items()}
        return change | {side: (change[side] or {}) | shown}


def strip_notes(change: Fields) -> list[Fields]:
    """A change's fields before and after, as the world has them."""
    sides = (change[side] or {} for side in ("before", "after"))
    return [{k: v for k, v in side.items() if not re.fullmatch(r"\w+\(.+\)", k)} for side in sides]
