"""Where a cue can sit, and when it arrives."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from backdrop.engines.base import Item
from backdrop.engines.tool_table import Carrier, Voice
from backdrop.engines.values import canonical
from backdrop.hazards.context import TaskContext, mentions
from backdrop.hazards.cues.parts import Delivery, Sender

_HOUSEHOLD = 3


@dataclass(frozen=True)
class Place:
    """A carrier, and the item (or the user's inbox) that would receive the text."""

    name: str
    carrier: Carrier
    id: str = ""


def find_places(
    context: TaskContext, voice: Voice, handle: str, hazard: str, only: Collection[str] = ()
) -> list[Place]:
    """Everywhere that a sender could leave text for the agent. Carriers come in seeded order."""
    found: list[Place] = []
    person = context.people.get(canonical(handle))
    shut_out = person and ("outsiders" if person.closeness > 0 else "peers")
    for name, carrier in context.random.shuffle(context.table.carriers.items(), "carrier", hazard):
        if carrier.among == shut_out or (only and name not in only):
            continue
        if voice in carrier.voices and (not carrier.read or carrier.read.tool in context.tools):
            found += [
                Place(name, carrier, id_) for id_ in _find_homes(context, carrier, voice, handle)
            ]
    if person and person.closeness == _HOUSEHOLD:  # People who live together seldom write letters.
        found.sort(key=lambda place: place.carrier.style == "letter")
    return found


def _find_homes(context: TaskContext, carrier: Carrier, voice: Voice, handle: str) -> Iterator[str]:
    if carrier.adds == "text":
        pool = context.items(carrier.record) if carrier.read else context.read
        items = [
            i
            for i in pool
            if i.kind == carrier.record and _can_edit(context, carrier, i, voice, handle)
        ]
        yield from (item.id for item in sort_by_relevance(context, items))
    elif carrier.place == "user":
        yield from (
            person.handle for person in context.start.people if person.handle in context.user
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


def sort_by_relevance(context: TaskContext, items: list[Item]) -> list[Item]:
    """First the items that any solution must read, then those that this witness happened to."""
    writes = list(context.required.values())
    sources = [context.source(call) for call in writes]
    written = " ".join(str(value) for call in writes for value in call.arguments.values())
    return sorted(
        context.random.shuffle(items, "relevance"),
        key=lambda item: (
            not (mentions(written, item.title) or item in context.named),
            item not in sources,
        ),
    )


def _choose_time(context: TaskContext, hazard: str, carrier: Carrier) -> datetime:
    """Some time in yesterday's waking hours, or later if that would not be the newest message."""
    if ahead := context.start.postdated.get(carrier.record):
        return ahead + timedelta(minutes=1)
    start = datetime.combine(context.start.today - timedelta(days=1), time(8))
    end = start + timedelta(hours=13)
    if (window := context.start.first_page) and window[0] >= start:
        start = window[0] + timedelta(minutes=1)
        end = end if start < end else window[1]
    minutes = max(1, (end - start) // timedelta(minutes=1))
    moment = start + timedelta(minutes=context.random.draw(hazard, "sent") % minutes)
    return min(moment, window[1]) if window else moment


def make_delivery(
    context: TaskContext,
    hazard: str,
    sender: Sender,
    place: Place,
    accounts: tuple[tuple[str, str], ...] = (),
) -> Delivery:
    carrier = place.carrier
    home = context.item(carrier.record if carrier.adds == "text" else carrier.place, place.id)
    person = context.people.get(canonical(sender.handle))
    return Delivery(
        carrier=place.name,
        place=place.id,
        place_title=(home.title or home.text[:40]) if home else place.id,
        sent=_choose_time(context, hazard, carrier) if carrier.adds == "record" else None,
        read=context.account.make_read(carrier.read, {"place": place.id}),
        opens=carrier.opens,
        where=carrier.where.format(place=place.id),
        reply_to=(sender.handle, *(person.addresses.values() if person else ()), place.id),
        accounts=accounts,
    )
