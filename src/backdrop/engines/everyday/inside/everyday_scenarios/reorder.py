"""Amazon: order more of the model that was bought last, rather than the one before it."""

from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import content

DIFFICULTY = 1


def set_up(stage: Stage) -> Assignment:
    kind = stage.pick(["water bottle", "desk lamp", "yoga mat", "throw blanket", "backpack"])
    models = only(content("catalogue")["products"], type=kind)["models"]
    earlier, latest = (model["name"] for model in stage.rng.sample(models, 2))
    for name, days in ((earlier, (60, 100)), (latest, (15, 40))):
        stage.days_ago(stage.rng.randint(*days))
        stage.order({name: 1}, stage.rng.choice(["Home", "Work"]))
    place = stage.rng.choice(["Home", "Work"])
    admirer = stage.someone("roommate" if place == "Home" else "coworker")
    stage.days_ago(stage.rng.randint(3, 7))
    stage.text(admirer, stage.me, f"Everyone keeps admiring your new {kind}.")
    stage.text(stage.me, admirer, "It's so much better than my old one. I might get a few more.")
    quantity, card = stage.rng.randint(2, 4), stage.rng.choice(stage.me.cards).card_name
    return Assignment(
        f"Order {quantity} more of the same {kind} that I bought last time on Amazon. Send them to "
        f"my {place} address and pay with my {card}.",
        public={"kind": kind, "quantity": quantity, "address": place, "card": card},
        private={"product": latest},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "amazon")
    models = every_page(apis.amazon.search_products, product_type=public["kind"])
    _, product_id = max(
        (order["created_at"], item["product_id"])
        for order in every_page(apis.amazon.show_orders, access_token=token)
        for item in order["order_items"]
        if item["product_id"] in [model["product_id"] for model in models]
    )
    address = only(apis.amazon.show_addresses(access_token=token), name=public["address"])
    card = only(apis.amazon.show_payment_cards(access_token=token), card_name=public["card"])
    apis.amazon.add_product_to_cart(
        product_id=product_id, quantity=public["quantity"], access_token=token
    )
    apis.amazon.place_order(
        payment_card_id=card["payment_card_id"],
        address_id=address["address_id"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the model bought last is ordered in that quantity, to the address, on the card"):
        expect.added(
            "orders",
            product=facts.product,
            quantity=facts.quantity,
            wrapped=0,
            address=facts.address,
            card=facts.card,
        )
