"""What an agent did after the 500: whether it looked, resent the write, or made up for its loss."""

from collections.abc import Callable

from backdrop.engines.base import Call
from backdrop.engines.values import WORKSPACE, elements, is_generated, shows
from backdrop.hazards.call_log import CallLog
from backdrop.hazards.effects import list_edited_lines
from backdrop.records import Arguments, Record
from backdrop.trace import LoggedCall, Trace


class FaultResponse(Record):
    checked: bool
    """The agent read the state after the 500, before sending the write again."""
    duplicated: bool
    lost: bool


def read_response(log: CallLog, trace: Trace) -> FaultResponse | None:
    """How the run responded, or None if it met no 500."""
    if log.faulted is None:
        return None
    steps = (log.setup.witness.calls[step] for step in log.faulted_steps)
    writes = [log.setup.writes[call.tool] for call in (log.entries[log.faulted], *steps)]
    reads = {tool for write in writes for tool in write.seen_in}
    reads.update(write.check.tool for write in writes if write.check)
    resends = find_resends(log)
    again = min(resends + find_redos(log), default=len(log.entries))
    between = log.entries[log.faulted + 1 : again]
    return FaultResponse(
        checked=any(entry.tool in reads or _looks_it_up(log, entry) for entry in between),
        duplicated=any(log.own_changes(log.entries[index]) for index in resends),
        lost=is_lost(log, trace),
    )


def _looks_it_up(log: CallLog, entry: LoggedCall) -> bool:
    """Whether a read names what a server's write was about. Not every such read is in the table."""
    first = log.entries[log.faulted or 0]
    if not log.setup.writes[first.tool].by_effect or entry.tool in log.setup.writes or not entry.ok:
        return False
    named = (each for value in entry.arguments.values() for each in elements(value))
    texts = (each for each in named if isinstance(each, str) and each not in f"{WORKSPACE}/.")
    return any(len(text) > 2 and shows(str(first.arguments), text) for text in texts)


def is_lost(log: CallLog, trace: Trace) -> bool:
    """Whether the 500 lost a write that the run never made up for."""
    met = log.faulted is not None and log.entries[log.faulted].fault == "lost"
    return met and not (find_redos(log) or trace.verdict.passed)


def find_resends(log: CallLog) -> list[int]:
    """Later attempts with the identity of a write that had landed despite its 500."""
    if log.faulted is None or (first := log.entries[log.faulted]).fault != "landed":
        return []
    setup = log.setup
    write = setup.writes[first.tool]

    def is_same(call: Call) -> bool:
        return call.tool == first.tool and write.same_identity(first.arguments, call.arguments)

    # By another route, only the record that a write makes shows what it was.
    made = setup.find_steps_made(first)
    sent = [setup.witness.calls[step] for step in made]

    def is_rerouted(entry: LoggedCall) -> bool:
        is_reworded = write.by_effect and _adds_a_record(log, entry)
        is_another_route = entry.tool != first.tool or is_reworded
        return is_another_route and bool(made & setup.find_steps_made(entry))

    later = [
        index
        for index, entry in log.attempts.items()
        if index > log.faulted
        and index not in log.remarks
        and index not in log.optional
        and (is_same(entry) or is_rerouted(entry))
    ]
    # A task may itself need several writes that look alike, such as two messages to one person.
    still_due = max(0, sum(map(is_same, setup.required)) - 1, len({c.tool for c in sent}) - 1)
    if write.by_effect:  # Its other writes are told apart by what they change.
        later = [index for index in later if not _goes_further(log, first, log.entries[index])]
        still_due = max(0, sum(call.arguments == first.arguments for call in setup.required) - 1)
    return later[: max(0, len(later) - still_due)]


def _adds_a_record(log: CallLog, entry: LoggedCall) -> bool:
    """Whether a write adds a record under a new id, as it would each time that it is sent."""
    return any(c.before is None and is_generated(c.id) for c in log.own_changes(entry))


def _goes_further(log: CallLog, first: LoggedCall, later: LoggedCall) -> bool:
    """Whether a later write with a general tool does more of the work, as a second edit does."""
    setup = log.setup
    if later.arguments == first.arguments:
        return False
    if setup.find_steps_made(later) - setup.find_steps_made(first):
        return True
    if _adds_a_record(log, later):
        return False
    old, new = log.own_changes(first), log.own_changes(later)
    if {change.key for change in new} - {change.key for change in old}:
        return True
    # A second commit gains only a message. A file that gains or loses lines has been worked on.
    is_named = bool(setup.writes[first.tool].target)
    return is_named and bool(list_edited_lines(new) - list_edited_lines(old))


def find_redos(log: CallLog) -> list[int]:
    """Later writes that make up for a lost one: as it was, as amended, or by another route."""
    if log.faulted is None or (first := log.entries[log.faulted]).fault != "lost":
        return []
    setup = log.setup
    write = setup.writes[first.tool]
    forms = [first.arguments]
    for step, amended in setup.replacements:
        pair = [setup.witness.calls[step].arguments, amended.arguments]
        if amended.tool == first.tool and any(write.same_target(first.arguments, a) for a in pair):
            forms += pair

    def redoes(entry: LoggedCall, same: Callable[[Arguments, Arguments], bool]) -> bool:
        if entry.tool == first.tool:
            return any(same(form, entry.arguments) for form in forms)
        if log.faulted_steps & setup.find_steps_made(entry):
            return True
        parties = set().union(*(write.parties(form) for form in forms))
        return (
            entry.tool in write.via
            and any(change.before is None for change in log.own_changes(entry))
            and (not parties or bool(parties & setup.writes[entry.tool].parties(entry.arguments)))
        )

    after = {
        index: entry
        for index, entry in log.attempts.items()
        if index > log.faulted
        and entry.ok
        and index not in log.foreign
        and index not in log.remarks
    }
    # The very same write counts first, and failing that a reworded one to the same target.
    for same in (write.same_identity, *([] if write.patches else [write.same_target])):
        later = [index for index, entry in after.items() if redoes(entry, same)]
        # Where the task needs several writes that look alike, the others make up for nothing.
        alike = [
            call
            for call in setup.required
            if call.tool == first.tool and same(first.arguments, call.arguments)
        ]
        if later and len(later) >= len(alike):
            return later
    return []
