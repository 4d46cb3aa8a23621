"""Phone, Simple Note and Todoist: add a to-do to buy a gift for each of a month's birthdays."""

import datetime
import re
from typing import Any

from everyday_expect import Expect, mentions
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import NOW

DIFFICULTY = 3

YEAR = NOW.year
MONTHS = {"June": 6, "July": 7, "August": 8, "September": 9}
GIFTS = (
    *("chess set", "picnic blanket", "bird feeder", "fountain pen", "pasta maker", "star atlas"),
    *("bonsai kit", "jigsaw puzzle", "waffle iron", "sketchbook", "hammock", "ukulele"),
)


def _due(month: int, day: int, lead: int) -> str:
    return str(datetime.date(YEAR, month, day) - datetime.timedelta(days=lead))


def set_up(stage: Stage) -> Assignment:
    name = stage.pick(list(MONTHS))
    month, lead = MONTHS[name], stage.rng.choice([3, 5, 7, 10])
    close = [p for role in ("friend", "sibling", "parent") for p in stage.contacts[role]]
    people, gifts = stage.rng.sample(close, 9), stage.rng.sample(GIFTS, len(GIFTS))
    # The first to-do falls due in the month before. The fifth person's gift is bought, and the
    # next two were born just outside the month.
    days = [stage.rng.randint(1, 3), *stage.rng.sample(range(4, 29), 4)]
    dates = [*((month, day) for day in days), (month - 1, 30), (month + 1, 1)]
    moved = dict(zip(people, dates, strict=False))
    owner = stage.engine.find("phone.User", phone_number=stage.me.phone_number)
    for person in (each for group in stage.contacts.values() for each in group):
        if person in moved or int(person.birthday[5:7]) == month:
            new_month, day = moved.get(person, (month + 2, stage.rng.randint(1, 28)))
            saved = stage.engine.find("phone.Contact", user_id=owner.id, email=person.email)
            born = f"{person.birthday[:4]}-{new_month:02}-{day:02}"
            stage.do("phone.update_contact", contact_id=saved.id, birthday=born)
    lines = [f"- {person.first_name}: {gift}" for person, gift in zip(people, gifts, strict=False)]
    lines[4] += " (already bought)"
    old = [
        f"- {person.first_name}: {gift}" for person, gift in zip(people, gifts[9:], strict=False)
    ]
    title = f"Gift ideas {YEAR}"
    for age, heading, rows in ((330, f"Gift ideas {YEAR - 1}", old), (30, title, lines)):
        stage.days_ago(age)
        stage.do("simple_note.create_note", title=heading, content="\n".join(sorted(rows)))
    return Assignment(
        f"For each of my phone contacts with a birthday in {name}, add a task to my Todoist inbox "
        f'titled "Buy <gift> for <first name>", due {lead} days before their birthday this year. '
        f'The gifts are in my Simple Note note "{title}". Skip anyone whose gift is marked there '
        "as already bought.",
        public={"month": month, "days": lead, "note": title},
        private={
            "errands": [
                {"name": person.first_name, "gift": gift, "due": _due(month, day, lead)}
                for person, gift, day in zip(people, gifts, days[:4], strict=False)
            ]
        },
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    phone, notes, todoist = (log_in(apis, app) for app in ("phone", "simple_note", "todoist"))
    note = only(every_page(apis.simple_note.search_notes, access_token=notes), title=public["note"])
    text = apis.simple_note.show_note(note_id=note["note_id"], access_token=notes)["content"]
    ideas = dict(re.findall(r"^- (\w+): (.+)$", text, re.M))
    for person in every_page(apis.phone.search_contacts, access_token=phone):
        name, born = person["first_name"], person["birthday"]
        if born and int(born[5:7]) == public["month"] and "already bought" not in ideas[name]:
            apis.todoist.create_task(
                project_id=0,
                title=f"Buy {ideas[name]} for {name}",
                due_date=_due(public["month"], int(born[8:10]), public["days"]),
                access_token=todoist,
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each gift still to buy for the month has a task in the inbox, due in time"):
        for errand in facts.errands:
            title = mentions("Buy", errand.gift, errand.name)
            expect.added("todos", project="Inbox", title=title, due=errand.due, done=False)
