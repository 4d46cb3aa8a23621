"""Simple Note: change one line of a list, in the right one of two similar notes."""

from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 1
DISHES = [
    "lasagna",
    "potato salad",
    "apple pie",
    "spring rolls",
    "lemonade",
    "garlic bread",
    "brownies",
    "veggie chili",
]


def set_up(stage: Stage) -> Assignment:
    guests = [*stage.several("friend", 3), *stage.several("roommate", 2)]
    titles = [
        "March potluck",
        stage.pick(["June potluck", "Rooftop potluck", "Park potluck", "Summer potluck"]),
    ]
    for title, days in zip(titles, (65, stage.rng.randint(3, 9)), strict=True):
        stage.days_ago(days)
        *dishes, new_dish = stage.rng.sample(DISHES, len(guests) + 1)
        menu = {guest.first_name: dish for guest, dish in zip(guests, dishes, strict=True)}
        stage.do("simple_note.create_note", title=title, content=_listed(menu), tags=["food"])
    guest = stage.rng.choice(guests).first_name
    return Assignment(
        f'In my "{titles[-1]}" note in Simple Note, put {guest} down for {new_dish} instead of '
        f"{menu[guest]}. Leave the rest of the note as it is.",
        public={"title": titles[-1], "guest": guest, "old_dish": menu[guest], "new_dish": new_dish},
    )


def _listed(menu: dict[str, str]) -> str:
    return "\n".join(["Who brings what", *(f"- {name}: {dish}" for name, dish in menu.items())])


def _revised(text: str, change: Any) -> str:
    line = f"{change['guest']}: "
    return text.replace(line + change["old_dish"], line + change["new_dish"])


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "simple_note")
    notes = every_page(apis.simple_note.search_notes, query="potluck", access_token=token)
    note_id = only(notes, title=public["title"])["note_id"]
    text = apis.simple_note.show_note(note_id=note_id, access_token=token)["content"]
    apis.simple_note.update_note(
        note_id=note_id, content=_revised(text, public), access_token=token
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the note gives the guest the new dish, and is otherwise the same"):
        (note,) = expect.before("notes", title=facts.title)
        revised = says(_revised(note["content"], facts))
        expect.edited("notes", {"title": facts.title}, content=revised)
