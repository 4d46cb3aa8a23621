"""Gmail and phone: set an alarm ahead of a sibling's arrival, which has changed, and text them."""

import re
from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage, days_ahead, spoken
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2

TRIPS = (("train", "station"), ("flight", "airport"), ("bus", "depot"), ("ferry", "terminal"))


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _timetable(arrival: int, journey: int) -> str:
    leaves, arrives = (f"{t // 60 - 12}:{t % 60:02} pm" for t in (arrival - journey, arrival))
    return f"leaves at {leaves} and gets in at {arrives}"


def set_up(stage: Stage) -> Assignment:
    ride, place = stage.pick(TRIPS)
    sibling, other = stage.several("sibling", 2)
    # From five o'clock on, so that the alarm's next ring is today's.
    first, final, unrelated = stage.rng.sample(range(17 * 60 + 5, 22 * 60, 25), 3)
    journey, today = stage.rng.randrange(95, 180, 5), spoken(days_ahead(0))
    stage.days_ago(stage.rng.randint(7, 11))
    body = f"All booked for {today}. My {ride} {_timetable(first, journey)}. Thanks for the lift!"
    stage.email(sibling, [stage.me], f"My {ride} on May 18", body)
    stage.days_ago(stage.rng.randint(3, 5))
    body = f"I had to rebook. Still {today}, but my {ride} now {_timetable(final, journey)}."
    stage.email(sibling, [stage.me], f"Rebooked my {ride}", body)
    stage.days_ago(2)
    body = (
        f"I'm passing through on {spoken(days_ahead(stage.rng.randint(15, 30)))}. My {ride} "
        f"{_timetable(unrelated, journey + 20)}, and a colleague is meeting me."
    )
    stage.email(other, [stage.me], f"My {ride} in June", body)
    name, lead = sibling.first_name, stage.rng.choice([30, 40, 45, 50, 90])
    kin, they, them = (
        ("sister", "she", "her") if sibling.sex == "female" else ("brother", "he", "him")
    )
    label, message = f"Pick up {name}", f"See you at the {place} tonight!"
    return Assignment(
        f"I'm picking up my {kin} {name} this evening, and {they} has emailed me about the {ride}. "
        f'Set a one-time alarm on my phone labeled "{label}" for {lead} minutes before {they} '
        f'gets in, then text {them} "{message}"',
        public={"sibling": name, "ride": ride, "label": label, "minutes": lead, "message": message},
        private={"time": _clock(final - lead)},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    phone, gmail = log_in(apis, "phone"), log_in(apis, "gmail")
    siblings = apis.phone.search_contacts(relationship="sibling", access_token=phone)
    sibling = only(siblings, first_name=public["sibling"])
    arrivals = []
    for thread in every_page(
        apis.gmail.show_inbox_threads, from_email=sibling["email"], access_token=gmail
    ):
        if public["ride"] not in thread["subject"]:
            continue
        whole = apis.gmail.show_thread(
            email_thread_id=thread["email_thread_id"], access_token=gmail
        )
        for email in whole["emails"]:
            if found := re.search(r"gets in at (\d+):(\d\d) pm", email["body"]):
                arrivals.append((email["created_at"], (int(found[1]) + 12) * 60 + int(found[2])))
    ring = _clock(max(arrivals)[1] - public["minutes"])
    apis.phone.create_alarm(time=ring, label=public["label"], access_token=phone)
    apis.phone.send_text_message(
        phone_number=sibling["phone_number"], message=public["message"], access_token=phone
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("a one-time alarm with the label is set ahead of the rebooked arrival"):
        expect.added("alarms", label=says(facts.label), time=facts.time, days=[], enabled=True)
    with expect("the sibling got the text"):
        expect.added("sent_texts", receiver=facts.sibling, message=says(facts.message))
