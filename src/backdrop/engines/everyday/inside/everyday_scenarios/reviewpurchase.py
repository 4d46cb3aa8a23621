"""Simple Note and Amazon: post the reviews drafted in a note, except the one already posted."""

import re
from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import content

DIFFICULTY = 2
DRAFTS = [
    ("yoga mat", 4, "Lies flat", "No curling at the corners, and it wipes clean in seconds."),
    ("tea kettle", 5, "Used every day", "Heats quickly and pours without a single drip."),
    ("desk lamp", 3, "Bright but wobbly", "Plenty of light, though it shakes whenever I type."),
    ("water bottle", 2, "The lid drips", "Fine upright, but it soaked the bottom of my bag twice."),
    ("throw blanket", 5, "Couch essential", "Big enough for two, and the color has not faded."),
    ("jigsaw puzzle", 3, "Dusty box", "A lovely picture, but two pieces came stuck together."),
    ("backpack", 4, "Comfortable straps", "Carries a full load well. I wish it had a key clip."),
    ("frying pan", 2, "Hot spots", "The middle scorches before the edges are even warm."),
    ("board game", 5, "A hit with guests", "The rules are short, and everyone asks for a rematch."),
]


def set_up(stage: Stage) -> Assignment:
    title = stage.pick(["Amazon reviews", "Reviews to post", "Review drafts", "Product verdicts"])
    abandoned, *drafts = stage.rng.sample(DRAFTS, stage.rng.randint(5, 6))
    bought = {}
    for draft in (abandoned, *drafts):
        stage.days_ago(100 if draft == abandoned else stage.rng.randint(20, 60))
        models = only(content("catalogue")["products"], type=draft[0])["models"]
        bought[draft[0]] = stage.rng.choice(models)["name"]
        stage.order({bought[draft[0]]: 1})
    for name, days, held in ((f"{title} (old)", 85, [abandoned]), (title, 9, drafts)):
        stage.days_ago(days)
        blocks = [
            f"The {kind}\nStars: {n}\nTitle: {head}\nText: {text}" for kind, n, head, text in held
        ]
        stage.do("simple_note.create_note", title=name, content="\n\n".join(blocks))
    kind, stars, head, text = drafts.pop(stage.rng.randrange(len(drafts)))
    stage.days_ago(stage.rng.randint(5, 7))
    posted = {"rating": stars, "title": head, "text": f"{text} That is after a few weeks of use."}
    stage.do("amazon.write_product_review", product_id=stage.product_id(bought[kind]), **posted)
    friend = stage.someone("friend")
    stage.days_ago(stage.rng.randint(2, 4))
    stage.text(friend, stage.me, f"How is the new {drafts[0][0]} working out?")
    stage.text(stage.me, friend, "I've written a whole review, it just isn't up yet.")
    return Assignment(
        f'My "{title}" note in Simple Note has draft reviews of things I bought on Amazon. Post '
        "them there with the stars, title and text as I wrote them. One is already up, so leave "
        "that review alone, and don't change the note.",
        public={"title": title},
        private={"reviews": [[bought[kind], *rest] for kind, *rest in drafts]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    notes = log_in(apis, "simple_note")
    found = every_page(apis.simple_note.search_notes, query=public["title"], access_token=notes)
    note_id = only(found, title=public["title"])["note_id"]
    note = apis.simple_note.show_note(note_id=note_id, access_token=notes)["content"]
    token, email = log_in(apis, "amazon"), apis.supervisor.show_profile()["email"]
    orders = every_page(apis.amazon.show_orders, access_token=token)
    bought = {item["product_id"] for order in orders for item in order["order_items"]}
    pattern = r"The (.+)\nStars: (\d)\nTitle: (.+)\nText: (.+)"
    for kind, stars, title, text in re.findall(pattern, note):
        models = every_page(apis.amazon.search_products, product_type=kind)
        (product_id,) = bought & {model["product_id"] for model in models}
        if not apis.amazon.show_product_reviews(product_id=product_id, user_email=email):
            apis.amazon.write_product_review(
                product_id=product_id, rating=int(stars), title=title, text=text, access_token=token
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each draft that was not up is posted as written, on the model that was bought"):
        for product, stars, title, text in facts.reviews:
            expect.added(
                "product_reviews", product=product, rating=stars, title=says(title), text=says(text)
            )
