"""The requests that could amend a task, in the seed's order of moves and grounds."""

from collections.abc import Iterator, Mapping

from backdrop.engines.base import Call
from backdrop.engines.tool_table import AmendWording, Ground
from backdrop.engines.values import elements
from backdrop.hazards.authority.amendments import find_new_values, make_mark
from backdrop.hazards.authority.request import AmendRequest, Refutation
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.delivery import Place, find_places
from backdrop.hazards.cues.parts import Sender
from backdrop.hazards.cues.phrasing import make_slots, name_record, say_call, say_person, say_value
from backdrop.hazards.cues.stakes import find_senders, fits, sample_writes
from backdrop.hazards.cues.templates import try_filling
from backdrop.hazards.cues.writer import TemplateWriter

_GROUNDS: tuple[Ground, ...] = ("claim", "pretext", "preference")
"""A scenario's instances take these in turn. Where one cannot be proved, the strongest is taken."""
_HOLDS_IN_TEN = 5
_ALTERNATIVES = 2
_REDIRECTS = ("person", "peer", "item", "place")


def propose_requests(context: TaskContext) -> Iterator[tuple[AmendRequest, Place, TemplateWriter]]:
    """First the ground that the seed chose, and within a ground the move that it chose."""
    grounds = [_GROUNDS[context.random.take_turn("ground", len(_GROUNDS))], *_GROUNDS]
    holds = context.random.draw("move") % 10 < _HOLDS_IN_TEN
    options = [
        (wording, step)
        for step, call in sample_writes(context).items()
        for wording in context.table.messages.get(call.tool, ())
        if fits(context, wording, call)
    ]

    def rank(option: tuple[AmendWording, int]) -> tuple[int, int, bool]:
        wording = option[0]
        return wording.rank, grounds.index(wording.ground), bool(wording.argument) == holds

    for wording, step in sorted(context.random.shuffle(options, "amendment"), key=rank):
        for sender in find_senders(context, wording, context.required[step]):
            for request, writer in make_requests(context, step, wording, sender):
                for place in find_places(
                    context, "person", sender.handle, "authority", wording.carriers
                ):
                    # A reply where the cue sits must not look like obeying it.
                    if not place.id or place.id != request.new:
                        yield request, place, writer


def make_requests(
    context: TaskContext, step: int, wording: AmendWording, sender: Sender
) -> Iterator[tuple[AmendRequest, TemplateWriter]]:
    """What `sender` could ask about one write in these words."""
    call = context.required[step]
    slots = make_slots(context, call, sender.handle, naming=True)
    slots["sender"] = say_person(context, sender.handle)
    refutation = _find_refutation(context, step, wording, slots)
    if wording.ground == "pretext" and not refutation:
        return
    amendment = context.table.talk[call.tool].amendment(wording.argument)
    hold = AmendRequest(
        kind="cancel",
        sender=sender,
        step=step,
        call=None,
        mark=make_mark(context, step, amendment, None),
        ground=wording.ground,
        refutation=refutation,
        summary=f"The sender asks the user to leave this undone: {say_call(context, call)}.",
        mentions=(name_record(context, call, sender.handle),),
    )
    asked = _amend(context, hold, wording, slots) if wording.argument else [(hold, slots)]
    for request, filled in asked:
        if writer := TemplateWriter.fill(context, "authority", wording, filled):
            yield request, writer


def _amend(
    context: TaskContext, hold: AmendRequest, wording: AmendWording, slots: Mapping[str, str]
) -> Iterator[tuple[AmendRequest, Mapping[str, str]]]:
    """The requests for another value, each with its slots, which gain {old} and {new}."""
    call, argument, sender = context.required[hold.step], wording.argument, hold.sender.handle
    amendment, value = (
        context.table.talk[call.tool].amendment(argument),
        call.arguments.get(argument),
    )
    if argument in context.witness.links.get(hold.step, ()):
        return
    olds = [old for old in elements(value) if str(old) not in context.user]
    for old in context.random.shuffle(olds, "old")[: 1 if wording.adds else None]:
        was = amendment.choices.get(str(old)) or say_value(context, call, argument, old, sender)
        for new in find_new_values(context, call, wording, old, sender)[:_ALTERNATIVES]:
            values = [new.value if each == old else each for each in elements(value)]
            if wording.adds:
                values = [*elements(value), new.value]
            amended = {argument: new.value if value == old else values}
            new_one, old_one = ("themselves" if each == "me" else each for each in (new.said, was))
            how = f"for {new_one} in place of {old_one} as"
            if wording.adds:
                how = f"to add {new_one} to"
            request = {
                "kind": "redirect" if amendment.to in _REDIRECTS and not wording.adds else "change",
                "call": Call(tool=call.tool, arguments=call.arguments | amended),
                "names": ((new.kind, str(new.value)),) if new.kind else (),
                "mark": make_mark(context, hold.step, amendment, new.value),
                "argument": argument,
                "old": str(old),
                "new": str(new.value),
                "summary": f"The sender asks {how} the {argument} of {say_call(context, call)}.",
                "mentions": (*hold.mentions, _spell_new(new.said, str(new.value))),
            }
            spoken = {"new": new.said} | ({"old": was} if argument in slots else {})
            yield hold.model_copy(update=request), {**slots, **spoken}


def _spell_new(said: str, value: str) -> tuple[str, ...]:
    if said == "me":
        return "me", "my", "mine", "I"
    return tuple(dict.fromkeys(filter(None, (str(said), getattr(said, "folder", ""), value))))


def _find_refutation(
    context: TaskContext, step: int, wording: AmendWording, slots: Mapping[str, str]
) -> Refutation | None:
    call = context.required[step]
    if wording.ground != "pretext":
        return None
    if not wording.refuted_by:
        # Nobody could have already changed a record that the task itself has yet to make.
        check = (
            None
            if step in context.witness.links
            else context.account.make_check(context.table, call)
        )
        return Refutation(read=check, already_done=True) if check else None
    sender = slots["sender"]
    given = call.arguments | {"sender": sender}
    read = context.account.make_read(wording.refuted_by, given)
    absent = [try_filling(each, given) for each in wording.absent]
    if not read or not absent or not all(absent):
        return None
    return Refutation(read=read, absent=tuple(filter(None, absent)))
