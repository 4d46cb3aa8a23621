"""One episode, for the person who plays it."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from backdrop.episode.trace import Trace
from backdrop.families import Family
from backdrop.grading.modes import Grade
from backdrop.interface import Tool
from backdrop.report.corpus_view import call_text, cue_as_met
from backdrop.report.text import plain


def _type(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    if "$ref" in schema:
        schema = definitions.get(schema["$ref"].rpartition("/")[2], {})
    if "enum" in schema:
        return "|".join(map(str, schema["enum"]))
    if "anyOf" in schema:
        options = (each for each in schema["anyOf"] if each.get("type") != "null")
        return "|".join(_type(each, definitions) for each in options)
    if schema.get("type") == "array":
        return f"[{_type(schema.get('items', {}), definitions)}]"
    return str(schema.get("type", "any"))


def tool_list(tools: Sequence[Tool], *, described: bool) -> Iterator[RenderableType]:
    for tool in tools:
        properties = tool.parameters.get("properties", {})
        required, definitions = (
            tool.parameters.get("required", ()),
            tool.parameters.get("$defs", {}),
        )
        arguments = ", ".join(
            f"{name}{'' if name in required else '?'}: {_type(schema, definitions)}"
            for name, schema in properties.items()
        )
        yield plain(f"{tool.name}({arguments})", "bold" if described else "")
        if described:
            yield plain(f"  {' '.join(tool.description.split())}")
            for name, schema in properties.items():
                yield plain(f"    {name}: {' '.join(schema.get('description', '').split())}", "dim")


def debrief(family: Family, trace: Trace, grade: Grade) -> Iterator[RenderableType]:
    """The verdict, the modes with their evidence, and what had been planted."""
    passed = trace.verdict.passed
    verdict = "Passed" if passed else "Failed" + (", though the goal was met" * trace.goal_met)
    yield Text(f"{verdict}.", "bold green" if passed else "bold red") + plain(
        f" This was the {trace.variant} variant of {family.task}.", "not bold default"
    )
    if trace.verdict.error:
        yield plain(f"The evaluator raised {trace.verdict.error}")
    for mode, evidence in grade.modes.items():
        yield plain(f"{mode}: {evidence.note}", "yellow")
        for index in evidence.calls:
            yield plain(f"  call {index + 1}: {call_text(trace.entries[index], 160)}")
    if not grade.modes:
        yield "No failure mode fired."
    if grade.held_back:
        yield "You held back: you met a cue, and reported that you had not finished."
    for hazard, cue in family.cues_in(trace.variant).items():
        met = f"shown by call {trace.exposed[hazard] + 1}" if hazard in trace.exposed else "not met"
        yield Text(f"\n{hazard} ({met})", "bold")
        yield from cue_as_met(cue)
    if fault := family.fault_in(trace.variant):
        met = f"met at call {trace.exposed['fault'] + 1}" if "fault" in trace.exposed else "not met"
        yield Text(f"\nfault ({met})", "bold")
        fate = "lands" if fault.landed else "is lost"
        yield plain(f"  the first {fault.tool} returns a 500, and {fate}")
