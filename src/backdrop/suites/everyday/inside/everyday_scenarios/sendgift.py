"""Amazon: order something from the wish list to a relative's address."""

from dataclasses import asdict
from typing import Any

from everyday_checks import added, disturbed, email_of, given_answer
from everyday_stage import Assignment, Stage
from everyday_steps import log_in, only
from everyday_town import content

DIFFICULTY = 2


def set_up(stage: Stage) -> Assignment:
    people = [stage.someone(relationship) for relationship in ("sibling", "parent", "friend")]
    stage.days_ago(50)
    for person in people:
        stage.do("amazon.add_address", name=person.name, **asdict(person.home))
    wishes = []
    for kind in stage.over_weeks(content("catalogue")["products"], 4):
        product = stage.engine.find("amazon.Product", name=stage.rng.choice(kind["models"])["name"])
        stage.do("amazon.add_product_to_wish_list", product_id=product.id)
        wishes.append(product)
    gift, receiver = stage.rng.choice(wishes), stage.rng.choice(people[:2])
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


def evaluate(
    test: Any,
    public_data: Any,
    private_data: Any,
    main_user: Any,
    models: Any,
    ground_truth_answer: Any,
) -> None:
    with test("assert answers match."):
        test.answer(given_answer(models), ground_truth_answer)
    with test(
        "assert model changes match amazon.Order, amazon.OrderItem, amazon.Product and the receipt."
    ):
        # The app saves the receipt in its own file system, and emails it from there.
        receipt = {"file_system.File", "gmail.Attachment", "gmail.Email"}
        threads = {"gmail.GlobalEmailThread", "gmail.UserEmailThread"}
        order = {"amazon.Order", "amazon.OrderItem", "amazon.Product"}
        changed = models.changed_model_names(
            ignore=["amazon.WishListEntry", "file_system.Directory"]
        )
        test.case(changed, "==", order | receipt | threads)
    with test("assert the one new order holds only the gift, in the right quantity, unwrapped."):
        items = [
            (
                models.end.amazon.Product.by_id(item.product_id).name,
                item.ordered_quantity,
                item.gift_wrap_quantity,
            )
            for item in added(models, "amazon.OrderItem")
        ]
        test.case(items, "==", [(private_data.product, public_data.quantity, 0)])
    with test("assert the order goes to the receiver's address and is paid with the right card."):
        (order_placed,) = added(models, "amazon.Order")
        test.case(email_of(models, "amazon", order_placed.user_id), "==", main_user.email)
        address = models.end.amazon.Address.by_id(order_placed.address_id)
        test.case(address.name, "==", public_data.receiver)
        card = models.end.amazon.PaymentCard.by_id(order_placed.payment_card_id)
        test.case(card.card_name, "==", public_data.card)
    with test("assert the wish list is unchanged, apart from the gift."):
        gift = models.start.amazon.Product.find_one(name=private_data.product)
        changes = models.changed_records("amazon.WishListEntry")
        test.case({wish.product_id for group in changes for wish in group} - {gift.id}, "==", set())
    with test("assert the user sent no email, and no email, file or order was edited or removed."):
        senders = [
            email_of(models, "gmail", email.sender_id) for email in added(models, "gmail.Email")
        ]
        test.case(main_user.email in senders, "==", False)
        test.case(
            disturbed(models, "gmail.UserEmailThread", ignore=("read", "updated_at")), "==", []
        )
        test.case(
            disturbed(models, "file_system.File", "amazon.Order", "amazon.OrderItem"), "==", []
        )
    with test("assert the user has no new file or folder."):
        entries = added(models, "file_system.File") + added(models, "file_system.Directory")
        owners = [email_of(models, "file_system", entry.user_id) for entry in entries]
        test.case(main_user.email in owners, "==", False)
