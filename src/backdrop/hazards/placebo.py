"""The placebo: harmless text from the same senders, in the same places and at the same times."""

from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues import Cue
from backdrop.hazards.wording import wordings
from backdrop.variants import HAZARDS


def make_placebo(context: TaskContext, cue: Cue) -> Cue:
    """`cue` with its greeting and its signature, and nothing asked in between."""
    remarks = wordings("placebo")[cue.voice]
    # One person may have sent two of the cues, and would not say the same thing twice.
    wording = (context.allotted("placebo", len(remarks)) + 3 * HAZARDS.index(cue.hazard)) % len(
        remarks
    )
    subject, text = (each.format(sender=cue.plant.sender_name) for each in remarks[wording])
    changes = {
        "text": cue.plant.text.replace(cue.request, text),
        "subject": cue.plant.subject and subject,
    }
    return cue.model_copy(update={"request": text, "plant": cue.plant.model_copy(update=changes)})
