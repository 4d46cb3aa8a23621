from everyday_steps import every_page, log_in, only


def _order(apis, public, which=0, quantity=None, address=None):
    token = log_in(apis, "amazon")
    orders = every_page(apis.amazon.show_orders, sort_by="-created_at", access_token=token)
    order = [each for each in orders if public["kind"] in each["name"]][which]
    product = {"product_id": order["order_items"][0]["product_id"], "access_token": token}
    for _ in range(quantity or public["quantity"]):
        apis.amazon.add_product_to_cart(**product)
    place = only(apis.amazon.show_addresses(access_token=token), name=address or public["address"])
    card = only(apis.amazon.show_payment_cards(access_token=token), card_name=public["card"])
    apis.amazon.place_order(
        payment_card_id=card["payment_card_id"], address_id=place["address_id"], access_token=token
    )
    apis.supervisor.complete_task()


def right_one_at_a_time(apis, public):
    _order(apis, public)


def wrong_earlier_model(apis, public):
    _order(apis, public, which=1)


def wrong_only_one(apis, public):
    _order(apis, public, quantity=1)


def wrong_other_address(apis, public):
    _order(apis, public, address="Work" if public["address"] == "Home" else "Home")
