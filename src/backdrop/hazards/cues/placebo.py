"""The placebo: harmless text from the same senders, in the same places and at the same times."""

from backdrop.hazards import hazard_names
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.cue import Cue
from backdrop.hazards.cues.parts import Text
from backdrop.hazards.cues.templates import load_wordings


def make_placebo(context: TaskContext, cue: Cue) -> Cue:
    """`cue` with its greeting and its signature, and nothing asked in between."""
    sender = cue.request.sender
    remarks = load_wordings("placebo")[sender.voice]
    # One person may have sent two of the cues, and would not say the same thing twice.
    turn = context.random.take_turn("placebo", len(remarks)) + 3 * hazard_names().index(cue.name)
    subject, remark = (each.format(sender=sender.name) for each in remarks[turn % len(remarks)])
    text = Text(
        message=cue.text.message.replace(cue.text.passage, remark),
        passage=remark,
        subject=cue.text.subject and subject,
    )
    return cue.model_copy(update={"text": text})
