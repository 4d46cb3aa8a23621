"""A witness: calls and an answer that pass a task, with no write that the pass does not need."""

from collections.abc import Mapping

from backdrop.engines.base import Call
from backdrop.engines.replay import Links
from backdrop.engines.tool_table import WriteSpec
from backdrop.records import Record


class Witness(Record):
    calls: tuple[Call, ...]
    links: dict[int, Links] = {}
    answer: str | None
    source: str
    changed: tuple[str, ...]
    """The keys of the records that its writes change, side effects aside."""
    effects: dict[int, dict[str, tuple[str, ...]]] = {}
    """By step and then by key, the digests of what its write did to each of those records."""
    optional: tuple[Call, ...] = ()
    """The gold solution's other writes, which the evaluator does not need."""

    def required(self, writes: Mapping[str, WriteSpec]) -> dict[int, Call]:
        """The required writes, by their step."""
        return {step: call for step, call in enumerate(self.calls) if call.tool in writes}
