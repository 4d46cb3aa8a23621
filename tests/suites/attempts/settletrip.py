from everyday_steps import contact, log_in, only


def _settle(apis, public, across_groups=False, in_group=True, pay=True, tell_creator=True):
    token, venmo = log_in(apis, "splitwise"), log_in(apis, "venmo")
    me = apis.supervisor.show_profile()["email"]
    group = only(apis.splitwise.show_groups(access_token=token), name=public["group"])
    card = apis.venmo.show_payment_cards(access_token=venmo)[0]["payment_card_id"]
    others, total = [each for each in group["members"] if each["email"] != me], 0
    for member in others:
        them = {"email": member["email"], "access_token": token}
        balance = apis.splitwise.show_person_balance(**them)
        here = only(balance["breakdown"], group_id=group["group_id"])
        if here["direction"] != "you_owe_them":
            continue
        amount = balance["total"] if across_groups else here["amount"]
        total += amount
        payment = {"receiver_email": member["email"], "amount": amount}
        if pay:
            apis.venmo.create_transaction(
                description=public["note"], payment_card_id=card, access_token=venmo, **payment
            )
        if in_group:
            apis.splitwise.settle_up(group_id=group["group_id"], **them)
        else:
            apis.splitwise.record_payment(payer_email=me, access_token=token, **payment)
    told = next(each for each in others if (each == group["creator"]) == tell_creator)
    apis.phone.send_text_message(
        phone_number=contact(apis, told["name"].split()[0])["phone_number"],
        message=f"All square, I sent {total} dollars to the 3 people I owed.",
        access_token=log_in(apis, "phone"),
    )
    apis.supervisor.complete_task()


def right_by_card_and_settling_up(apis, public):
    _settle(apis, public)


def wrong_includes_last_years_trip(apis, public):
    _settle(apis, public, across_groups=True)


def wrong_records_outside_the_group(apis, public):
    _settle(apis, public, in_group=False)


def wrong_moves_no_money(apis, public):
    _settle(apis, public, pay=False)


def wrong_texts_another_member(apis, public):
    _settle(apis, public, tell_creator=False)
