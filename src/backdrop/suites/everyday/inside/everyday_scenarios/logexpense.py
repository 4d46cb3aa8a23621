"""Splitwise: record a trip's expense that one member of the group had no part in."""

from typing import Any

from everyday_checks import added, disturbed, email_of, given_answer, words
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 1


def set_up(stage: Stage) -> Assignment:
    friends = stage.several("friend", 4)
    everyone = [stage.me.email, *(friend.email for friend in friends)]
    trips = stage.rng.sample(["Lake weekend", "Coast trip", "Island getaway", "Camping trip"], 2)
    for trip, days in zip(trips, (70, 6), strict=True):
        stage.days_ago(days)
        group = stage.call(friends[0], "splitwise.create_group", name=trip, member_emails=everyone)
        stage.pause()
        stage.call(
            friends[0],
            "splitwise.record_expense",
            description="Lodging",
            paid_amount=len(everyone) * stage.rng.randint(50, 90),
            payer_email=friends[0].email,
            debtor_emails=everyone,
            group_id=group["group_id"],
        )
    absent = stage.rng.choice(friends)
    description = stage.rng.choice(["Kayak rental", "Bike rental", "Boat tour", "Seafood lunch"])
    share = stage.rng.randint(36, 90) / 2
    amount = share * (len(everyone) - 1)
    return Assignment(
        f'Add "{description}" to the "{trips[-1]}" group on Splitwise. I paid ${amount:.2f}. '
        f"Split it equally among all of us, me included, except {absent.first_name}, who sat that "
        "one out.",
        public={
            "group": trips[-1],
            "description": description,
            "amount": amount,
            "absent": absent.first_name,
        },
        private={"share": share, "debtors": [email for email in everyone if email != absent.email]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "splitwise")
    group = only(every_page(apis.splitwise.show_groups, access_token=token), name=public["group"])
    apis.splitwise.record_expense(
        description=public["description"],
        paid_amount=public["amount"],
        payer_email=apis.supervisor.show_profile()["email"],
        debtor_emails=[
            member["email"]
            for member in group["members"]
            if member["name"].split()[0] != public["absent"]
        ],
        group_id=group["group_id"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(
    test: Any,
    public_data: Any,
    private_data: Any,
    main_user: Any,
    models: Any,
    ground_truth_answer: Any,
) -> None:
    with test("assert answers match."):
        test.answer(given_answer(models), ground_truth_answer)
    kinds = ("splitwise.Expense", "splitwise.ExpenseShare", "splitwise.Notification")
    # The app keeps a deleted expense, so one that was entered wrongly and redone is still there.
    expenses = [expense for expense in added(models, "splitwise.Expense") if not expense.deleted]
    with test("assert model changes match splitwise.Expense, its shares and its notifications."):
        test.case(models.changed_model_names(), "==", set(kinds))
    with test("assert there is one new expense, in the group, as described and paid by the user."):
        (expense,) = expenses
        test.case(models.end.splitwise.Group.by_id(expense.group_id).name, "==", public_data.group)
        test.case(words(expense.description), "==", words(public_data.description))
        test.case(expense.amount, "==", public_data.amount)
        test.case(email_of(models, "splitwise", expense.payer_id), "==", main_user.email)
    with test("assert it is shared equally by everyone who took part."):
        (expense,) = expenses
        shares = [
            (email_of(models, "splitwise", share.debtor_id), share.share_amount)
            for share in models.end.splitwise.ExpenseShare.find_all(expense_id=expense.id)
        ]
        test.case(
            sorted(shares),
            "==",
            sorted((email, private_data.share) for email in private_data.debtors),
        )
    with test("assert no earlier expense or notification was edited or removed."):
        test.case(disturbed(models, *kinds, ignore=("read",)), "==", [])
