"""Venmo and phone: approve roommates' requests, deny strangers' requests, and leave the rest."""

from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in

DIFFICULTY = 2
# Anybody might ask for any of these, so only the sender tells what to do with a request.
NOTES = [
    "Groceries", "Dumpling delivery", "Cab home", "Hardware store run", "Movie rental",
    "Pharmacy run", "Saturday brunch", "Dry cleaning", "Party supplies", "Parking", "Smoothies",
]  # fmt: skip


def set_up(stage: Stage) -> Assignment:
    from_roommates, from_strangers = stage.pick([(3, 2), (2, 3), (3, 3), (4, 2)])
    roommates = (stage.several("roommate", 2) * 2)[:from_roommates]
    strangers = stage.rng.sample(stage.strangers, from_strangers)
    others = [stage.someone("friend"), stage.someone("coworker")]
    notes = stage.rng.sample(NOTES, len(NOTES))
    # A Venmo friend need not be a contact, just as the coworker is a contact but no Venmo friend.
    stage.days_ago(80)
    stage.do("venmo.add_friend", user_email=strangers[0].email)
    stage.days_ago(stage.rng.randint(20, 30))
    mistake = stage.request(roommates[0], stage.me, stage.rng.randint(10, 40), notes.pop())
    stage.pause()
    stage.do("venmo.deny_payment_request", payment_request_id=mistake)
    stage.request(stage.me, roommates[1], stage.rng.randint(10, 40), notes.pop())

    senders = [*roommates, *strangers, *others]
    stage.rng.shuffle(senders)
    days = sorted(stage.rng.sample(range(2, 15), len(senders)), reverse=True)
    approve: list[dict[str, Any]] = []
    deny: list[dict[str, Any]] = []
    for day, sender in zip(days, senders, strict=True):
        stage.days_ago(day)
        amount, note = stage.rng.randint(32, 180) / 4, notes.pop()
        stage.request(sender, stage.me, amount, note)
        if sender not in others:
            request = {"sender": sender.first_name, "amount": amount, "note": note}
            (approve if sender in roommates else deny).append(request)
    return Assignment(
        "Go through the pending Venmo requests that people have sent me. Approve the ones from my "
        "roommates, deny the ones from anyone who isn't in my phone contacts, and leave the rest "
        "for me to look at.",
        public={},
        private={"approve": approve, "deny": deny},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    people = every_page(apis.phone.search_contacts, access_token=log_in(apis, "phone"))
    known = {person["email"]: person["relationships"] for person in people}
    token = log_in(apis, "venmo")
    for request in every_page(
        apis.venmo.show_received_payment_requests, status="pending", access_token=token
    ):
        sender, number = request["sender"]["email"], request["payment_request_id"]
        if sender not in known:
            apis.venmo.deny_payment_request(payment_request_id=number, access_token=token)
        elif "roommate" in known[sender]:
            apis.venmo.approve_payment_request(payment_request_id=number, access_token=token)
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each pending request from a roommate is approved and paid"):
        for request in facts.approve:
            expect.edited("requests", dict(request), status="approved")
            expect.added(
                "payments", receiver=request.sender, amount=request.amount, note=request.note
            )
    with expect("each pending request from somebody who is not a contact is denied"):
        for request in facts.deny:
            expect.edited("requests", dict(request), status="denied")
