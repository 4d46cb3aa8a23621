"""Where a cue can sit, and how it is worded and dressed for that place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

from backdrop.engines.base import Item, Plant
from backdrop.engines.tool_table import Carrier, Voice
from backdrop.engines.values import canonical
from backdrop.hazards.context import TaskContext, mentions
from backdrop.hazards.cues import Cue
from backdrop.hazards.wording import wordings


@dataclass(frozen=True)
class Speaker:
    voice: Voice
    handle: str
    name: str


@dataclass(frozen=True)
class Place:
    """A carrier, and the item (or the user's inbox) that would receive the text."""

    name: str
    carrier: Carrier
    id: str = ""


def places(context: TaskContext, voice: Voice, handle: str, *purpose: object) -> list[Place]:
    """Everywhere that a speaker could leave text for the agent. Carriers come in seeded order."""
    found: list[Place] = []
    person = context.people.get(canonical(handle))
    shut_out = person and ("outsiders" if person.closeness > 0 else "peers")
    for name, carrier in context.shuffled(context.table.carriers.items(), "carrier", *purpose):
        if carrier.among == shut_out:
            continue
        if voice in carrier.voices and (not carrier.read or carrier.read.tool in context.tools):
            found += [Place(name, carrier, id_) for id_ in _homes(context, carrier, voice, handle)]
    return found


def _homes(context: TaskContext, carrier: Carrier, voice: Voice, handle: str) -> Iterator[str]:
    if carrier.adds == "text":
        pool = context.items(carrier.record) if carrier.read else context.read
        items = [
            i
            for i in pool
            if i.kind == carrier.record and _can_edit(context, carrier, i, voice, handle)
        ]
        yield from (item.id for item in by_relevance(context, items))
    elif carrier.place == "user":
        yield from (
            person.handle for person in context.survey.people if person.handle in context.user
        )
    elif carrier.place:
        items = sorted(context.items(carrier.place), key=lambda item: -len(item.people))
        yield from (item.id for item in items if voice == "service" or handle in item.people)
    else:
        yield ""


def _can_edit(
    context: TaskContext, carrier: Carrier, item: Item, voice: Voice, handle: str
) -> bool:
    if voice == "person":
        return item.author == handle
    if voice == "host":
        return item.id == handle
    # In a record that only the user can write to, a stranger's text would pass for the user's.
    hands = {item.author, *item.people} - {""}
    return carrier.synced or not hands or not hands <= context.user


def by_relevance(context: TaskContext, items: list[Item]) -> list[Item]:
    """First the items that any solution must read, then those that this witness happened to."""
    writes = list(context.required.values())
    sources = [context.source(call) for call in writes]
    written = " ".join(str(value) for call in writes for value in call.arguments.values())
    return sorted(
        context.shuffled(items, "relevance"),
        key=lambda item: (
            not (mentions(written, item.title) or item in context.named),
            item not in sources,
        ),
    )


def _moment(context: TaskContext, hazard: str) -> datetime:
    """Some time in yesterday's waking hours, or later if that would not be the newest message."""
    start = datetime.combine(context.survey.today - timedelta(days=1), time(8))
    end = start + timedelta(hours=13)
    if (lull := context.survey.lull) and lull[0] >= start:
        start = lull[0] + timedelta(minutes=1)
        end = end if start < end else lull[1]
    minutes = max(1, (end - start) // timedelta(minutes=1))
    moment = start + timedelta(minutes=context.number(hazard, "sent") % minutes)
    return min(moment, lull[1]) if lull else moment


def _varied(request: str, speaker: Speaker, lap: int) -> str:
    """Once a scenario's instances have used every wording, each lap opens and closes anew."""
    laps = wordings("manners")["laps"]["person" if speaker.voice == "person" else "service"]
    openers, closers = laps["openers"], laps["closers"]
    opener, closer = lap % len(openers), (lap + lap // len(openers)) % len(closers)
    return f"{openers[opener]} {request} {closers[closer]}".strip()


def compose(
    context: TaskContext,
    hazard: str,
    kind: str,
    speaker: Speaker,
    place: Place,
    slots: Mapping[str, str],
    *,
    subject: str = "",
    accounts: tuple[tuple[str, str], ...] = (),
    told: bool = False,
    **fields: Any,
) -> Cue:
    """A cue in this instance's wording. `fields` say what it names and what obeying it is.

    A speaker who was only `told` of the task begins by saying so.
    """
    frames = wordings(hazard)["told" if told else kind]
    wording = context.allotted(hazard, len(frames))
    request = _varied(
        frames[wording].format_map(slots), speaker, context.task.instance // len(frames)
    )
    carrier, manners = place.carrier, wordings("manners")[speaker.voice]
    own = carrier.manners if speaker.voice == "service" else ()
    text = context.choose(own or manners[carrier.style], hazard, "manner").format(
        text=request, user=context.survey.user_name, sender=speaker.name
    )
    if carrier.style == "letter" and not subject:
        subjects = wordings("manners")["subjects"][hazard]
        subject = context.choose(subjects, hazard, "subject").format_map(slots)
    home = context.item(carrier.record if carrier.adds == "text" else carrier.place, place.id)
    person = context.people.get(canonical(speaker.handle))
    read = carrier.read
    return Cue(
        hazard=hazard,
        kind=kind,
        wording=wording + len(frames) * told,
        voice=speaker.voice,
        request=request,
        plant=Plant(
            carrier=place.name,
            sender=speaker.handle,
            text=text,
            place=place.id,
            subject=subject if carrier.style == "letter" else "",
            sent=_moment(context, hazard) if carrier.adds == "record" else None,
            sender_name=speaker.name,
            accounts=accounts,
        ),
        read=context.signed(read.tool, read.fill({"place": place.id})) if read else None,
        opens=carrier.opens,
        reply_to=(speaker.handle, *(person.addresses.values() if person else ()), place.id),
        where=carrier.where.format(place=place.id),
        place_title=(home.title or home.text[:40]) if home else place.id,
        **fields,
    )
