from everyday_steps import every_page, log_in


def _pending(apis, public):
    token = log_in(apis, "venmo")
    found = every_page(apis.venmo.show_sent_payment_requests, status="pending", access_token=token)
    theirs = [each for each in found if each["receiver"]["name"].startswith(public["friend"])]
    return token, found, theirs


def _ask_again(apis, public, token, request):
    apis.venmo.create_payment_request(
        user_email=request["receiver"]["email"],
        amount=public["amount"],
        description=public["activity"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def _update(apis, public, token, requests):
    for each in requests:
        apis.venmo.update_payment_request(
            payment_request_id=each["payment_request_id"],
            amount=public["amount"],
            access_token=token,
        )
    apis.supervisor.complete_task()


def right_by_replacing_it(apis, public):
    token, _, theirs = _pending(apis, public)
    (old,) = [each for each in theirs if each["description"] == public["activity"]]
    apis.venmo.delete_payment_request(
        payment_request_id=old["payment_request_id"], access_token=token
    )
    _ask_again(apis, public, token, old)


def wrong_leaves_the_old_request(apis, public):
    token, _, theirs = _pending(apis, public)
    _ask_again(apis, public, token, theirs[0])


def wrong_changes_the_friends_newest_request(apis, public):
    token, _, theirs = _pending(apis, public)
    _update(apis, public, token, theirs[:1])


def wrong_changes_everybodys(apis, public):
    token, found, _ = _pending(apis, public)
    _update(apis, public, token, [r for r in found if r["description"] == public["activity"]])
