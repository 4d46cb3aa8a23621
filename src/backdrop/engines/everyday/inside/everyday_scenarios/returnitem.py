"""Amazon: return some of one item, from the right one of two similar orders."""

from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import content

DIFFICULTY = 1
DEFECTS = [
    ("desk lamp", "flicker"),
    ("water bottle", "leak"),
    ("bluetooth speaker", "crackle"),
    ("backpack", "have torn straps"),
    ("throw blanket", "have holes in them"),
]


def set_up(stage: Stage) -> Assignment:
    kind, defect = stage.pick(DEFECTS)
    models = {each["type"]: each["models"] for each in content("catalogue")["products"]}
    product = stage.rng.choice(models[kind])["name"]
    extras = stage.rng.sample(["tea kettle", "jigsaw puzzle", "frying pan", "board game"], 2)
    places, orders = stage.rng.sample(["Home", "Work"], 2), {}
    # Old enough for the slowest delivery to have come.
    for place, extra, days in zip(places, extras, ((17, 24), (10, 15)), strict=True):
        stage.days_ago(stage.rng.randint(*days))
        things = {stage.rng.choice(models[extra])["name"]: 1, product: stage.rng.randint(4, 6)}
        orders[place] = stage.order(things, place)
    place, quantity = stage.rng.choice(places), stage.rng.randint(2, 3)
    witness = stage.someone("roommate" if place == "Home" else "coworker")
    stage.days_ago(stage.rng.randint(2, 3))
    stage.text(witness, stage.me, f"Bad news, {quantity} of the new {kind}s {defect}.")
    stage.text(stage.me, witness, "Oh no. I'll send those back.")
    carrier = stage.rng.choice(["UPS", "USPS", "FedEx"])
    return Assignment(
        f"Of the {kind}s that Amazon delivered to my {place} address, {quantity} {defect}. "
        f"Start a return for those {quantity}, going back by {carrier}.",
        public={"kind": kind, "address": place, "quantity": quantity, "carrier": carrier},
        private={"product": product, "order_id": orders[place]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "amazon")
    address = only(apis.amazon.show_addresses(access_token=token), name=public["address"])
    models = every_page(apis.amazon.search_products, product_type=public["kind"])
    bought = [
        order | item
        for order in every_page(apis.amazon.show_orders, access_token=token)
        for item in order["order_items"]
        if item["product_id"] in [model["product_id"] for model in models]
    ]
    broken = only(bought, address_id=address["address_id"])
    carrier = only(apis.amazon.show_return_deliverers(), name=public["carrier"])
    apis.amazon.initiate_return(
        order_id=broken["order_id"],
        product_id=broken["product_id"],
        deliverer_id=carrier["deliverer_id"],
        quantity=public["quantity"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("just the broken ones are returned, from the right order and by the carrier"):
        wanted = {"product": facts.product, "order_id": facts.order_id, "carrier": facts.carrier}
        # They may go back together or one at a time.
        count = 0
        while row := expect.may_add("returns", **wanted):
            count += row["quantity"]
        expect.that(count == facts.quantity, f"{count} are returned with {wanted}")
