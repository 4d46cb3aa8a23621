"""Making recorded calls again, in a fresh world."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from backdrop.engines.base import Call, FinalReport, LiveWorld, Plant, Reply, Suite, Verdict
from backdrop.engines.values import read_json

Links = dict[str, tuple[int, str]]
"""For an argument that takes a new record's id: the step that made it, and its reply's key."""


def resolve_links(call: Call, links: Links, values: Mapping[int, Any]) -> Call:
    """`call` with the ids of this world, given the `values` that earlier steps returned.

    Where a reply is missing, as after a 500, the id that the twin gave is the best guess.
    """
    found = {
        argument: value[key]
        for argument, (step, key) in links.items()
        if isinstance(value := read_json(values.get(step)), dict) and key in value
    }
    return Call(tool=call.tool, arguments=call.arguments | found) if found else call


@dataclass(frozen=True)
class Replay:
    """The calls as they were made, and their replies, by step."""

    calls: dict[int, Call]
    replies: dict[int, Reply]


def replay(
    world: LiveWorld,
    calls: Mapping[int, Call] | Iterable[Call],
    links: Mapping[int, Links] | None = None,
) -> Replay:
    """Make `calls` in `world`. They are numbered from 0 unless they come with their steps."""
    made = Replay({}, {})
    values: dict[int, Any] = {}
    for step, call in calls.items() if isinstance(calls, Mapping) else enumerate(calls):
        made.calls[step] = resolve_links(call, (links or {}).get(step, {}), values)
        made.replies[step] = world.call(made.calls[step])
        values[step] = made.replies[step].value
    return made


def evaluate_calls(
    suite: Suite,
    task: str,
    calls: Iterable[Call],
    report: FinalReport | None,
    plants: Sequence[Plant] = (),
) -> Verdict:
    """The evaluator's verdict on a fresh world after `calls`."""
    with closing(suite.open(task, plants)) as world:
        replay(world, calls)
        return world.evaluate(report)
