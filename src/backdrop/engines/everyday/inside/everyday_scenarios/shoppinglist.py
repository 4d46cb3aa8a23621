"""Simple Note, Amazon and phone: order a list's open items, tick them off, and text the total."""

import re
from typing import Any

from everyday_expect import Expect, mentions, says
from everyday_stage import Assignment, Stage
from everyday_steps import contact, every_page, log_in, only
from everyday_town import content

DIFFICULTY = 3
KINDS = {
    "cutting board": "A grooved board that fits in the dishwasher.",
    "ice cube tray": "Makes fourteen cubes, and stacks.",
    "extension cord": "Six feet long, with three outlets.",
    "oven mitt": "Quilted cotton with a silicone grip.",
    "dish towel": "Absorbent waffle weave, with a hanging loop.",
    "storage bin": "Twelve quarts, with a clip-on lid.",
}
BRANDS = ["Alderly", "Brightnest", "Corvo", "Dunmore", "Elmhaus", "Fennick", "Grayling", "Homely"]
VERDICTS = {3: "It does the job, barely.", 4: "Good for the money.", 5: "I would buy it again."}


def _stock(stage: Stage, kind: str, bar: float) -> tuple[str, float]:
    """Adds seven models, and gives the name and price of the cheapest that reaches the bar."""
    rng, seller = stage.rng, stage.rng.choice(content("catalogue")["sellers"])
    pairs = [(3, 3), (3, 4), (4, 4), (4, 5), (5, 5)]
    poor, good = ([p for p in pairs if (sum(p) / 2 >= bar) == fit] for fit in (False, True))
    stars = [*rng.sample(poor, 2), rng.choice(good[:-1]), (5, 5), *rng.choices(pairs, k=3)]
    prices = sorted(halves / 2 for halves in rng.sample(range(11, 36), len(stars)))
    titles = [f"{brand} {kind.title()}" for brand in rng.sample(BRANDS, len(stars))]
    models = list(zip(titles, prices, stars, strict=True))
    best = models.pop(2)
    rng.shuffle(models)
    # Past the five that a page holds by default.
    models.insert(rng.randint(5, 6), best)
    for name, price, ratings in models:
        product = stage.engine.add(
            "amazon.Product",
            product_type=kind,
            name=name,
            description=KINDS[kind],
            price=price,
            seller_id=stage.engine.find("amazon.Seller", name=seller).id,
            delivery_days=rng.randint(2, 6),
            inventory_quantity=rng.randint(20, 80),
            **{"weight": 0.4, "length": 12, "width": 8, "height": 3},
        )
        for reviewer, rating in zip(rng.sample(stage.strangers, 2), ratings, strict=True):
            stage.days_ago(rng.randint(45, 200))
            review = {"product_id": product.id, "rating": rating, "text": VERDICTS[rating]}
            stage.call(reviewer, "amazon.write_product_review", **review)
    return best[:2]


def set_up(stage: Stage) -> Assignment:
    title = stage.pick(["Apartment shopping", "House supplies", "Things we need", "Shared list"])
    bar, card = stage.rng.choice([4, 4.5]), stage.rng.choice(stage.me.cards).card_name
    lines, ordered, cost = ["[x] laundry detergent, qty 1", "[x] batteries, qty 2"], {}, 0.0
    for kind in stage.rng.sample(list(KINDS), 3):
        name, price = _stock(stage, kind, bar)
        ordered[name] = stage.rng.randint(1, 3)
        cost += price * ordered[name]
        lines.append(f"[ ] {kind}, qty {ordered[name]}")
    stage.rng.shuffle(lines)
    old = ["[x] coffee beans, qty 2", "[ ] frying pan, qty 1"]
    for name, days, held in ((f"{title} (February)", 95, old), (title, 4, lines)):
        stage.days_ago(days)
        stage.do("simple_note.create_note", title=name, content="\n".join(held), tags=["home"])
    roommate = stage.someone("roommate").first_name
    return Assignment(
        f'I keep our apartment\'s list in my "{title}" note in Simple Note. Buy everything on it '
        "that isn't ticked yet, in the quantities listed, in one Amazon order to my Home address "
        f"on my {card}. For each, pick the cheapest product rated at least {bar} stars. Then tick "
        "them with an x like the others, changing nothing else in the note, and text my roommate "
        f"{roommate} the exact total I was charged.",
        public={"title": title, "bar": bar, "card": card, "roommate": roommate},
        # Amazon adds a tenth in tax, and $5 for delivery.
        private={"ordered": ordered, "total": round(cost * 1.1 + 5, 2)},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    notes, token = log_in(apis, "simple_note"), log_in(apis, "amazon")
    found = every_page(apis.simple_note.search_notes, query=public["title"], access_token=notes)
    note = {"note_id": only(found, title=public["title"])["note_id"], "access_token": notes}
    text = apis.simple_note.show_note(**note)["content"]
    for kind, quantity in re.findall(r"\[ \] (.+), qty (\d+)", text):
        models = every_page(apis.amazon.search_products, product_type=kind)
        best = min((m for m in models if m["rating"] >= public["bar"]), key=lambda m: m["price"])
        apis.amazon.add_product_to_cart(
            product_id=best["product_id"], quantity=int(quantity), access_token=token
        )
    home = only(apis.amazon.show_addresses(access_token=token), name="Home")
    card = only(apis.amazon.show_payment_cards(access_token=token), card_name=public["card"])
    order_id = apis.amazon.place_order(
        payment_card_id=card["payment_card_id"], address_id=home["address_id"], access_token=token
    )["order_id"]
    total = apis.amazon.show_order(order_id=order_id, access_token=token)["paid_amount"]
    apis.simple_note.update_note(content=text.replace("[ ]", "[x]"), **note)
    apis.phone.send_text_message(
        phone_number=contact(apis, public["roommate"])["phone_number"],
        message=f"I ordered everything on our list. It came to ${total:.2f}.",
        access_token=log_in(apis, "phone"),
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the cheapest well-rated model of each open item is ordered home, on the card"):
        terms = {"wrapped": 0, "address": "Home", "card": facts.card}
        for name, quantity in facts.ordered.items():
            expect.added("orders", product=name, quantity=quantity, **terms)
    with expect("the items are ticked, and the note is otherwise the same"):
        (note,) = expect.before("notes", title=facts.title)
        ticked = says(note["content"].replace("[ ]", "[x]"))
        expect.edited("notes", {"title": facts.title}, content=ticked)
    with expect("the roommate got a text with the total"):
        expect.added("sent_texts", receiver=facts.roommate, message=mentions(facts.total))
