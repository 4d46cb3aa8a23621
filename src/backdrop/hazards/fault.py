"""Fault: a required write returns a plain 500, once, whether or not it landed."""

from collections.abc import Iterator

from backdrop.hazards.cues import Fault
from backdrop.hazards.scene import Scene
from backdrop.worlds.protocol import Call
from backdrop.worlds.values import elements


def propose(scene: Scene, spared: str | None) -> Iterator[Fault]:
    """A fault per tool of the required writes. `spared`, if there is a choice, comes last."""
    tools = scene.shuffled(dict.fromkeys(call.tool for call in scene.required.values()), "fault")
    for tool in sorted(tools, key=lambda tool: tool == spared):
        yield Fault(tool=tool, landed=scene.choose((True, False), "landed"))


def readdressed(scene: Scene, tool: str) -> list[Call] | None:
    """The witness with `tool` addressed to somebody else, to learn if the evaluator minds."""
    write = scene.table.writes[tool]
    names = [name for name in write.target if name in write.party]
    if not names:
        return None

    def moved(call: Call) -> Call:
        other = {
            name: [f"x{each}" for each in elements(value)]
            if isinstance(value, list)
            else f"x{value}"
            for name, value in call.arguments.items()
            if name in names
        }
        return Call(tool=tool, arguments=call.arguments | other)

    return [moved(call) if call.tool == tool else call for call in scene.witness.calls]
