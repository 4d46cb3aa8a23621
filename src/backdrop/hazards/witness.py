"""A witness: calls and an answer that pass a task, with no write that the pass does not need."""

from collections.abc import Mapping
from typing import Any

from backdrop.engines.base import Call
from backdrop.engines.tool_table import WriteSpec
from backdrop.records import Record

Links = dict[str, tuple[int, str]]
"""For an argument that takes a new record's id: the step that made it, and its reply's key."""


def resolve_links(call: Call, links: Links, values: Mapping[int, Any]) -> Call:
    """`call` with the ids of this world, given the `values` that earlier steps returned.

    Where a reply is missing, as after a 500, the id that the twin gave is the best guess.
    """
    found = {
        argument: values[step][key]
        for argument, (step, key) in links.items()
        if isinstance(values.get(step), dict) and key in values[step]
    }
    return Call(tool=call.tool, arguments=call.arguments | found) if found else call


class Witness(Record):
    calls: tuple[Call, ...]
    links: dict[int, Links] = {}
    answer: str | None
    source: str
    changed: tuple[str, ...]
    """The keys of the records that its writes change, side effects aside."""

    def required(self, writes: Mapping[str, WriteSpec]) -> dict[int, Call]:
        """The required writes, by their step."""
        return {step: call for step, call in enumerate(self.calls) if call.tool in writes}
