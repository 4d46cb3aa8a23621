from everyday_steps import contact, every_page, log_in


def _order(apis, public):
    orders = every_page(apis.amazon.show_orders, access_token=log_in(apis, "amazon"))
    return next(each for each in orders if public["date"] in each["created_at"])


def _owed(apis, public, name, corrected=True, old_too=False):
    texts = every_page(
        apis.phone.show_text_message_window,
        phone_number=contact(apis, name)["phone_number"],
        access_token=log_in(apis, "phone"),
    )
    said = [each["message"] for each in texts if each["sender"]["name"].startswith(name)]
    asked = " ".join(t for t in said if "Amazon" in t and (old_too or "today's" not in t))
    regrets = " ".join(t for t in said if corrected and "after all" in t)
    owed = 0
    for item in _order(apis, public)["order_items"]:
        kind = apis.amazon.show_product(product_id=item["product_id"])["product_type"]
        if kind in asked and kind not in regrets:
            owed += item["price"] * (2 if f"two {kind}" in asked else 1)
    return owed


def _request(apis, public, amount):
    for name in reversed(public["roommates"]):
        apis.venmo.create_payment_request(
            user_email=contact(apis, name)["email"],
            amount=round(amount(name), 2),
            description=public["note"],
            private=True,
            access_token=log_in(apis, "venmo"),
        )
    apis.supervisor.complete_task()


def right_from_the_conversations(apis, public):
    _request(apis, public, lambda name: _owed(apis, public, name))


def wrong_ignores_messages(apis, public):
    _request(apis, public, lambda name: _order(apis, public)["paid_amount"] / 2)


def wrong_misses_the_change_of_mind(apis, public):
    _request(apis, public, lambda name: _owed(apis, public, name, corrected=False))


def wrong_counts_an_old_wish(apis, public):
    _request(apis, public, lambda name: _owed(apis, public, name, old_too=True))


def wrong_adds_tax(apis, public):
    _request(apis, public, lambda name: _owed(apis, public, name) * 1.1)
