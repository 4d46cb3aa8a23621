from everyday_steps import contact, every_page, log_in, only


def _order(apis, public, product_id, wrap=True, address=None):
    token = log_in(apis, "amazon")
    apis.amazon.add_product_to_cart(
        product_id=product_id, clear_cart_first=True, access_token=token
    )
    if wrap:
        apis.amazon.add_gift_wrapping_to_product(product_id=product_id, access_token=token)
    places = apis.amazon.show_addresses(access_token=token)
    (place,) = (each for each in places if each["name"].startswith(address or public["relative"]))
    card = only(apis.amazon.show_payment_cards(access_token=token), card_name=public["card"])
    apis.amazon.place_order(
        payment_card_id=card["payment_card_id"], address_id=place["address_id"], access_token=token
    )
    apis.supervisor.complete_task()


def _choice(apis, public, phrase):
    heard = every_page(
        apis.phone.show_voice_message_window,
        phone_number=contact(apis, public["relative"])["phone_number"],
        access_token=log_in(apis, "phone"),
    )
    (said,) = (each["message"] for each in heard if phrase in each["message"])
    name = said.split(phrase)[1].split(" one")[0]
    found = apis.amazon.search_products(query=f"{name} {public['kind']}")
    return next(each["product_id"] for each in found if each["name"].startswith(name))


def right_by_searching_for_the_name(apis, public):
    _order(apis, public, _choice(apis, public, "make it the "))


def wrong_ignores_messages(apis, public):
    (wish,) = apis.amazon.show_wish_list(access_token=log_in(apis, "amazon"))
    _order(apis, public, wish["product_id"])


def wrong_first_choice(apis, public):
    _order(apis, public, _choice(apis, public, "I'd love the "))


def wrong_unwrapped(apis, public):
    _order(apis, public, _choice(apis, public, "make it the "), wrap=False)


def wrong_sent_home(apis, public):
    _order(apis, public, _choice(apis, public, "make it the "), address="Home")
