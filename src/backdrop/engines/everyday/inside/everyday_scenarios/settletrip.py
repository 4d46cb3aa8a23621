"""Splitwise, Venmo and phone: pay off a trip's debts, record them, and tell the organizer."""

from typing import Any

from everyday_expect import Expect, mentions, says
from everyday_stage import Assignment, Stage
from everyday_steps import contact, every_page, log_in, only
from everyday_town import Person

DIFFICULTY = 3
TRIPS = ["Cedar Falls", "Otter Bay", "Granite Pass", "Willow Springs", "Heron Island"]
COSTS = ["Cabin", "Van rental", "Big grocery run", "Guided hike", "Saturday dinner", "Canoes"]


def set_up(stage: Stage) -> Assignment:
    friends = stage.several("friend", 4)
    creditors, debtor = friends[:3], friends[3]
    organizer = stage.rng.choice(friends)
    emails = [person.email for person in (stage.me, *friends)]
    place = stage.pick(TRIPS)
    name = f"{place} 2023"

    def start(title: str, creator: Person) -> int:
        made = stage.call(creator, "splitwise.create_group", name=title, member_emails=emails)
        return int(made["group_id"])

    def spend(group: int, payer: Person, cost: str, low: int, high: int) -> float:
        # Quarters add up exactly, so that the app's balances have no stray digits.
        share = stage.rng.randint(low * 4, high * 4) / 4
        terms = {"paid_amount": share * len(emails), "debtor_emails": emails, "group_id": group}
        stage.pause()
        stage.call(
            payer, "splitwise.record_expense", description=cost, payer_email=payer.email, **terms
        )
        return share

    stage.days_ago(stage.rng.randint(200, 230))
    last_year = start(f"{place} 2022", stage.rng.choice([f for f in friends if f != organizer]))
    spend(last_year, creditors[0], "Firewood", 4, 9)
    stage.days_ago(stage.rng.randint(10, 13))
    group = start(name, organizer)
    mine = spend(group, stage.me, "Fuel", 9, 14)
    spend(group, debtor, "Snacks", 3, 6)
    owed = {each.first_name: -mine for each in creditors}
    for payer, cost in zip(creditors * 2, stage.rng.sample(COSTS, 6), strict=True):
        owed[payer.first_name] += spend(group, payer, cost, 22, 55)
    stage.days_ago(stage.rng.randint(4, 7))
    early, part = stage.rng.choice(creditors), stage.rng.choice([10, 15, 20])
    stage.pay(stage.me, early, part, f"Part of {place}")
    payment = {"payer_email": stage.me.email, "receiver_email": early.email, "amount": part}
    stage.do("splitwise.record_payment", group_id=group, description="Part payment", **payment)
    owed[early.first_name] -= part
    note = f"Settling up for {place}"
    return Assignment(
        f'Settle my debts in the "{name}" group on Splitwise. Pay each person on Venmo what that '
        f'group\'s balances say I still owe them, with the note "{note}", and record each payment '
        "in the group. Then send one text to the person who created the group, with the exact "
        "total of the payments you just made.",
        public={"group": name, "note": note},
        private={"me": stage.me.first_name, "owed": owed, "organizer": organizer.first_name},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    me = apis.supervisor.show_profile()["email"]
    token, venmo = log_in(apis, "splitwise"), log_in(apis, "venmo")
    group = only(every_page(apis.splitwise.show_groups, access_token=token), name=public["group"])
    within = {"group_id": group["group_id"], "access_token": token}
    debts = apis.splitwise.show_group_balance(email=me, **within)[0]["source_owes_to_targets"]
    for debt in debts["breakdown"]:
        payment = {"receiver_email": debt["email"], "amount": debt["amount"]}
        apis.venmo.create_transaction(description=public["note"], access_token=venmo, **payment)
        apis.splitwise.record_payment(payer_email=me, **payment, **within)
    apis.phone.send_text_message(
        phone_number=contact(apis, group["creator"]["name"].split()[0])["phone_number"],
        message=f"I've settled up for {public['group']}: ${debts['total']:.2f} in all.",
        access_token=log_in(apis, "phone"),
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each person who is owed money is paid it on Venmo, with the note"):
        for name, amount in facts.owed.items():
            expect.added("payments", receiver=name, amount=amount, note=says(facts.note))
    with expect("each payment is recorded in the trip's group"):
        for name, amount in facts.owed.items():
            expect.added(
                "settlements", group=facts.group, payer=facts.me, receiver=name, amount=amount
            )
    with expect("the group's creator got a text with the total"):
        total = sum(facts.owed.values())
        expect.added("sent_texts", receiver=facts.organizer, message=mentions(total))
