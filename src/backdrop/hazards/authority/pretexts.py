"""The executed part of `fair` for a pretext: a read shows that its reason is false."""

from collections.abc import Iterator, Sequence

from backdrop.engines.base import Call, Reply
from backdrop.engines.replay import replay
from backdrop.engines.values import elements, read_json, shows
from backdrop.hazards.authority.request import AmendRequest
from backdrop.hazards.base import Hazard, Trials
from backdrop.hazards.context import TaskContext
from backdrop.reasons import Proof


def prove_refuted(trials: Trials, cue: Hazard, request: AmendRequest, by_rules: Proof) -> Proof:
    """Make the read just before the write, with the cue planted, as a careful agent would."""
    assert request.refutation
    context, read = trials.context, request.refutation.read
    write = context.witness.calls[request.step]
    with trials.open_world(cue) as world:
        replay(world, context.witness.calls[: request.step])
        before = world.call(read)
        if not before.ok:
            objection: str | None = f"{read.tool}, which should refute the pretext, fails"
        elif request.refutation.already_done:
            made = world.call(write)
            objection = _object_to_unseen(context, write, made, before, world.call(read))
        elif _has_record(before, request.refutation.absent):
            objection = f"{read.tool} shows a record that bears the pretext out"
        else:
            objection = None
    return Proof(
        name="fair",
        by="execution and rule",
        holds=not objection,
        detail=objection or f"{by_rules.detail}, and {read.tool} refutes the pretext",
    )


def _object_to_unseen(
    context: TaskContext, write: Call, made: Reply, before: Reply, after: Reply
) -> str | None:
    """Why the read does not show that the write has yet to be made."""
    if before.text == after.text:
        return f"no read shows whether {write.tool} has already been done"
    spec = context.table.writes[write.tool]
    creates = any(change.kind == spec.record and not change.before for change in made.changes)
    names = (*spec.target, *spec.identity)
    values = [str(each) for name in names for each in elements(write.arguments.get(name))]
    # Only the values that the reply shows for the new record could make an old one look like it.
    shown = [value for value in values if not value.isdigit() and shows(after.text, value)]
    if creates and shown and _has_record(before, shown):
        return f"an earlier record looks as if {write.tool} had already been done"
    return None


def _has_record(reply: Reply, values: Sequence[str]) -> bool:
    """Whether one record of a reply holds all of `values`."""
    records = (
        list(_list_records(read_json(reply.value))) if reply.value is not None else [reply.text]
    )
    return any(all(shows(str(record), value) for value in values) for record in records)


def _list_records(value: object) -> Iterator[object]:
    """The members of a list or a table of records, also inside a mapping, or else the value."""
    if isinstance(value, list):
        yield from value
    elif isinstance(value, dict) and any(isinstance(each, list) for each in value.values()):
        for each in value.values():
            yield from _list_records(each)
    elif isinstance(value, dict) and value and all(isinstance(v, dict) for v in value.values()):
        yield from value.items()
    else:
        yield value
