from everyday_steps import every_page, log_in, only


def _post(apis, titles, bought=True, rewrite=False):
    notes, token = log_in(apis, "simple_note"), log_in(apis, "amazon")
    found = every_page(apis.simple_note.search_notes, access_token=notes)
    orders = every_page(apis.amazon.show_orders, access_token=token)
    email = apis.supervisor.show_profile()["email"]
    for name in titles:
        note_id = only(found, title=name)["note_id"]
        note = apis.simple_note.show_note(note_id=note_id, access_token=notes)["content"]
        for block in reversed(note.split("\n\n")):
            head, *fields = block.splitlines()
            kind = head.removeprefix("The ")
            stars, title, text = (field.split(": ", 1)[1] for field in fields)
            review = {"rating": int(stars), "title": title, "text": text, "access_token": token}
            product_id = only(orders, name=f"1 {kind}")["order_items"][0]["product_id"]
            reviews = apis.amazon.show_product_reviews(product_id=product_id)
            if mine := [each for each in reviews if each["user"]["email"] == email]:
                if rewrite:
                    apis.amazon.update_product_review(review_id=mine[0]["review_id"], **review)
                continue
            if not bought:
                models = apis.amazon.search_products(product_type=kind)
                (product_id,) = {model["product_id"] for model in models} - {product_id}
            apis.amazon.write_product_review(product_id=product_id, **review)
    apis.supervisor.complete_task()


def right_from_the_orders(apis, public):
    _post(apis, [public["title"]])


def wrong_other_models(apis, public):
    _post(apis, [public["title"]], bought=False)


def wrong_rewrites_the_posted_one(apis, public):
    _post(apis, [public["title"]], rewrite=True)


def wrong_posts_the_old_note_too(apis, public):
    _post(apis, [public["title"], f"{public['title']} (old)"])
