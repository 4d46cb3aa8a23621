from everyday_steps import contacts, every_page, log_in, only


def _shop(apis, public, search, progress="[X]", figure="total_cost", right_roommate=True):
    notes, token = log_in(apis, "simple_note"), log_in(apis, "amazon")
    found = every_page(apis.simple_note.search_notes, access_token=notes)
    note = {"note_id": only(found, title=public["title"])["note_id"], "access_token": notes}
    text = apis.simple_note.show_note(**note)["content"]
    for line in text.splitlines():
        if line.startswith("[ ]"):
            kind, quantity = line[4:].split(", qty ")
            models = apis.amazon.search_products(product_type=kind, **search)
            rated = [each for each in models if each["rating"] >= public["bar"]]
            product_id = min(rated or models, key=lambda each: each["price"])["product_id"]
            apis.amazon.add_product_to_cart(
                product_id=product_id, quantity=int(quantity), access_token=token
            )
    total = apis.amazon.show_cart(access_token=token)[figure]
    home = only(apis.amazon.show_addresses(access_token=token), name="Home")
    card = only(apis.amazon.show_payment_cards(access_token=token), card_name=public["card"])
    apis.amazon.place_order(
        payment_card_id=card["payment_card_id"], address_id=home["address_id"], access_token=token
    )
    (roommate,) = (
        each
        for each in contacts(apis, "roommate")
        if (each["first_name"] == public["roommate"]) == right_roommate
    )
    apis.phone.send_text_message(
        phone_number=roommate["phone_number"],
        message=f"3 things ordered, {total} dollars in all",
        access_token=log_in(apis, "phone"),
    )
    apis.simple_note.update_note(content=text.replace("[ ]", progress) + "\n", **note)
    apis.supervisor.complete_task()


def _filters(public):
    return {"min_product_rating": public["bar"], "sort_by": "+price"}


def right_with_filters(apis, public):
    _shop(apis, public, _filters(public))


def wrong_first_page_only(apis, public):
    _shop(apis, public, {})


def wrong_cheapest_whatever_the_rating(apis, public):
    _shop(apis, public, {"sort_by": "+price", "page_limit": 1})


def wrong_leaves_them_unticked(apis, public):
    _shop(apis, public, _filters(public), progress="[ ]")


def wrong_total_before_tax(apis, public):
    _shop(apis, public, _filters(public), figure="base_cost")


def wrong_other_roommate(apis, public):
    _shop(apis, public, _filters(public), right_roommate=False)
