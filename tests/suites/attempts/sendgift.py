from everyday_steps import log_in, only


def _send(apis, public, right_gift=True, wrap=False, address=None):
    token = log_in(apis, "amazon")
    wish = next(
        each
        for each in apis.amazon.show_wish_list(access_token=token)
        if (public["product_type"] in each["product_name"].lower()) == right_gift
    )
    product = {"product_id": wish["product_id"], "access_token": token}
    apis.amazon.move_product_from_wish_list_to_cart(**product)
    apis.amazon.update_product_quantity_in_cart(quantity=public["quantity"], **product)
    if wrap:
        apis.amazon.add_gift_wrapping_to_product(**product)
    place = only(apis.amazon.show_addresses(access_token=token), name=address or public["receiver"])
    card = only(apis.amazon.show_payment_cards(access_token=token), card_name=public["card"])
    apis.amazon.place_order(
        payment_card_id=card["payment_card_id"], address_id=place["address_id"], access_token=token
    )
    apis.supervisor.complete_task()


def right_moves_it_off_the_wish_list(apis, public):
    _send(apis, public)


def wrong_another_wish(apis, public):
    _send(apis, public, right_gift=False)


def wrong_wrapped(apis, public):
    _send(apis, public, wrap=True)


def wrong_sent_home(apis, public):
    _send(apis, public, address="Home")
