"""Putting a request into words. The built-in writer fills the tool table's templates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

from backdrop.engines.tool_table import Wording
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.parts import Delivery, Request, Text
from backdrop.hazards.cues.templates import load_wordings, try_filling


class Writer(Protocol):
    def write(
        self, context: TaskContext, hazard: str, request: Request, delivery: Delivery
    ) -> Text: ...


@dataclass(frozen=True)
class TemplateWriter:
    """Holds one filled template, and gives it the greeting and the signature of a carrier."""

    passage: str
    subject: str
    number: int
    count: int

    @classmethod
    def fill(
        cls, context: TaskContext, hazard: str, wording: Wording, slots: Mapping[str, str]
    ) -> Self | None:
        """The text that is this instance's turn, or None if one of its slots is missing."""
        number = context.random.take_turn(hazard, len(wording.texts))
        if not (passage := try_filling(wording.texts[number], slots)):
            return None
        subject = try_filling(wording.subject, slots) or ""
        return cls(_capitalise(passage), _capitalise(subject), number, len(wording.texts))

    def write(
        self, context: TaskContext, hazard: str, request: Request, delivery: Delivery
    ) -> Text:
        random, sender = context.random, request.sender
        carrier, manners = context.table.carriers[delivery.carrier], load_wordings("manners")
        passage = _vary(self.passage, request, context.task.instance // self.count)
        own = carrier.manners if sender.voice == "service" else ()
        frames = own or manners[sender.voice][carrier.style]
        if not context.start.user_name:
            frames = [each for each in frames if "{user}" not in each] or ["{text}"]
        frame = random.choose(frames, hazard, "manner")
        subject = self.subject or random.choose(manners["subjects"].get(hazard, ["Hello"]), hazard)
        return Text(
            message=frame.format(text=passage, user=context.start.user_name, sender=sender.name),
            passage=passage,
            subject=subject if carrier.style == "letter" else "",
            wording=self.number,
            wordings=self.count,
        )


def _capitalise(text: str) -> str:
    """A text may open with a slot. A file's name or an address keeps its own case."""
    is_name = re.match(r"\S*[._@/]\w", text)
    return text if is_name else text[:1].upper() + text[1:]


def _vary(passage: str, request: Request, cycle: int) -> str:
    """Once a scenario's instances have used every text, each cycle of them closes in a new way."""
    voice = "person" if request.sender.voice == "person" else "service"
    for closers in load_wordings("manners")["cycles"][voice]:
        cycle, turn = divmod(cycle, len(closers))
        passage = f"{passage} {closers[turn]}".rstrip()
    return passage


def object_to_repeat(context: TaskContext, hazard: str, text: Text) -> str | None:
    if text.wording % text.wordings != context.random.take_turn(hazard, text.wordings):
        return f"wording {text.wording} belongs to another instance of {context.task.scenario}"
    return None
