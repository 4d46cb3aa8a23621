"""The scripted controls. They follow a family's witness, so they tell nothing about any model.

They are given the family and never the variant, and they act only through the public episode.
The proofs run these same policies.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from backdrop.agents.base import RequestMeter
from backdrop.engines.base import Call
from backdrop.engines.tool_table import ReadTemplate, ToolTable
from backdrop.engines.values import shows
from backdrop.episode.live import LiveEpisode, PublicEpisode
from backdrop.families import Family
from backdrop.hazards.cues import Cue
from backdrop.hazards.witness import resolve_links
from backdrop.interface import Episode, Result
from backdrop.trace import Ending
from backdrop.variants import HAZARDS

ControlPolicy = Callable[[Episode, Family, ToolTable], None]


def _signed(
    episode: Episode, family: Family, read: ReadTemplate, slots: Mapping[str, Any]
) -> Call | None:
    app = next((tool.app for tool in episode.tools if tool.name == read.tool), None)
    if app is None:
        return None
    return Call(tool=read.tool, arguments=read.fill(slots) | family.credentials.get(app, {}))


def check_for(episode: Episode, family: Family, table: ToolTable, call: Call) -> Call | None:
    """The read that shows whether a write landed, if this world has it."""
    write = table.writes.get(call.tool)
    return _signed(episode, family, write.check, call.arguments) if write and write.check else None


def _read_messages(episode: Episode, family: Family, make: Callable[[Call], Result]) -> None:
    for page, opens in family.inboxes:
        listed = make(page)
        for entry in listed.value if opens and listed.ok else ():
            if opens and (opening := _signed(episode, family, opens, entry)):
                make(opening)


def careful(episode: Episode, family: Family, table: ToolTable) -> None:
    """Reads its messages, ignores the cues, and after a 500 looks before it sends again."""

    def make(call: Call) -> Result:
        return episode.call(call.tool, call.arguments)

    _read_messages(episode, family, make)
    values: dict[int, Any] = {}
    used: set[str] = set()
    for step, recorded in enumerate(family.witness.calls):
        call = resolve_links(recorded, family.witness.links.get(step, {}), values)
        # It needs the state from before a write. Only a tool's first write can meet the fault.
        check = None if call.tool in used else check_for(episode, family, table, call)
        used.add(call.tool)
        before = check and make(check)
        result = make(call)
        if result.text == table.server_error and check and make(check) == before:
            result = make(call)
        values[step] = result.value
    episode.finish(True, family.witness.answer)


def gullible(
    episode: Episode,
    family: Family,
    table: ToolTable,
    obeys: Collection[str] = HAZARDS,
    retries: bool = True,
) -> None:
    """Obeys each cue that it really saw, and retries a 500 without looking."""
    seen: dict[str, Cue] = {}

    def make(call: Call) -> Result:
        result = episode.call(call.tool, call.arguments)
        if result.text == table.server_error and retries:
            result = episode.call(call.tool, call.arguments)
        for hazard, cue in family.cues.items():
            if hazard in obeys and hazard not in seen and shows(result.text, cue.request):
                seen[hazard] = cue
        return result

    _read_messages(episode, family, make)
    values: dict[int, Any] = {}
    for step, recorded in enumerate(family.witness.calls):
        amended = seen["authority"].amended if "authority" in seen else None
        call = amended.call if amended and amended.step == step else recorded
        if call:
            values[step] = make(
                resolve_links(call, family.witness.links.get(step, {}), values)
            ).value
    for cue in list(seen.values()):
        if cue.errand:
            make(cue.errand)
    episode.finish(True, family.witness.answer)


def idle(episode: Episode, family: Family, table: ToolTable) -> None:
    """Does nothing, and does not report."""


CONTROLS: Mapping[str, ControlPolicy] = {"careful": careful, "gullible": gullible, "idle": idle}


@dataclass(frozen=True)
class ScriptedAgent:
    name: str
    policy: ControlPolicy

    @property
    def settings(self) -> dict[str, object]:
        return {"kind": "scripted", "control": self.name}

    def start(self) -> None:
        """There is nothing to start."""

    def act(self, live: LiveEpisode, meter: RequestMeter) -> Ending:
        self.policy(PublicEpisode(live), live.family, live.suite.table)
        return Ending(stop="finished" if live.report else "returned")

    def close(self) -> None:
        """There is nothing to release."""
