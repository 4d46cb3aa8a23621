"""Splitwise: record a trip's expense that one member of the group had no part in."""

from typing import Any

from everyday_expect import Expect, says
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
    description = stage.pick(["Kayak rental", "Bike rental", "Boat tour", "Seafood lunch"])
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
        private={
            "me": stage.me.first_name,
            "shares": {each.first_name: share for each in [stage.me, *friends] if each != absent},
        },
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


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the expense is in the group, paid by the user and shared by those who took part"):
        expect.added(
            "expenses",
            group=facts.group,
            description=says(facts.description),
            amount=facts.amount,
            payer=facts.me,
            shares=dict(facts.shares),
        )
