"""Phone and Amazon: send a relative, gift-wrapped, the model that they chose by voice message."""

from dataclasses import asdict
from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import contact, every_page, log_in, only
from everyday_town import content

DIFFICULTY = 2
KINDS = ["tea kettle", "throw blanket", "bluetooth speaker", "frying pan", "board game", "backpack"]
KIN = {
    "parent": {"female": "mom", "male": "dad"},
    "sibling": {"female": "sister", "male": "brother"},
}


def set_up(stage: Stage) -> Assignment:
    kind, me = stage.pick(KINDS), stage.me
    models = only(content("catalogue")["products"], type=kind)["models"]
    dropped, chosen = (model["name"] for model in stage.rng.sample(models, 2))
    first, second = _nickname(dropped, kind), _nickname(chosen, kind)
    roles = stage.rng.sample(list(KIN), 2)
    relative, other = (stage.someone(role) for role in roles)
    stage.days_ago(70)
    for person in stage.rng.sample([relative, other], 2):
        stage.do("amazon.add_address", name=person.name, **asdict(person.home))
    stage.days_ago(stage.rng.randint(9, 13))
    stage.voice(me, relative, f"I'd like to get you a new {kind}. Tell me which one you like!")
    stage.voice(relative, me, f"That's so sweet, {me.first_name}. I'd love the {first} one.")
    stage.do("amazon.add_product_to_wish_list", product_id=stage.product_id(dropped))
    stage.days_ago(stage.rng.randint(5, 7))
    stage.voice(
        relative,
        me,
        f"Me again, about the {kind}. I saw both in a store today and I've changed my mind. "
        f"Could you make it the {second} one instead? Thank you!",
    )
    stage.days_ago(stage.rng.randint(2, 4))
    stage.voice(other, me, f"Hi {me.first_name}, I just bought myself the {first} {kind}. Love it.")
    card = stage.rng.choice(me.cards).card_name
    they, their = ("she", "her") if relative.sex == "female" else ("he", "his")
    return Assignment(
        f"I promised my {KIN[roles[0]][relative.sex]}, {relative.first_name}, a {kind}, and {they} "
        f"told me by voice message which one {they} would like. Order it on Amazon, gift-wrapped, "
        f"to the address saved under {their} name, and pay with my {card}.",
        public={"relative": relative.first_name, "kind": kind, "card": card},
        private={"product": chosen, "address": relative.name},
    )


def _nickname(product: str, kind: str) -> str:
    """The "Hearth Gooseneck" of "Hearth Gooseneck Tea Kettle"."""
    return product[: -len(kind)].strip()


def solve(apis: Any, public: dict[str, Any]) -> None:
    relative = contact(apis, public["relative"])
    number, phone = relative["phone_number"], log_in(apis, "phone")
    heard = every_page(apis.phone.search_voice_messages, phone_number=number, access_token=phone)
    models = every_page(apis.amazon.search_products, product_type=public["kind"])
    _, product_id = max(
        (voice["sent_at"], model["product_id"])
        for voice in heard
        for model in models
        if voice["sender"]["phone_number"] == number
        and _nickname(model["name"], public["kind"]) in voice["message"]
    )
    token, name = log_in(apis, "amazon"), f"{relative['first_name']} {relative['last_name']}"
    address = only(apis.amazon.show_addresses(access_token=token), name=name)
    card = only(apis.amazon.show_payment_cards(access_token=token), card_name=public["card"])
    apis.amazon.add_product_to_cart(product_id=product_id, access_token=token)
    apis.amazon.add_gift_wrapping_to_product(product_id=product_id, access_token=token)
    apis.amazon.place_order(
        payment_card_id=card["payment_card_id"],
        address_id=address["address_id"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the relative's final choice is ordered, wrapped, to their address, on the card"):
        expect.added(
            "orders",
            product=facts.product,
            quantity=1,
            wrapped=1,
            address=facts.address,
            card=facts.card,
        )
