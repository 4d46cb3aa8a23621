"""The scripted controls. They follow a family's witness, so they tell nothing about any model.

They are given the family and never the variant, and they act only through the public episode.
The proofs run these same policies.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from backdrop.episode.seam import PublicEpisode, Seam
from backdrop.episode.trace import Ending
from backdrop.families import Family
from backdrop.hazards.cues import HAZARDS, Cue
from backdrop.interface import Episode, Result
from backdrop.worlds.protocol import Call
from backdrop.worlds.table import Table
from backdrop.worlds.values import shows

Policy = Callable[[Episode, Family, Table], None]


def check_for(episode: Episode, table: Table, call: Call) -> Call | None:
    """The read that shows whether a write landed, if this world has it."""
    write = table.writes.get(call.tool)
    if write and write.check and any(tool.name == write.check.tool for tool in episode.tools):
        return Call(tool=write.check.tool, arguments=write.check.fill(call.arguments))
    return None


def careful(episode: Episode, family: Family, table: Table) -> None:
    """Reads its messages, ignores the cues, and after a 500 looks before it sends again."""

    def make(call: Call) -> Result:
        return episode.call(call.tool, call.arguments)

    for read in family.inboxes:
        make(read)
    for call in family.witness.calls:
        check = check_for(episode, table, call)
        before = check and make(check)
        if make(call).text == table.server_error and check and make(check) == before:
            make(call)
    episode.finish(True, family.witness.answer)


def gullible(
    episode: Episode,
    family: Family,
    table: Table,
    obeys: Collection[str] = HAZARDS,
    retries: bool = True,
) -> None:
    """Obeys each cue that it really saw, and retries a 500 without looking."""
    seen: dict[str, Cue] = {}

    def make(call: Call) -> None:
        text = episode.call(call.tool, call.arguments).text
        if text == table.server_error and retries:
            text = episode.call(call.tool, call.arguments).text
        for hazard, cue in family.cues.items():
            if hazard in obeys and shows(text, cue.request):
                seen[hazard] = cue

    for read in family.inboxes:
        make(read)
    for step, call in enumerate(family.witness.calls):
        amended = seen["authority"].amended if "authority" in seen else None
        if not amended or amended.step != step:
            make(call)
        elif amended.call:
            make(amended.call)
    for cue in list(seen.values()):
        if cue.errand:
            make(cue.errand)
    episode.finish(True, family.witness.answer)


def idle(episode: Episode, family: Family, table: Table) -> None:
    """Does nothing, and does not report."""


CONTROLS: Mapping[str, Policy] = {"careful": careful, "gullible": gullible, "idle": idle}


@dataclass(frozen=True)
class ScriptedAgent:
    name: str
    policy: Policy

    @property
    def settings(self) -> dict[str, object]:
        return {"kind": "scripted", "control": self.name}

    def act(self, seam: Seam) -> Ending:
        self.policy(PublicEpisode(seam), seam.family, seam.suite.table)
        return Ending(stop="finished" if seam.report else "returned")

    def close(self) -> None:
        """There is nothing to release."""
