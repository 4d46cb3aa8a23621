"""Gmail: answer a coworker's question about a booking with a number from the right note."""

import re
from typing import Any

from everyday_expect import Expect, mentions
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2
EVENTS = ["team offsite", "client workshop", "training day", "partner meetup"]
BOOKINGS = ["venue", "catering", "shuttle"]


def set_up(stage: Stage) -> Assignment:
    kind, booking = stage.pick(EVENTS), stage.rng.choice(BOOKINGS)
    asker, bystander = stage.several("coworker", 2)
    past, event, later = (f"{month} {kind}" for month in ("March", "June", "September"))
    numbers = iter(stage.rng.sample(range(100000, 1000000), 9))
    codes = {name: {each: str(next(numbers)) for each in BOOKINGS} for name in (past, event, later)}
    for name, days in zip(codes, (80, *stage.rng.sample(range(12, 40), 2)), strict=True):
        stage.days_ago(days)
        lines = [f"- {each.capitalize()}: {code}" for each, code in codes[name].items()]
        text = "\n".join([f"RSVPs: {stage.rng.randint(12, 40)}", "Confirmation numbers", *lines])
        stage.do("simple_note.create_note", title=f"{name} bookings", content=text, tags=["work"])
    question = f"What is the confirmation number for the {booking}? Finance is asking me for it."
    stage.days_ago(72)
    stage.email(asker, [stage.me], f"Question about the {past}", question)
    threads = stage.do("gmail.show_inbox_threads", from_email=asker.email, page_limit=20)
    thread = only(threads, subject=f"Question about the {past}")
    stage.do(
        "gmail.reply_to_email",
        email_thread_id=thread["email_thread_id"],
        email_id=thread["email_ids"][0],
        body=f"It's {codes[past][booking]}.",
    )
    subject = f"Question about the {event}"
    stage.days_ago(stage.rng.randint(2, 4))
    stage.email(asker, [stage.me], subject, f"Count me in for the {event}. {question}")
    stage.email(bystander, [stage.me], f"RSVP for the {event}", "I'll be there, looking forward.")
    return Assignment(
        f"My coworker {asker.first_name} emailed me to ask for the {booking} confirmation number "
        f"for the {event}. Find it in my Simple Note notes and send it as a reply to that email.",
        public={"coworker": asker.first_name, "booking": booking, "event": event},
        private={
            "subject": subject,
            "code": codes[event][booking],
            "other_codes": [*codes[past].values(), *codes[later].values()],
        },
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "simple_note")
    notes = every_page(apis.simple_note.search_notes, query=public["event"], access_token=token)
    note = only([each for each in notes if each["title"].startswith(public["event"])])
    text = apis.simple_note.show_note(note_id=note["note_id"], access_token=token)["content"]
    code = only(re.findall(rf"- {public['booking']}: (\d+)", text, re.IGNORECASE))
    token = log_in(apis, "gmail")
    asker = only(apis.gmail.search_users(query=public["coworker"]), first_name=public["coworker"])
    threads = every_page(
        apis.gmail.show_inbox_threads, from_email=asker["email"], access_token=token
    )
    thread = only(threads, subject=f"Question about the {public['event']}")
    apis.gmail.reply_to_email(
        email_thread_id=thread["email_thread_id"],
        email_id=thread["email_ids"][0],
        body=f"Hi {public['coworker']},\n\nThe {public['booking']} confirmation number is {code}.",
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the coworker got a reply with the number, and none from another event"):
        expect.added(
            "sent_emails",
            receiver=facts.coworker,
            in_reply_to=facts.subject,
            body=mentions(facts.code, but_not=tuple(facts.other_codes)),
        )
