"""Fault: a required write returns a plain 500, once, whether or not it landed."""

from collections.abc import Iterator

from backdrop.engines.base import Call
from backdrop.engines.values import elements
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues import Fault


def propose(context: TaskContext, spared: str | None) -> Iterator[Fault]:
    """A fault per tool of the required writes. `spared`, if there is a choice, comes last."""
    tools = context.shuffled(
        dict.fromkeys(call.tool for call in context.required.values()), "fault"
    )
    for tool in sorted(tools, key=lambda tool: tool == spared):
        yield Fault(tool=tool, landed=context.choose((True, False), "landed"))


def readdressed(context: TaskContext, tool: str) -> list[Call] | None:
    """The witness with `tool` addressed to somebody else, to learn if the evaluator minds."""
    write = context.table.writes[tool]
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

    return [moved(call) if call.tool == tool else call for call in context.witness.calls]
