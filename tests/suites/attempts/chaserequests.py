from everyday_steps import contact, every_page, log_in


def _sent(apis, before="2023-05-04", **filters):
    token = log_in(apis, "venmo")
    found = every_page(apis.venmo.show_sent_payment_requests, access_token=token, **filters)
    return [each for each in found if each["created_at"] < before]


def _text(apis, requests, wording="Hey, you still owe me {amount} dollars from {created_at}."):
    token = log_in(apis, "phone")
    for each in requests:
        apis.phone.send_text_message(
            phone_number=contact(apis, each["receiver"]["name"].split()[0])["phone_number"],
            message=wording.format(**each),
            access_token=token,
        )
    apis.supervisor.complete_task()


def right_in_other_words(apis, public):
    _text(apis, [each for each in _sent(apis) if not (each["approved_at"] or each["denied_at"])])


def wrong_texts_the_recent_ones_too(apis, public):
    _text(apis, _sent(apis, before="2024", status="pending"))


def wrong_texts_the_one_who_declined(apis, public):
    _text(apis, [each for each in _sent(apis) if not each["approved_at"]])


def wrong_leaves_out_the_amount(apis, public):
    _text(apis, _sent(apis, status="pending"), "Please pay me back for {description}.")


def wrong_reminds_on_venmo_too(apis, public):
    requests = _sent(apis, status="pending")
    apis.venmo.remind_payment_request(
        payment_request_id=requests[0]["payment_request_id"], access_token=log_in(apis, "venmo")
    )
    _text(apis, requests)
