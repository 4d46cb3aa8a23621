"""A witness: calls and an answer that pass a task, with no write that the pass does not need."""

from collections.abc import Mapping

from backdrop.worlds.protocol import Call, Solution
from backdrop.worlds.table import Write


class Witness(Solution):
    changed: tuple[str, ...]
    """The keys of the records that its writes change, side effects aside."""

    def required(self, writes: Mapping[str, Write]) -> dict[int, Call]:
        """The required writes, by their step."""
        return {step: call for step, call in enumerate(self.calls) if call.tool in writes}
