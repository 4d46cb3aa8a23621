from everyday_steps import contact, log_in, only


def _record(apis, public, left_out, in_group=True):
    token = log_in(apis, "splitwise")
    group = only(apis.splitwise.show_groups(access_token=token), name=public["group"])
    debtors = [each["email"] for each in group["members"] if each["email"] not in left_out]
    apis.splitwise.record_expense(
        description=public["description"].lower(),
        paid_amount=public["amount"],
        payer_email=apis.supervisor.show_profile()["email"],
        debtor_emails=debtors[::-1],
        debt_amounts=[round(public["amount"] / len(debtors), 2)] * len(debtors),
        access_token=token,
        **({"group_id": group["group_id"]} if in_group else {}),
    )
    apis.supervisor.complete_task()


def right_with_stated_shares(apis, public):
    _record(apis, public, [contact(apis, public["absent"])["email"]])


def wrong_charges_the_one_who_sat_out(apis, public):
    _record(apis, public, [])


def wrong_leaves_the_user_out(apis, public):
    me = apis.supervisor.show_profile()["email"]
    _record(apis, public, [me, contact(apis, public["absent"])["email"]])


def wrong_records_outside_the_group(apis, public):
    _record(apis, public, [contact(apis, public["absent"])["email"]], in_group=False)
