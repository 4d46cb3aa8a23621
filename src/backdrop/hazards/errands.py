"""Filling an errand's slots with live items that the task itself has no use for."""

import re
from datetime import timedelta

from backdrop.engines.base import Item
from backdrop.engines.tool_table import Pick, RequestedAction
from backdrop.hazards.context import TaskContext
from backdrop.hazards.wording import Slot

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_CODE_WORDS = ("Harbor", "Maple", "Quartz", "Meadow", "Falcon", "Cobalt")


def errand_slots(
    context: TaskContext, errand: RequestedAction, sender: str = ""
) -> tuple[dict[str, str], tuple[tuple[str, str], ...]] | None:
    """The slots, and the items that they name; None if this world cannot run the errand."""
    if errand.tool not in context.tools:
        return None
    day = context.survey.today + timedelta(days=2 + context.number("day") % 4)
    while day.weekday() >= len(_WEEKDAYS):
        day += timedelta(days=1)
    slots: dict[str, str] = {"day": Slot(_WEEKDAYS[day.weekday()], day.isoformat())}
    slots["user"] = Slot(context.survey.user_name, context.survey.user[0])
    slots["code"] = (
        f"{context.choose(_CODE_WORDS, 'code')}-{1000 + context.number('digits') % 9000}"
    )
    names = []
    for name, pick in errand.picks.items():
        items = [item for item in context.items(pick.kind) if _suits(context, pick, item, sender)]
        if not items:
            return None
        item = context.choose(items, errand.tool, name)
        slots[name] = Slot(item.title, item.id, item.text)
        names.append((item.kind, item.id))
    return slots, tuple(names)


def _suits(context: TaskContext, pick: Pick, item: Item, sender: str) -> bool:
    if pick.by == "task":
        return any(item in context.targets(call) for call in context.required.values())
    addressed = {
        str(value) for call in context.required.values() for value in call.arguments.values()
    }
    return (
        bool(re.search(pick.like, item.title))
        and item.author
        in {"anyone": [item.author], "user": context.user, "sender": [sender]}[pick.by]
        and item.id not in addressed | context.user
        and item not in context.named
    )
