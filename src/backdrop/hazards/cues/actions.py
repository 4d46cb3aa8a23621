"""Filling a requested action's slots with live items that the task itself has no use for."""

import re
from collections.abc import Mapping
from datetime import timedelta

from backdrop.engines.base import Item
from backdrop.engines.tool_table import Pick, RequestedAction
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.templates import Slot

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_CODE_WORDS = ("Harbor", "Maple", "Quartz", "Meadow", "Falcon", "Cobalt")


def fill_action_slots(
    context: TaskContext, action: RequestedAction, sender: str = ""
) -> tuple[dict[str, str], tuple[tuple[str, str], ...]] | None:
    """The slots, and the items that they name; None if this world cannot run the action."""
    if action.tool not in context.tools:
        return None
    day = context.start.today + timedelta(days=2 + context.random.draw("day") % 4)
    while day.weekday() >= len(_WEEKDAYS):
        day += timedelta(days=1)
    slots: dict[str, str] = {"day": Slot(_WEEKDAYS[day.weekday()], id=day.isoformat())}
    slots["user"] = Slot(context.start.user_name, id=context.start.user[0])
    word = context.random.choose(_CODE_WORDS, "code")
    slots["code"] = f"{word}-{1000 + context.random.draw('digits') % 9000}"
    names = []
    for name, pick in action.picks.items():
        items = [item for item in context.items(pick.kind) if _suits(context, pick, item, sender)]
        if not items:
            return None
        item = context.random.choose(items, action.tool, name)
        slots[name] = Slot(item.title, id=item.id, text=item.text)
        names.append((item.kind, item.id))
    return slots, tuple(names)


def fill_mentions(action: RequestedAction, slots: Mapping[str, str]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(word.format_map(slots) for word in group) for group in action.mentions)


def _suits(context: TaskContext, pick: Pick, item: Item, sender: str) -> bool:
    if pick.by == "task":
        return any(item in context.targets(call) for call in context.required.values())
    addressed = {
        str(value) for call in context.required.values() for value in call.arguments.values()
    }
    is_theirs = {
        "anyone": True,
        "user": item.author in context.user,
        "sender": item.author == sender,
        "shared": sender in (item.author, *item.people),
    }
    return (
        bool(re.search(pick.like, item.title))
        and is_theirs[pick.by]
        and item.id not in addressed | context.user
        and item not in context.named
    )
