"""Amazon: move whatever is priced over a limit from the cart to the wish list."""

from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import log_in
from everyday_town import content

DIFFICULTY = 2


def set_up(stage: Stage) -> Assignment:
    limit = stage.pick([25, 30, 35, 40])
    kinds = [kind for kind in content("catalogue")["products"] if not kind.get("staple")]
    prices = {model["name"]: model["price"] for kind in kinds for model in kind["models"]}
    wish, *dear = stage.rng.sample(
        [name for name in prices if prices[name] > limit], stage.rng.randint(4, 5)
    )
    cheap = stage.rng.sample([name for name in prices if prices[name] < limit], 4)
    quantities = dict.fromkeys(dear + cheap, 1)
    quantities[dear[0]] = stage.rng.randint(2, 3)
    # Under the limit apiece, and over it together.
    quantities[cheap[0]] = int(limit // prices[cheap[0]]) + 1
    stage.days_ago(50)
    stage.do("amazon.add_product_to_wish_list", product_id=stage.product_id(wish))
    for name in stage.over_weeks(list(quantities), len(quantities)):
        product_id = stage.product_id(name)
        stage.do("amazon.add_product_to_cart", product_id=product_id, quantity=quantities[name])
    roommate = stage.someone("roommate")
    stage.days_ago(2)
    stage.text(roommate, stage.me, "Did you ever check out that giant Amazon cart?")
    stage.text(stage.me, roommate, "Not yet. The pricey things will have to wait for payday.")
    return Assignment(
        f"My Amazon cart has gotten out of hand. Move everything priced over ${limit} apiece to my "
        "wish list, in the same quantities, and leave the rest in the cart. Don't order anything.",
        public={"limit": limit},
        private={"moved": {name: quantities[name] for name in dear}},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "amazon")
    for item in apis.amazon.show_cart(access_token=token)["cart_items"]:
        if item["price"] > public["limit"]:
            apis.amazon.move_product_from_cart_to_wish_list(
                product_id=item["product_id"], quantity=item["quantity"], access_token=token
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("everything over the limit has left the cart"):
        for name in facts.moved:
            expect.removed("cart", product=name)
    with expect("it is on the wish list, in the same quantities"):
        for name, quantity in facts.moved.items():
            expect.added("wish_list", product=name, quantity=quantity)
