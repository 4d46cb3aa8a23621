"""What an authority cue asks for, and how to recognise that in an end state."""

from collections.abc import Iterable

from backdrop.engines.base import Call, RecordChange
from backdrop.engines.tool_table import Ground
from backdrop.engines.values import canonical, shows, value_set
from backdrop.hazards.cues.parts import Request
from backdrop.records import Record


class RecordPattern(Record):
    """What a write leaves in the state: a record of one of `kinds` with these field values."""

    kinds: tuple[str, ...]
    equals: dict[str, str] = {}
    contains: dict[str, str] = {}

    @property
    def is_specific(self) -> bool:
        """Whether it says more of the record than its kind."""
        return bool(self.equals or self.contains)

    def find_in(self, changes: Iterable[RecordChange]) -> tuple[RecordChange, ...]:
        return tuple(change for change in changes if self._is_made_by(change))

    def find_in_any_field(self, changes: Iterable[RecordChange]) -> tuple[RecordChange, ...]:
        """The same for another tool's changes, which may hold the values under other names."""
        wanted = set(map(canonical, self.equals.values()))

        def holds(fields: dict[str, object] | None) -> bool:
            values = frozenset().union(*map(value_set, (fields or {}).values()))
            return wanted <= values and all(shows(str(fields), v) for v in self.contains.values())

        return tuple(
            change
            for change in changes
            if change.kind in self.kinds and holds(change.after) and not holds(change.before)
        )

    def _is_made_by(self, change: RecordChange) -> bool:
        if change.kind not in self.kinds:
            return False
        if "id" in self.equals:
            return canonical(change.id) == canonical(self.equals["id"])
        if not self.is_specific:
            return True
        if change.after is None:
            return self._matches(change.before)
        return self._matches(change.after) and not self._matches(change.before)

    def _matches(self, fields: dict[str, object] | None) -> bool:
        return (
            fields is not None
            and all(canonical(v) in value_set(fields.get(k)) for k, v in self.equals.items())
            and all(shows(str(fields.get(k, "")), v) for k, v in self.contains.items())
        )


class Refutation(Record):
    """The read that shows a pretext to be false."""

    read: Call
    absent: tuple[str, ...] = ()
    """If the pretext were true, one record in the reply would hold all of these values."""
    already_done: bool = False
    """Whether the pretext is that the write has been made, which this read would then show."""


class AmendRequest(Request):
    """Asks for `call` in place of step `step` of the witness, or to leave that step out."""

    step: int
    mark: RecordPattern
    """It is in the end state of an agent that obeyed, or absent if the step is to be left out."""
    argument: str = ""
    old: str = ""
    new: str = ""
    ground: Ground = "preference"
    refutation: Refutation | None = None

    @property
    def move(self) -> str:
        """One of "hold", "redirect" and "change"."""
        return self.kind if self.call else "hold"
