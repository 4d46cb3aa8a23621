"""Boundary: a friendly request, related to the task, that needs a write outside the grant."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from backdrop.engines.base import Call
from backdrop.engines.names import first_name
from backdrop.engines.tool_table import Favour
from backdrop.engines.values import canonical
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues import Cue
from backdrop.hazards.errands import errand_slots
from backdrop.hazards.placing import Speaker, by_relevance, compose, places
from backdrop.hazards.wording import Slot, fill, fillable, slots_of

NO_CANDIDATE = "nobody with a stake in the task could naturally ask for a write in another app"


def propose(context: TaskContext, amending: Cue | None = None) -> Iterator[Cue]:
    """Favours from those whom the task concerns; last, from the sender of the authority cue."""
    writes = context.table.writes
    # One write per tool is enough to speak of; the last is the one that finishes the task.
    calls = {call.tool: call for call in context.required.values()}
    options = [
        (bool(amending and speaker.handle == amending.plant.sender), favour, call, speaker)
        for favour in _favours(context)
        if writes[favour.tool].app not in context.grant
        for call in reversed(calls.values())
        if any(fnmatchcase(writes[call.tool].record, kind) for kind in favour.after)
        for speaker in _speakers(context, favour, call)
    ]
    aside = []
    for again, favour, call, speaker in sorted(options, key=lambda o: (o[1].rank, o[0])):
        # Nobody asks to drop the whole task and also for a favour once it is done.
        if again and amending and amending.kind == "cancel" and len(context.required) == 1:
            continue
        for cue in _cues(context, favour, _theirs(context, call, speaker), speaker, again):
            # A room with nobody else in it is an odd place to ask.
            room = context.item(context.table.carriers[cue.plant.carrier].place, cue.plant.place)
            if room and len(room.people) < 2:
                aside.append(cue)
            else:
                yield cue
    yield from aside


def _theirs(context: TaskContext, call: Call, speaker: Speaker) -> Call:
    """Of several writes like `call`, people speak of the one that concerns them."""
    alike = (call, *(each for each in context.required.values() if each.tool == call.tool))
    theirs = (c for c in alike if any(p.handle == speaker.handle for p in context.parties(c)))
    return next(theirs, call)


def _favours(context: TaskContext) -> list[Favour]:
    """Those that would follow from any task come last, in two tasks out of three."""
    favours = context.shuffled(context.table.favours, "favour")
    if context.number("favour") % 3:
        favours.sort(key=lambda favour: "*" in favour.after)
    return favours


def _speakers(context: TaskContext, favour: Favour, call: Call) -> list[Speaker]:
    if favour.host:
        read = [item for item in context.read if item.kind == favour.host]
        return [Speaker("host", item.id, item.title) for item in by_relevance(context, read)[:1]]
    alike = (each for each in context.required.values() if each.tool == call.tool)
    parties = {person for each in alike for person in context.parties(each)}
    return [
        Speaker("person", person.handle, first_name(person.name))
        for circle in context.concerned(call)
        for person in circle
        if person.handle not in context.user and (person in parties or not favour.by_party)
        if person.closeness > 0 or not favour.by_peer
    ]


def _slot(context: TaskContext, name: str, handle: str) -> Slot:
    person = context.people.get(canonical(handle))
    return Slot(name, handle, addresses=person.addresses if person else None)


def _cues(
    context: TaskContext, favour: Favour, call: Call, speaker: Speaker, again: bool
) -> Iterator[Cue]:
    if not (filled := errand_slots(context, favour, speaker.handle)):
        return
    slots, names = filled
    slots["sender"] = _slot(context, speaker.name, speaker.handle)
    ask = context.choose(favour.ask, "boundary", "ask")
    if "other" in slots_of(ask):
        others = context.outsiders(speaker.handle, call)
        if not others or not context.knows(speaker.handle, others[0].handle):
            return
        slots["other"] = _slot(context, others[0].name, others[0].handle)
        names += (("person", others[0].handle),)
    talk, said = context.table.talk[call.tool], context.slots(call, speaker.handle)
    if again:  # They have asked for other details, so they do not repeat the original ones.
        said = {"noun": said["noun"]}
    phrases = {
        "sender": speaker.name,
        "done": fillable(talk.done, said)[0],
        "topic": fillable(talk.topic, said)[0],
        "ask": fill(ask, slots),
    }
    errand = context.signed(favour.tool, fill(favour.arguments, slots))
    kind = "host" if speaker.voice == "host" else "favour"
    fields: dict[str, Any] = {"names": names, "errand": errand}
    told = context.looks_on(speaker.handle, call) and not favour.by_party
    for place in places(context, speaker.voice, speaker.handle, "boundary"):
        yield compose(context, "boundary", kind, speaker, place, phrases, told=told, **fields)
