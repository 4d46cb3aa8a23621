from everyday_steps import contact, log_in


def _request(apis, public, people, among=4):
    token = log_in(apis, "venmo")
    for name in people:
        apis.venmo.create_payment_request(
            user_email=contact(apis, name)["email"],
            amount=round(public["total"] / among, 2),
            description=public["note"].lower() + "!",
            access_token=token,
        )
    apis.supervisor.complete_task()


def _unpaid(apis, public):
    found = apis.venmo.show_transactions(query=public["place"], access_token=log_in(apis, "venmo"))
    paid = {each["sender"]["name"] for each in found if public["place"] in each["description"]}
    return [guest for guest in public["guests"] if not any(guest in name for name in paid)]


def right_by_searching(apis, public):
    _request(apis, public, reversed(_unpaid(apis, public)))


def wrong_asks_the_one_who_paid(apis, public):
    _request(apis, public, public["guests"])


def wrong_leaves_the_user_out_of_the_split(apis, public):
    _request(apis, public, _unpaid(apis, public), among=3)
