from everyday_steps import contacts, every_page, log_in


def _known(apis):
    return every_page(apis.phone.search_contacts, access_token=log_in(apis, "phone"))


def _answer(apis, known, limit=20):
    token = log_in(apis, "venmo")
    card = apis.venmo.show_payment_cards(access_token=token)[-1]["payment_card_id"]
    roommates = [each["email"] for each in contacts(apis, "roommate")]
    requests = apis.venmo.show_received_payment_requests(
        status="pending", page_limit=limit, access_token=token
    )
    for each in reversed(requests):
        request = {"payment_request_id": each["payment_request_id"], "access_token": token}
        if each["sender"]["email"] in roommates:
            apis.venmo.approve_payment_request(payment_card_id=card, **request)
        elif each["sender"]["email"] not in [person["email"] for person in known]:
            apis.venmo.deny_payment_request(**request)
    apis.supervisor.complete_task()


def right_by_card(apis, public):
    _answer(apis, _known(apis))


def wrong_takes_venmo_friends_for_contacts(apis, public):
    _answer(apis, every_page(apis.venmo.search_friends, access_token=log_in(apis, "venmo")))


def wrong_denies_all_the_rest(apis, public):
    _answer(apis, [])


def wrong_stops_early(apis, public):
    _answer(apis, _known(apis), limit=4)
