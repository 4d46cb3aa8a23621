"""Simple Note, Venmo and phone: request what each coworker still owes for a month's rides."""

import re
from collections import Counter
from datetime import date
from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import contacts, every_page, log_in, only
from everyday_town import Person

DIFFICULTY = 3


def _log(stage: Stage, month: int, days: range, rides: dict[Person, int]) -> str:
    """Writes a month's note, in which each person rides on that many weekdays. Gives its title."""
    dates = [date(2023, month, day) for day in days if date(2023, month, day).weekday() < 5]
    taken = {person: stage.rng.sample(dates, count) for person, count in rides.items()}
    lines = ["Who rode with me:"]
    for day in dates:
        if riders := sorted(person.first_name for person in rides if day in taken[person]):
            lines.append(f"{day:%a %b} {day.day}: {', '.join(riders)}")
    title = f"Carpool log, {dates[0]:%B}"
    stage.do("simple_note.create_note", title=title, content="\n".join(lines), tags=["work"])
    return title


def set_up(stage: Stage) -> Assignment:
    coworkers = stage.several("coworker", 5)
    settled, once, twice, unpaid = coworkers[:4]
    fare = stage.pick([3.5, 4.0, 4.5, 5.5, 6.0])
    april = {person: stage.rng.randint(3, 8) for person in (settled, once, unpaid)}
    stage.days_ago(19)
    _log(stage, 4, range(17, 29), april)
    for day, (person, count) in zip((17, 16, 14), april.items(), strict=True):
        stage.days_ago(day)
        stage.pay(person, stage.me, count * fare, "April carpool")

    rides = {person: stage.rng.randint(6, 9) for person in coworkers}
    paid = Counter[Person]()
    for day, person, count, words in (
        (9, twice, 2, "May carpool"),
        (6, once, stage.rng.randint(2, 4), "Toward my May carpool rides"),
        (3, twice, stage.rng.randint(1, 3), "More for the May carpool"),
        (2, settled, rides[settled], "May carpool so far"),
    ):
        stage.days_ago(day)
        stage.pay(person, stage.me, count * fare, words)
        paid[person] += count
    stage.pause()
    stage.pay(unpaid, stage.me, stage.rng.randint(9, 14), "Salad bar")
    guests = {stage.someone(kind): stage.rng.randint(2, 4) for kind in ("friend", "roommate")}
    title, note = _log(stage, 5, range(1, 16), rides | guests), "May carpool balance"
    return Assignment(
        f'My note "{title}" in Simple Note lists who rode with me each day. People who are '
        f"coworkers in my phone contacts pay ${fare:.2f} a day, and anyone else rides free. On "
        "Venmo, request each coworker's total for that log, less what they have already sent me "
        f'there for May\'s rides, with the note "{note}". Skip anyone who is paid up.',
        public={"title": title, "fare": fare, "note": note},
        private={
            "owed": {p.first_name: (rides[p] - paid[p]) * fare for p in coworkers if p != settled}
        },
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "simple_note")
    found = only(
        every_page(apis.simple_note.search_notes, access_token=token), title=public["title"]
    )
    log = apis.simple_note.show_note(note_id=found["note_id"], access_token=token)["content"]
    days = re.findall(r"^\w{3} May \d+: (.*)", log, re.M)
    rides = Counter(name for riders in days for name in riders.split(", "))
    token = log_in(apis, "venmo")
    payments = every_page(apis.venmo.show_transactions, direction="received", access_token=token)
    for coworker in contacts(apis, "coworker"):
        paid = sum(
            payment["amount"]
            for payment in payments
            if payment["sender"]["email"] == coworker["email"]
            and "May carpool" in payment["description"]
        )
        if (owed := rides[coworker["first_name"]] * public["fare"] - paid) > 0:
            apis.venmo.create_payment_request(
                user_email=coworker["email"],
                amount=owed,
                description=public["note"],
                access_token=token,
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each coworker who is not paid up is asked for the rest, with the note"):
        for name, amount in facts.owed.items():
            expect.added("requests", receiver=name, amount=amount, note=says(facts.note))
