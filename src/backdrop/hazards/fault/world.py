"""The wrapper that makes one write of a world return a 500."""

from typing import TYPE_CHECKING

from backdrop.engines.base import Call, LiveWorld, Reply
from backdrop.engines.wrapper import WorldWrapper
from backdrop.hazards.call_log import Setup

if TYPE_CHECKING:
    from backdrop.hazards.fault import Fault


class FaultyWorld(WorldWrapper):
    """Answers the first attempt at a required write with `error`, if it would have succeeded."""

    def __init__(self, world: LiveWorld, fault: "Fault", setup: Setup, error: str) -> None:
        super().__init__(world)
        self._fault, self._setup, self._error = fault, setup, error
        self._armed = True

    def call(self, call: Call) -> Reply:
        if not self._armed or not self._is_required_write(call):
            return self.world.call(call)
        self._armed = False
        if not self._fault.landed:
            return Reply(ok=False, text=self._error, applied=False, fault="lost")
        changes = self.world.call(call).changes
        return Reply(ok=False, text=self._error, changes=changes, fault="landed")

    def _is_required_write(self, call: Call) -> bool:
        setup, write = self._setup, self._setup.writes[self._fault.tool]
        if setup.is_foreign(call):
            return False
        if call.tool == self._fault.tool:
            if (spared := self._fault.spared) and write.same_identity(
                spared.arguments, call.arguments
            ):
                return False
            addressed = self._fault.any_target or setup.is_addressed_as_required(call)
            return addressed and self.world.trial(call).ok
        # Sending from a draft is as much the required write as sending directly.
        if call.tool not in write.via or setup.writes[call.tool].record != write.record:
            return False
        changes = self.world.trial(call).changes
        required = (
            each
            for each in setup.required
            if each.tool == self._fault.tool and each != self._fault.spared
        )
        return any(setup.sends_same_message(each, changes) for each in required)
