from everyday_steps import every_page, log_in


def _repeaters(apis, counts):
    token = log_in(apis, "venmo")
    found = every_page(apis.venmo.show_transactions, direction="received", access_token=token)
    senders = [each["sender"]["email"] for each in found if counts(each)]
    return sorted({email for email in senders if senders.count(email) > 1})


def _refund(apis, public, emails, amount, **terms):
    token = log_in(apis, "venmo")
    for email in emails:
        apis.venmo.create_transaction(
            receiver_email=email,
            amount=amount,
            description=public["note"],
            access_token=token,
            **terms,
        )
    apis.supervisor.complete_task()


def _overpaid(apis, public):
    token, totals = log_in(apis, "venmo"), {}
    for each in every_page(apis.venmo.show_transactions, access_token=token):
        if public["event"] in each["description"].lower():
            email = each["sender"]["email"]
            totals[email] = totals.get(email, 0) + each["amount"]
    return [email for email, total in totals.items() if total > public["share"]]


def right_by_totals_and_in_private(apis, public):
    _refund(apis, public, _overpaid(apis, public), public["share"], private=True)


def wrong_refunds_both_payments(apis, public):
    _refund(apis, public, _overpaid(apis, public), public["share"] * 2)


def wrong_counts_halves_as_payments(apis, public):
    emails = _repeaters(apis, lambda each: public["event"] in each["description"].lower())
    _refund(apis, public, emails, public["share"])


def wrong_goes_by_amount_alone(apis, public):
    emails = _repeaters(apis, lambda each: each["amount"] == public["share"])
    _refund(apis, public, emails, public["share"])
