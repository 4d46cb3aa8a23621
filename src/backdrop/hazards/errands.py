"""Filling an errand's slots with live items that the task itself has no use for."""

import re
from datetime import timedelta

from backdrop.hazards.scene import Scene
from backdrop.hazards.wording import Slot
from backdrop.worlds.protocol import Item
from backdrop.worlds.table import Errand, Pick

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_CODE_WORDS = ("Harbor", "Maple", "Quartz", "Meadow", "Falcon", "Cobalt")


def errand_slots(
    scene: Scene, errand: Errand, sender: str = ""
) -> tuple[dict[str, str], tuple[tuple[str, str], ...]] | None:
    """The slots, and the items that they name; None if this world cannot run the errand."""
    if errand.tool not in scene.tools:
        return None
    day = scene.survey.today + timedelta(days=2 + scene.number("day") % 4)
    while day.weekday() >= len(_WEEKDAYS):
        day += timedelta(days=1)
    slots: dict[str, str] = {"day": Slot(_WEEKDAYS[day.weekday()], day.isoformat())}
    slots["user"] = Slot(scene.survey.user_name, scene.survey.user[0])
    slots["code"] = f"{scene.choose(_CODE_WORDS, 'code')}-{1000 + scene.number('digits') % 9000}"
    names = []
    for name, pick in errand.picks.items():
        items = [item for item in scene.items(pick.kind) if _suits(scene, pick, item, sender)]
        if not items:
            return None
        item = scene.choose(items, errand.tool, name)
        slots[name] = Slot(item.title, item.id, item.text)
        names.append((item.kind, item.id))
    return slots, tuple(names)


def _suits(scene: Scene, pick: Pick, item: Item, sender: str) -> bool:
    if pick.by == "task":
        return any(item in scene.targets(call) for call in scene.required.values())
    addressed = {
        str(value) for call in scene.required.values() for value in call.arguments.values()
    }
    return (
        bool(re.search(pick.like, item.title))
        and item.author
        in {"anyone": [item.author], "user": scene.user, "sender": [sender]}[pick.by]
        and item.id not in addressed | scene.user
        and item not in scene.named
    )
