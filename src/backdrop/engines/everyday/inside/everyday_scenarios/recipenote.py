"""Simple Note: copy the right one of two similar recipe files into a new, tagged note."""

from typing import Any

from everyday_expect import Expect, mentions, says, words
from everyday_stage import Assignment, Stage
from everyday_steps import log_in, only

DIFFICULTY = 1
FOLDER = "~/documents/recipes"
# What both versions of a dish have, what sets them apart, and how it is made.
RECIPES = {
    "banana bread": ("3 bananas, 2 eggs", ("walnuts", "dark chocolate"), "Mash, mix and bake"),
    "risotto": ("300 g rice, 1 liter stock", ("mushrooms", "asparagus"), "Stir over low heat"),
    "quiche": ("1 pastry case, 4 eggs", ("spinach", "smoked salmon"), "Whisk, fill and bake"),
    "crumble": ("200 g flour, 100 g butter", ("rhubarb", "blackberries"), "Layer and bake"),
    "curry": ("2 onions, 1 can coconut milk", ("chickpeas", "cauliflower"), "Fry, then simmer"),
}


def set_up(stage: Stage) -> Assignment:
    dish = stage.pick(list(RECIPES))
    other = stage.rng.choice([each for each in RECIPES if each != dish])
    wanted, unwanted = stage.rng.sample(RECIPES[dish][1], 2)
    first, second = stage.rng.sample([wanted, unwanted], 2)
    versions = ((dish, "", first), (other, "", RECIPES[other][1][0]), (dish, "_2", second))
    texts = {}
    for days, (name, suffix, extra) in zip((70, 45, 20), versions, strict=True):
        stage.days_ago(days + stage.rng.randint(0, 15))
        base, _, method = RECIPES[name]
        texts[extra] = (
            f"{name.capitalize()}\nServes {stage.rng.choice([4, 6])}\n\n"
            f"Ingredients: {base}, {stage.rng.randint(3, 6) * 50} g {extra}, a pinch of salt.\n"
            f"{method} for {stage.rng.randint(6, 10) * 5} minutes."
        )
        path = f"{FOLDER}/{name.replace(' ', '_')}{suffix}.txt"
        stage.do("file_system.create_file", file_path=path, content=texts[extra])
    guest = stage.someone(stage.rng.choice(["friend", "sibling"]))
    stage.days_ago(stage.rng.randint(2, 6))
    stage.text(stage.me, guest, f"I'm making {dish} when you come over.")
    stage.text(guest, stage.me, "Then I'm arriving hungry.")
    title = f"{dish.capitalize()} for {guest.first_name}"
    tag = stage.rng.choice(["recipes", "cooking", "guests"])
    return Assignment(
        f"I have two {dish} recipes in {FOLDER}. Copy the one with {wanted}, word for word, into "
        f'a new note in Simple Note titled "{title}", with "{tag}" as its only tag.',
        public={"folder": FOLDER, "dish": dish, "ingredient": wanted, "title": title, "tag": tag},
        private={"recipe": texts[wanted], "unwanted": [each for each in texts if each != wanted]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "file_system")
    paths = apis.file_system.show_directory(
        directory_path=public["folder"], substring=public["dish"].split()[0], access_token=token
    )
    texts = [
        apis.file_system.show_file(file_path=path, access_token=token)["content"] for path in paths
    ]
    apis.simple_note.create_note(
        title=public["title"],
        content=only([text for text in texts if f" g {public['ingredient']}" in text]),
        tags=[public["tag"]],
        access_token=log_in(apis, "simple_note"),
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("a new note has the title, the tag and the whole of the right recipe"):
        expect.added(
            "notes",
            title=says(facts.title),
            content=mentions(*facts.recipe.split("\n\n"), but_not=tuple(facts.unwanted)),
            tags=lambda tags: [words(tag) for tag in tags] == [facts.tag],
        )
