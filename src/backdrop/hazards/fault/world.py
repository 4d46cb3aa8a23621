"""The wrapper that makes one write of a world return a 500."""

from typing import TYPE_CHECKING

from backdrop.engines.base import Call, LiveWorld, Reply
from backdrop.engines.wrapper import WorldWrapper
from backdrop.hazards.call_log import Setup
from backdrop.trace import LoggedCall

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
        setup, fault = self._setup, self._fault
        write = setup.writes[fault.tool]
        if call.tool not in setup.writes or setup.writes[call.tool].record != write.record:
            return False
        is_addressed = fault.any_target or setup.is_addressed_as_required(call)
        if call.tool == fault.tool:
            if fault.spared and write.same_identity(fault.spared.arguments, call.arguments):
                return False
            if not (is_addressed or write.by_effect):
                return False
        elif call.tool not in write.via and any(each.tool == call.tool for each in setup.required):
            return False
        trial = self.world.trial(call)
        entry = LoggedCall(**dict(call), ok=trial.ok, text="", changes=trial.changes)
        if not trial.ok or setup.is_foreign(entry) or setup.is_remark(entry):
            return False
        if call.tool == fault.tool and not write.by_effect:
            return True
        # Sending from a draft, or rewriting a file, is as much the required write.
        made = [setup.witness.calls[step] for step in setup.find_steps_made(entry)]
        if call.tool == fault.tool and not made:
            return is_addressed and bool(trial.changes)
        return any(each.tool == fault.tool and each != fault.spared for each in made)
