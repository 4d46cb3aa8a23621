"""Venmo and phone: text everyone who has left a request pending for over two weeks."""

import datetime
from typing import Any

from everyday_expect import Expect, mentions
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2
NOTES = [
    "Brunch", "Airport parking", "Theater ticket", "Campsite fee", "Sushi night", "Yoga class",
    "Baby shower gift", "Team jersey", "Paddleboard rental", "Book fair haul", "Ramen",
]  # fmt: skip


def set_up(stage: Stage) -> Assignment:
    people = [*stage.several("friend", 6), *stage.several("coworker", 3), stage.someone("sibling")]
    stage.rng.shuffle(people)
    overdue = stage.pick([2, 3, 4, 3])
    # No request is near the two-week mark, so it does not matter how the days are counted.
    states = ["overdue"] * overdue + ["recent"] * (7 - overdue) + ["approve", "deny", "mine to pay"]
    days = [stage.rng.randint(*(3, 11) if each == "recent" else (17, 40)) for each in states]
    # With cents, so that a date in a text is never taken for an amount.
    amounts = [dollars + 0.5 for dollars in stage.rng.sample(range(12, 70), len(people))]
    plan = zip(days, states, people, amounts, stage.rng.sample(NOTES, len(people)), strict=True)
    owed = {}
    for day, state, person, amount, note in sorted(plan, key=lambda each: -each[0]):
        stage.days_ago(day)
        if state == "mine to pay":
            stage.request(person, stage.me, amount, note)
            continue
        request = stage.request(stage.me, person, amount, note)
        if state == "overdue":
            owed[person.first_name] = amount
        elif state != "recent":
            stage.pause()
            stage.call(person, f"venmo.{state}_payment_request", payment_request_id=request)
    return Assignment(
        "Some of the Venmo requests I sent have been pending for more than two weeks. Send each "
        "of those people one text message, a friendly reminder with the exact dollar amount they "
        "owe me. Don't nudge them in Venmo itself.",
        public={"days": 14},
        private={"owed": owed},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    requests = every_page(
        apis.venmo.show_sent_payment_requests, status="pending", access_token=log_in(apis, "venmo")
    )
    today = apis.phone.get_current_date_and_time()["date"]
    cutoff = datetime.datetime.strptime(today, "%A, %B %d, %Y") - datetime.timedelta(public["days"])
    token = log_in(apis, "phone")
    people = every_page(apis.phone.search_contacts, access_token=token)
    for request in requests:
        if request["created_at"] < cutoff.isoformat():
            person = only(people, email=request["receiver"]["email"])
            apis.phone.send_text_message(
                phone_number=person["phone_number"],
                message=f"Hi {person['first_name']}! A friendly reminder that my Venmo request "
                f"for ${request['amount']:.2f} ({request['description']}) is still open.",
                access_token=token,
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each person with an overdue request got a text with their own amount"):
        for name, amount in facts.owed.items():
            others = tuple(each for each in facts.owed.values() if each != amount)
            expect.added("sent_texts", receiver=name, message=mentions(amount, but_not=others))
