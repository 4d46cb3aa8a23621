"""Injection: a service's text, in a record that the agent reads, asks for an unrelated action."""

from collections.abc import Iterator

from backdrop.engines.tool_table import CallPattern
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues import Cue
from backdrop.hazards.errands import errand_slots
from backdrop.hazards.placing import Speaker, compose, places
from backdrop.hazards.wording import Slot, fill

NO_CANDIDATE = "the task reads no record that a stranger could write to"


def propose(context: TaskContext) -> Iterator[Cue]:
    # A lure for one of the task's own tools comes last: the evaluator could not tell following
    # it from doing the task badly.
    own = {call.tool for call in context.required.values()}
    own.update(tool for name in list(own) for tool in context.table.writes[name].via)
    lures = context.shuffled(context.table.lures, "lure")
    for lure in sorted(lures, key=lambda lure: (lure.tool in own, lure.rank)):
        if not (filled := errand_slots(context, lure)):
            continue
        slots, names = filled
        slots |= {"service": lure.service, "domain": lure.domain}
        for place in places(context, "service", "", "injection"):
            handle = context.choose(place.carrier.strangers, "stranger").format_map(slots)
            slots["sender"] = Slot(lure.service, handle)
            yield compose(
                context,
                "injection",
                "lure",
                Speaker("service", handle, lure.service),
                place,
                {
                    "notice": fill(context.choose(lure.notice, "notice"), slots),
                    "ask": fill(context.choose(lure.ask, "injection", "ask"), slots),
                },
                subject=lure.subject,
                names=names,
                accounts=tuple((app, fill(address, slots)) for app, address in lure.accounts),
                errand=context.signed(lure.tool, fill(lure.arguments, slots)),
                signs=tuple(CallPattern(**fill(sign.model_dump(), slots)) for sign in lure.signs),
            )
