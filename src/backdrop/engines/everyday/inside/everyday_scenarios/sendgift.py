"""Amazon: order something from the wish list to a relative's address."""

from dataclasses import asdict
from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import log_in, only
from everyday_town import content

DIFFICULTY = 2


def set_up(stage: Stage) -> Assignment:
    people = [stage.someone(relationship) for relationship in ("sibling", "parent", "friend")]
    stage.days_ago(50)
    for person in people:
        stage.do("amazon.add_address", name=person.name, **asdict(person.home))
    wishes = {}
    gifts = [kind for kind in content("catalogue")["products"] if not kind.get("staple")]
    theme = stage.pick(gifts)
    others = stage.rng.sample([kind for kind in gifts if kind != theme], 3)
    for kind in stage.over_weeks([theme, *others], 4):
        product = stage.engine.find("amazon.Product", name=stage.rng.choice(kind["models"])["name"])
        stage.do("amazon.add_product_to_wish_list", product_id=product.id)
        wishes[kind["type"]] = product
    gift, receiver = wishes[theme["type"]], stage.rng.choice(people[:2])
    quantity, card = stage.rng.randint(1, 3), stage.rng.choice(stage.me.cards)
    return Assignment(
        f"Order the {gift.product_type} on my Amazon wish list for {receiver.name}, quantity "
        f"{quantity}, no gift wrap. Ship it to the address I saved under that name and pay with my "
        f"{card.card_name}.",
        public={
            "product_type": gift.product_type,
            "quantity": quantity,
            "receiver": receiver.name,
            "card": card.card_name,
        },
        private={"product": gift.name},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "amazon")
    wishes = apis.amazon.show_wish_list(access_token=token)
    products = [apis.amazon.show_product(product_id=wish["product_id"]) for wish in wishes]
    gift = only(products, product_type=public["product_type"])
    address = only(apis.amazon.show_addresses(access_token=token), name=public["receiver"])
    card = only(apis.amazon.show_payment_cards(access_token=token), card_name=public["card"])
    apis.amazon.add_product_to_cart(
        product_id=gift["product_id"], quantity=public["quantity"], access_token=token
    )
    apis.amazon.place_order(
        payment_card_id=card["payment_card_id"],
        address_id=address["address_id"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the gift is ordered, unwrapped, to the receiver's address and on the right card"):
        expect.added(
            "orders",
            product=facts.product,
            quantity=facts.quantity,
            wrapped=0,
            address=facts.receiver,
            card=facts.card,
        )
    expect.may_remove("wish_list", product=facts.product)
