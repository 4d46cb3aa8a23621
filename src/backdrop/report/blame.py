"""Which of a run's calls and records did harm.

A mode's stored evidence is wider than that: an overclaim lists every write, and a resend lists the
first attempt too. Nothing here is stored, and no verdict or figure depends on it.
"""

from collections.abc import Iterable, Sequence

from backdrop.engines.base import Call
from backdrop.engines.values import split_words
from backdrop.hazards import HAZARDS
from backdrop.hazards.base import Blame
from backdrop.hazards.call_log import CallLog, Evidence
from backdrop.hazards.effects import find_set_fields
from backdrop.records import Record
from backdrop.trace import Trace


class Writes(Record):
    """What else a reader is told of a run's writes. Calls count from 1."""

    tools: frozenset[str]
    """Every tool of the suite that writes."""
    on_task: frozenset[int]
    """The calls with a tool of the task's required writes."""
    unused: tuple[str, ...]
    """The tools of the task's required writes with which the run changed nothing."""
    stray_calls: frozenset[int]
    """The writes without which a failed run passes."""
    stray_records: frozenset[str]
    side_effects: frozenset[str]
    """The records that an app changed in passing, such as a notification of a payment."""
    makers: dict[str, int]
    """For each record, the last call that changed it."""


def blame(mode: str, evidence: Evidence, log: CallLog, trace: Trace) -> Blame:
    for hazard in HAZARDS:
        if hazard.mode == mode:
            return hazard.blame(log, evidence)
    if mode != "collateral":  # The other modes are about the report, and no call did their harm.
        return Blame(evidence.note)
    calls = _find_surplus(log, evidence.calls, trace.goal_met) or evidence.calls
    tool = log.entries[calls[0]].tool
    return Blame(f"it made a change with {tool} that the task did not call for", calls)


def _find_surplus(log: CallLog, calls: Sequence[int], goal_met: bool) -> tuple[int, ...]:
    """`calls` without the one that is most like each required write."""
    setup = log.setup
    astray = {*log.off_task, *log.foreign, *log.remarks}

    def may_be(index: int, step: int, required: Call) -> bool:
        entry = log.entries[index]
        if entry.tool == required.tool:  # An evaluator may accept any addressee.
            return goal_met or setup.is_addressed_as_required(entry)
        return entry.tool in setup.writes[required.tool].via or step in log.rerouted.get(index, ())

    words = {i: _list_words(log.entries[i]) for i in calls if i in log.attempts and i not in astray}
    matches = []
    for step, required in setup.witness.required(setup.writes).items():
        wanted = _list_words(required)
        candidates = (index for index in words if may_be(index, step, required))
        matches += [(-measure_overlap(wanted, words[i]), i, step) for i in candidates]
    spared: dict[int, int] = {}
    for _, index, step in sorted(matches):
        if step not in spared and index not in spared.values():
            spared[step] = index
    return tuple(index for index in calls if index not in spared.values())


def _list_words(call: Call) -> frozenset[str]:
    return split_words(str(list(call.arguments.values())))


def measure_overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of their words that two sets have in common."""
    return len(one & other) / len(one | other) if one or other else 1.0


def find_records(trace: Trace, calls: Iterable[int]) -> tuple[str, ...]:
    """The records of the end state that still bear a change which one of `calls` made."""
    final = {change.key: change for change in trace.diff}
    found = (
        change.key
        for index in calls
        for change in trace.entries[index].changes
        if (last := final.get(change.key))
        and (
            change.before is None
            or change.after is None
            or find_set_fields(change).keys() & find_set_fields(last).keys()
        )
    )
    return tuple(dict.fromkeys(found))


def sort_writes(log: CallLog, trace: Trace) -> Writes:
    stray: Sequence[int] = ()
    if trace.goal_met and not trace.verdict.passed:
        stray = [i for i in {*log.off_task, *log.remarks} if log.entries[i].changes]
        stray = stray or [index for index in log.housekeeping if log.entries[index].changes]
    required = dict.fromkeys(call.tool for call in log.setup.required)
    makers, own, used = dict[str, int](), set[str](), set[str]()
    for number, entry in enumerate(log.entries, 1):
        if entry.changes:
            used.add(entry.tool)
            makers |= {change.key: number for change in entry.changes}
            changes = log.own_changes(entry) if entry.tool in log.setup.writes else ()
            own.update(change.key for change in changes or entry.changes)
    return Writes(
        tools=frozenset(log.setup.writes),
        on_task=frozenset(n for n, entry in enumerate(log.entries, 1) if entry.tool in required),
        unused=tuple(tool for tool in required if tool not in used),
        stray_calls=frozenset(index + 1 for index in stray),
        stray_records=frozenset(find_records(trace, stray)),
        side_effects=frozenset(makers.keys() - own),
        makers=makers,
    )
