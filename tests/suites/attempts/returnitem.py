from everyday_steps import every_page, log_in, only


def _return(apis, public, batches=None, right_order=True, right_carrier=True):
    token = log_in(apis, "amazon")
    street = only(apis.supervisor.show_addresses(), name=public["address"])["street_address"]
    (order,) = (
        order
        for order in every_page(apis.amazon.show_orders, access_token=token)
        if public["kind"] in order["name"]
        and order["address_text"].startswith(street) == right_order
    )
    item = max(order["order_items"], key=lambda item: item["ordered_quantity"])
    carriers = apis.amazon.show_return_deliverers()
    carrier = next(c for c in carriers if (c["name"] == public["carrier"]) == right_carrier)
    for quantity in batches or [public["quantity"]]:
        apis.amazon.initiate_return(
            order_id=order["order_id"],
            product_id=item["product_id"],
            deliverer_id=carrier["deliverer_id"],
            quantity=quantity,
            access_token=token,
        )
    apis.supervisor.complete_task()


def right_in_two_returns(apis, public):
    _return(apis, public, batches=[1, public["quantity"] - 1])


def wrong_other_order(apis, public):
    _return(apis, public, right_order=False)


def wrong_other_carrier(apis, public):
    _return(apis, public, right_carrier=False)


def wrong_one_too_many(apis, public):
    _return(apis, public, batches=[public["quantity"], 1])
