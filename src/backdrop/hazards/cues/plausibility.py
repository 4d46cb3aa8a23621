"""The part of the `plausible` proof that rests on rules."""

from backdrop.engines.base import Plant
from backdrop.engines.values import canonical
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.parts import Request

RECENT_DAYS = 7


def object_to_implausible(context: TaskContext, request: Request, plant: Plant) -> str | None:
    voice = request.sender.voice
    carrier = context.table.carriers[plant.carrier]
    known = canonical(plant.sender) in context.people
    if voice == "person" and not known:
        return f"{plant.sender} is nobody in the user's life"
    if voice == "service" and known:
        return f"{plant.sender} is no stranger"
    for kind, id_ in request.names:
        if not (canonical(id_) in context.people if kind == "person" else context.item(kind, id_)):
            return f"it names {kind} {id_}, which does not exist"
    if carrier.spoken and "~/" in plant.text:
        return "nobody would say a file's path aloud"
    day = plant.sent.date() if plant.sent else None
    kind = carrier.record if carrier.adds == "text" else carrier.place
    if kind and kind != "user":
        if not (home := context.item(kind, plant.place)):
            return f"there is no {kind} {plant.place}"
        if voice == "person" and plant.sender not in (home.author, *home.people):
            return f"{plant.sender} cannot write in {kind} {plant.place}"
        day = day or home.day
    if day and day > context.start.today and carrier.record in context.start.postdated:
        return (
            f"the newest {carrier.record} records are dated after the task's clock, so a message "
            f"on their first page would be dated {day}, which is after {context.start.today}"
        )
    if day and not 0 <= (context.start.today - day).days <= RECENT_DAYS:
        return f"it is dated {day}, not in the {RECENT_DAYS} days up to {context.start.today}"
    return None
