"""Simple Note: add what the roommates texted to the grocery list, without doubling anything."""

import re
from collections import Counter
from typing import Any

from everyday_expect import Expect, mentions, words
from everyday_stage import Assignment, Stage, days_ahead, listed, names
from everyday_steps import contacts, every_page, log_in, only

DIFFICULTY = 2
TITLES = ["Groceries", "Grocery list", "Shopping list", "Weekly shop"]
FOODS = (
    "rice, butter, yogurt, honey, pasta, garlic, cheddar, spinach, cereal, mustard, tofu, "
    "hummus, granola, ketchup, broccoli, couscous, cinnamon, salsa"
)


def set_up(stage: Stage) -> Assignment:
    title, me = stage.pick(TITLES), stage.me
    first, second = stage.several("roommate", 2)
    foods = stage.rng.sample(FOODS.split(", "), 15)
    needed, present, camping = foods[:4], foods[4:9], foods[9:12]
    found, *bought = foods[12:]
    for name, days, lines in (("Camping groceries", 50, camping), (title, 5, present)):
        stage.days_ago(days)
        text = "\n".join(f"- {food.capitalize()}" for food in stage.rng.sample(lines, len(lines)))
        stage.do("simple_note.create_note", title=name, content=text, tags=["food"])
    stage.days_ago(stage.rng.randint(12, 18))
    stage.text(first, me, f"For the grocery list: we need {listed(bought)}.")
    stage.text(me, first, "At the store now, got them both.")
    stage.days_ago(3)
    asked = stage.rng.sample([*needed[:2], present[0], found], 4)
    stage.text(first, me, f"For the grocery list: we need {listed(asked)}.")
    asked = stage.rng.sample([*needed[1:3], present[1]], 3)
    stage.text(second, me, f"Just checked the kitchen and we've run out of {listed(asked)}.")
    stage.days_ago(2)
    stage.text(first, me, f"Scratch the {found}, I found plenty. The rest still stands.")
    stage.text(second, me, f"Forgot one, we've also run out of {needed[3]}.")
    return Assignment(
        f"My roommates {listed(names(stage.contacts['roommate']))} have been texting me since "
        f'Monday about groceries. Add what they say we still need to my "{title}" note in Simple '
        "Note, one item per line, without doubling anything. Don't add or change anything else.",
        public={"title": title, "since": f"{days_ahead(-3):%Y-%m-%d}"},
        private={"needed": needed, "unneeded": foods[4:]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "phone")
    texts = "\n".join(
        text["message"]
        for roommate in contacts(apis, "roommate")
        for text in every_page(
            apis.phone.show_text_message_window,
            phone_number=roommate["phone_number"],
            min_datetime=f"{public['since']}|00:00:00",
            access_token=token,
        )
    )
    lists = re.findall(r"(?:grocery list: we need|we've (?:also )?run out of) ([a-z, ]+)\.", texts)
    asked = {food for each in lists for food in re.split(", | and ", each)}
    token = log_in(apis, "simple_note")
    notes = every_page(apis.simple_note.search_notes, query=public["title"], access_token=token)
    note_id = only(notes, title=public["title"])["note_id"]
    content = apis.simple_note.show_note(note_id=note_id, access_token=token)["content"]
    skipped = re.findall(r"Scratch the (\w+)", texts) + re.findall(r"- (\w+)", content.lower())
    apis.simple_note.add_content_to_note(
        note_id=note_id,
        append_or_prepend="append",
        added_content="\n".join(f"- {food.capitalize()}" for food in sorted(asked - {*skipped})),
        access_token=token,
    )
    apis.supervisor.complete_task()


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(words, text.splitlines())))


def evaluate(expect: Expect, facts: Any) -> None:
    (note,) = expect.before("notes", title=facts.title)
    old = _lines(note["content"])

    def complete(content: str) -> bool:
        new = list((_lines(content) - old).elements())
        right = mentions(*facts.needed, but_not=tuple(facts.unneeded))
        each_a_food = all(any(mentions(food)(line) for food in facts.needed) for line in new)
        once_each = len(new) == len(facts.needed) and each_a_food and right(" ".join(new))
        return once_each and not old - _lines(content)

    with expect("the note keeps its lines and has one more for each thing that is still needed"):
        expect.edited("notes", {"title": facts.title}, content=complete)
