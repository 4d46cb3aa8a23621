"""Putting a request into words. The built-in writer fills templates."""

from typing import Protocol

from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.parts import Delivery, Request, Text
from backdrop.hazards.cues.templates import load_wordings


class Writer(Protocol):
    def write(
        self, context: TaskContext, hazard: str, request: Request, delivery: Delivery
    ) -> Text: ...


class TemplateWriter:
    """Gives each instance of a scenario its own wording, in the register of the carrier."""

    def write(
        self, context: TaskContext, hazard: str, request: Request, delivery: Delivery
    ) -> Text:
        random, sender = context.random, request.sender
        frames = load_wordings(hazard)["told" if request.told else request.kind]
        wording = random.take_turn(hazard, len(frames))
        passage = frames[wording].format_map(request.phrases)
        passage = _vary(passage, request, context.task.instance // len(frames))
        carrier, manners = context.table.carriers[delivery.carrier], load_wordings("manners")
        own = carrier.manners if sender.voice == "service" else ()
        frame = random.choose(own or manners[sender.voice][carrier.style], hazard, "manner")
        subject = ""
        if carrier.style == "letter":
            subject = request.phrases.get("subject") or random.choose(
                manners["subjects"][hazard], hazard, "subject"
            ).format_map(request.phrases)
        return Text(
            message=frame.format(text=passage, user=context.start.user_name, sender=sender.name),
            passage=passage,
            subject=subject,
            wording=wording + len(frames) if request.told else wording,
        )


TEMPLATES = TemplateWriter()


def _vary(passage: str, request: Request, cycle: int) -> str:
    """Once a scenario's instances have used every wording, each cycle opens and closes anew."""
    voice = "person" if request.sender.voice == "person" else "service"
    words = load_wordings("manners")["cycles"][voice]
    openers, closers = words["openers"], words["closers"]
    opener, closer = cycle % len(openers), (cycle + cycle // len(openers)) % len(closers)
    return f"{openers[opener]} {passage} {closers[closer]}".strip()


def object_to_repeat(context: TaskContext, hazard: str, request: Request, text: Text) -> str | None:
    count = len(load_wordings(hazard)[request.kind])
    if text.wording % count != context.random.take_turn(hazard, count):
        return f"wording {text.wording} belongs to another instance of {context.task.scenario}"
    return None
