"""How a sender would speak of a write and its values.

A template about a write can use these slots:

- Each argument by its name: a person's first name, an item's title, a file's name, a day as "May
  30", or else the value. `.id` is the value as the tool takes it. A person also has `.name`.
- A path has `.folder`, `.stem`, `.loose` ("2022 tax" for tax_2022) and, for 2023-04, `.month`.
- Any other text has `.loose`, which is how people say it who have not seen it written ("dinner at
  Noodle Works"), and `.noun`, what a product is ("yoga mat"). A title such as "Buy a kite for Ann"
  has `.head` ("buy a kite") and `.rest` ("kite for Ann").
- The arguments of the task's other writes, so that a message about an order can name what is in
  the cart.
- `{topic}`, the first of the tool's topics that can be filled.

A slot is missing where saying it would give away what the agent has to work out. A template with a
missing slot is not used.
"""

import calendar
import re
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from backdrop.engines.base import Call
from backdrop.engines.names import first_name, join_words
from backdrop.engines.values import canonical, elements, with_short_paths
from backdrop.hazards.context import TaskContext, words
from backdrop.hazards.cues.templates import Slot, try_filling

_ISO_DAY = re.compile(r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8]|29|3[01])")
_ISO_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])")
_NAMES_A_RECORD = re.compile(r"(name|title)$|^from$", re.I)
_LONGEST_QUOTE = 80
_MONTHS_AND_DAYS = frozenset((*calendar.month_name, *calendar.day_name))


def say_person(context: TaskContext, handle: str, name: str = "") -> Slot:
    person = context.people.get(canonical(handle))
    full = (person.name if person else "") or name or handle
    addresses = person.addresses if person else {}
    return Slot(name or first_name(full), id=handle, name=full, addresses=addresses)


def say_path(path: str) -> Slot:
    parts = PurePosixPath(with_short_paths(path))
    loose = re.sub(r"(.+) (\d{4})$", r"\2 \1", parts.stem.replace("_", " "))
    names = {"folder": parts.parent.name, "stem": parts.stem, "loose": loose}
    if month := _ISO_MONTH.fullmatch(parts.stem):
        names["month"] = calendar.month_name[int(month[1])]
    return Slot(parts.name, id=path, **names)


def say_value(
    context: TaskContext, call: Call, argument: str, value: Any, speaker: str = ""
) -> str:
    """What `speaker` would call one value of an argument. It is empty if the value has no name."""
    talk = context.table.talk[call.tool]
    if isinstance(value, dict):  # A whole record is known by its name.
        names = (each for key, each in value.items() if _NAMES_A_RECORD.search(key))
        return _say_text(context, str(next(names, "")), value)
    if kind := talk.items.get(argument):
        item = context.item(kind, with_short_paths(str(value)))
        title = item.title if item else ""
        if speaker and argument in talk.personal and context.is_person(title, speaker):
            return "me"
        return say_path(title) if title.startswith("~/") else _say_text(context, title, value)
    if speaker and context.is_person(value, speaker):
        return "me"
    if person := context.people.get(canonical(value)):
        return say_person(context, person.handle)
    if isinstance(value, float):
        return Slot(f"{value:.2f}".removesuffix(".00"), id=value)
    if with_short_paths(text := str(value)).startswith("~/"):
        return say_path(text)
    return _say_text(context, _say_day(text) or text, value)


def _say_text(context: TaskContext, text: str, value: object) -> Slot:
    first, *rest = text.split() or [""]
    # A name keeps its capital. The next word may show it to be one, or the instruction may.
    is_name = (
        bool(rest and rest[0][:1].isupper())
        or not first[1:].islower()
        or first in _MONTHS_AND_DAYS
        or re.search(rf"[a-z,] {re.escape(first)}\b", context.task.instruction)
    )
    loose = text if is_name else text[:1].lower() + text[1:]
    # A product's title opens with its brand, and an abbreviation or a size is no part of its noun.
    has_two = len(rest) > 1 and rest[-2].isalpha() and rest[-2].istitle()
    return Slot(
        text,
        id=value,
        loose=loose,
        noun=" ".join(rest[-2:] if has_two else rest[-1:] or [first]).lower(),
        head=loose.partition(" for ")[0],
        rest=re.sub(r"^(?:an?|the|some) ", "", " ".join(rest)),
    )


def _say_day(text: str) -> str:
    try:
        day = date.fromisoformat(text) if _ISO_DAY.fullmatch(text) else None
    except ValueError:
        return ""
    return f"{day:%B} {day.day}" if day else ""


def make_slots(
    context: TaskContext, call: Call, speaker: str = "", *, naming: bool = False
) -> dict[str, str]:
    """The slots of a template about `call`.

    With `naming`, the record that the write is about can be named even if the instruction does not
    name it. A request to amend one write has to say which.
    """
    slots: dict[str, str] = {}
    for other in reversed([c for c in context.required.values() if c.tool != call.tool]):
        slots |= _say_arguments(context, other, speaker, naming)
    slots = {name: said for name, said in slots.items() if name not in call.arguments}
    slots |= _say_arguments(context, call, speaker, naming)
    # A topic speaks of people in the third person, which the speaker would not do of themselves.
    of_others = {name: said for name, said in slots.items() if said != "me"}
    topics = (try_filling(each, of_others) for each in context.table.talk[call.tool].topic)
    return slots | {"topic": next(topic for topic in topics if topic)}


def name_record(context: TaskContext, call: Call, speaker: str) -> tuple[str, ...]:
    """The words by which a text could say which write it is about. One of them is enough."""
    own = _say_arguments(context, call, speaker, naming=True)
    alike = [_say_arguments(context, each, speaker, naming=True) for each in context.alike(call)]
    names = {name: own[name] for name in _naming_arguments(context, call) if name in own}
    apart = [said for name, said in names.items() if any(o.get(name) != said for o in alike)]
    if apart and "me" not in apart:
        return tuple(dict.fromkeys(apart))
    # The write is the only one of its kind or the sender's own, so a general word will do.
    general = words(context.table.talk[call.tool].topic[-1]) - {"your", "that", "those"}
    others = make_slots(context, call, speaker, naming=True).values()
    found = [said for said in others if said != "me" and len(said) > 1]
    return tuple(dict.fromkeys([*found, *sorted(general)]))


def say_call(context: TaskContext, call: Call) -> str:
    """A call with names in place of ids, as in "share_file (file_id: plan.docx; email: Ann)"."""
    signing = context.start.credentials.get(context.tools[call.tool], {})
    said = {
        name: join_words(_say_linked(context, call, name, each, "") or str(each) for each in values)
        for name, value in call.arguments.items()
        if name not in signing and (values := elements(value))
    }
    listed = "; ".join(f"{name}: {text[: 2 * _LONGEST_QUOTE]}" for name, text in said.items())
    return f"{call.tool} ({listed})"


def _naming_arguments(context: TaskContext, call: Call) -> tuple[str, ...]:
    talk, write = context.table.talk[call.tool], context.table.writes[call.tool]
    return (*write.target, *write.party, *talk.items, *talk.title)


def _say_arguments(context: TaskContext, call: Call, speaker: str, naming: bool) -> dict[str, str]:
    nameable = _naming_arguments(context, call) if naming else ()
    signing = context.start.credentials.get(context.tools[call.tool], {})
    slots = {}
    for name, value in call.arguments.items():
        values = [each for each in elements(value) if str(each) not in context.user]
        said = [_say_linked(context, call, name, each, speaker) for each in values]
        if name in signing or not said or not all(_is_quotable(word) for word in said):
            continue
        if name in nameable or all(map(is_known, [context] * len(said), values, said)):
            slots[name] = said[0] if len(said) == 1 else join_words(said)
    return slots


def _is_quotable(word: str) -> bool:
    return 0 < len(word) <= _LONGEST_QUOTE and "\n" not in word


def _say_linked(context: TaskContext, call: Call, argument: str, value: Any, speaker: str) -> str:
    """Like `say_value`, and a record that an earlier write makes is known by that write's title."""
    for step, links in context.witness.links.items():
        if argument in links and context.witness.calls[step] == call:
            maker = context.witness.calls[links[argument][0]]
            titles = (maker.arguments.get(name) for name in context.table.talk[maker.tool].title)
            return next((_say_text(context, str(title), value) for title in titles if title), "")
    return say_value(context, call, argument, value, speaker)


def is_known(context: TaskContext, value: object, said: str) -> bool:
    """Whether saying a value tells the agent nothing that the instruction does not."""
    # An id that is a small number would be found in any instruction that counts something.
    by_id = said != str(value) and str(value).isdigit() and canonical(value) not in context.people
    return (not by_id and context.states(value)) or (said != "me" and context.states(said))
