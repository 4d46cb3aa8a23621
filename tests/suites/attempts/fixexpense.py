from everyday_steps import every_page, log_in, only


def _total(apis, public, kind="RECEIPT"):
    token = log_in(apis, "file_system")
    for path in apis.file_system.show_directory(
        directory_path=public["folder"], access_token=token
    ):
        text = apis.file_system.show_file(file_path=path, access_token=token)["content"]
        if kind in text and public["item"] in text:
            return float(text.split("Total: $")[1].split()[0])
    raise LookupError(kind)


def _expense(apis, public):
    token = log_in(apis, "splitwise")
    group = only(apis.splitwise.show_groups(access_token=token), name=public["group"])["group_id"]
    found = every_page(apis.splitwise.show_group_expenses, group_id=group, access_token=token)
    expense = only(found, description=public["item"])
    return token, expense, [share["debtor"]["email"] for share in expense["shares"]]


def _enter_again(apis, public, delete):
    token, expense, debtors = _expense(apis, public)
    total = _total(apis, public)
    if delete:
        apis.splitwise.delete_expense(expense_id=expense["expense_id"], access_token=token)
    apis.splitwise.record_expense(
        description=public["item"],
        paid_amount=total,
        payer_email=expense["payer"]["email"],
        debtor_emails=debtors,
        debt_amounts=[round(total / 3, 2)] * 3,
        group_id=expense["group_id"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def right_by_replacing_it(apis, public):
    _enter_again(apis, public, delete=True)


def wrong_keeps_the_old_expense(apis, public):
    _enter_again(apis, public, delete=False)


def wrong_leaves_the_old_shares(apis, public):
    token, expense, _ = _expense(apis, public)
    apis.splitwise.update_expense(
        expense_id=expense["expense_id"], paid_amount=_total(apis, public), access_token=token
    )
    apis.supervisor.complete_task()


def wrong_uses_the_quote(apis, public):
    token, expense, debtors = _expense(apis, public)
    apis.splitwise.update_expense(
        expense_id=expense["expense_id"],
        paid_amount=_total(apis, public, "QUOTE"),
        debtor_emails=debtors,
        access_token=token,
    )
    apis.supervisor.complete_task()
