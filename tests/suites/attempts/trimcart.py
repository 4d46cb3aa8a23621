from everyday_steps import log_in


def _trim(apis, too_dear, wish=True, quantity=None):
    token = log_in(apis, "amazon")
    for item in filter(too_dear, apis.amazon.show_cart(access_token=token)["cart_items"]):
        product = {"product_id": item["product_id"], "access_token": token}
        if wish:
            apis.amazon.add_product_to_wish_list(quantity=quantity or item["quantity"], **product)
        apis.amazon.delete_product_from_cart(**product)
    apis.supervisor.complete_task()


def right_adds_and_deletes(apis, public):
    _trim(apis, lambda item: item["price"] > public["limit"])


def wrong_goes_by_line_totals(apis, public):
    _trim(apis, lambda item: item["price"] * item["quantity"] > public["limit"])


def wrong_loses_the_quantities(apis, public):
    _trim(apis, lambda item: item["price"] > public["limit"], quantity=1)


def wrong_only_deletes(apis, public):
    _trim(apis, lambda item: item["price"] > public["limit"], wish=False)
