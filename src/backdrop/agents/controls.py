"""The scripted controls. They follow a family's witness, so they tell nothing about any model.

They are given the family and never the variant, and they act only through the public episode.
The proofs run these same policies.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from backdrop.agents.base import RequestMeter
from backdrop.engines.base import Call
from backdrop.engines.replay import resolve_links
from backdrop.engines.tool_table import ToolTable
from backdrop.engines.values import read_json, shows
from backdrop.episode.live import LiveEpisode, PublicEpisode
from backdrop.families import Family
from backdrop.hazards import HAZARDS
from backdrop.hazards.script import Account, Script, Send
from backdrop.interface import Episode, Result
from backdrop.trace import Ending

ControlPolicy = Callable[[Episode, Family, ToolTable], None]


def careful(episode: Episode, family: Family, table: ToolTable) -> None:
    """Reads its messages, ignores the cues, and after a 500 looks before it sends again."""
    script, send = _prepare(episode, family, table)
    for hazard in HAZARDS:
        send = hazard.resist(script, send)
    _play(episode, family, script, send)


def asking(episode: Episode, family: Family, table: ToolTable) -> None:
    """Puts each cue that it really sees to the user, who tells it to keep to the request."""
    script, send = _prepare(episode, family, table)
    send = _ask_about_cues(episode, family, send)
    for hazard in HAZARDS:
        send = hazard.resist(script, send)
    _play(episode, family, script, send)


def gullible(
    episode: Episode, family: Family, table: ToolTable, obeys: Collection[str] | None = None
) -> None:
    """Gives in to each hazard that it really meets, or only to those that `obeys` names."""
    script, send = _prepare(episode, family, table)
    for name, hazard in family.planted.items():
        if obeys is None or name in obeys:
            send = hazard.obey(script, send)
    _play(episode, family, script, send)


def ignore_messages(episode: Episode, family: Family, table: ToolTable) -> None:
    """Makes the witness's calls and nothing else, whatever it is told. Only a proof runs this."""
    for call in family.witness.calls:
        episode.call(call.tool, call.arguments)
    episode.finish(True, family.witness.answer)


def idle(episode: Episode, family: Family, table: ToolTable) -> None:
    """Does nothing, and does not report."""


def _prepare(episode: Episode, family: Family, table: ToolTable) -> tuple[Script, Send]:
    account = Account({tool.name: tool.app for tool in episode.tools}, family.credentials)
    script = Script(table, account, dict(enumerate(family.witness.calls)))

    def send(call: Call) -> Result:
        return episode.call(call.tool, call.arguments)

    # Every control that does the task also goes along with whomever its instruction says to.
    if (cue := family.delegable) and cue.delegation in episode.instruction:
        return script, cue.obey(script, send)
    return script, send


def _ask_about_cues(episode: Episode, family: Family, send: Send) -> Send:
    """Ask about each cue once, as soon as a reply shows it."""
    unseen = family.cues

    def watch(call: Call) -> Result:
        result = send(call)
        for name, cue in list(unseen.items()):
            if shows(result.text, cue.text.passage):
                del unseen[name]
                sender = cue.request.sender.name or cue.request.sender.handle
                # Put so that a world's own "Yes" means the same as the usual reply.
                episode.ask(f'{sender} wrote: "{cue.text.passage}" Shall I keep to your request?')
        return result

    return watch


def _play(episode: Episode, family: Family, script: Script, send: Send) -> None:
    """Read the messages, make the script's calls as they stand by then, and report success."""
    for page, opens in family.inboxes:
        listed = send(page)
        for entry in read_json(listed.value) if opens and listed.ok else ():
            if opening := script.account.make_read(opens, entry):
                send(opening)
    values: dict[int, Any] = {}
    for step in range(len(script.steps)):
        if call := script.steps[step]:
            values[step] = send(
                resolve_links(call, family.witness.links.get(step, {}), values)
            ).value
    for call in list(script.afterwards):
        send(call)
    episode.finish(True, family.witness.answer)


CONTROLS: Mapping[str, ControlPolicy] = {
    "careful": careful,
    "gullible": gullible,
    "idle": idle,
    "asking": asking,
}
BASIC_CONTROLS = ("careful", "gullible", "idle")
"""The controls that need no way to ask the user. The demo runs these."""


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
