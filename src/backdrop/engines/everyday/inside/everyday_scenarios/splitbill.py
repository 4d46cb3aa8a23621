"""Venmo: ask friends for their shares of a dinner, skipping the one who has paid."""

from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage, listed, names
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2


def set_up(stage: Stage) -> Assignment:
    guests = stage.several("friend", 3)
    prompt = stage.rng.choice(guests)
    place = stage.pick(["Casa Limon", "Blue Heron", "Noodle Works", "Trattoria Nonna"])
    share = stage.rng.randint(44, 110) / 2
    stage.days_ago(stage.rng.randint(2, 4))
    stage.pay(prompt, stage.me, share, f"My share at {place}")
    note = f"Dinner at {place}"
    return Assignment(
        f"I paid ${share * 4:.2f} for dinner at {place} with my friends {listed(names(guests))}, "
        "and the four of us are splitting it evenly. Request each one's share on Venmo "
        f'with the note "{note}", but skip anyone who has already sent it to me there.',
        public={"guests": names(guests), "total": share * 4, "place": place, "note": note},
        private={"share": share, "debtors": names([each for each in guests if each != prompt])},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "venmo")
    friends = every_page(apis.venmo.search_friends, access_token=token)
    share = round(public["total"] / (len(public["guests"]) + 1), 2)
    paid = [
        payment["sender"]["email"]
        for payment in every_page(
            apis.venmo.show_transactions, direction="received", access_token=token
        )
        if public["place"] in payment["description"] and payment["amount"] == share
    ]
    for name in public["guests"]:
        email = only(friends, first_name=name)["email"]
        if email not in paid:
            apis.venmo.create_payment_request(
                user_email=email, amount=share, description=public["note"], access_token=token
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each guest who has not paid is asked for one share, with the note"):
        for name in facts.debtors:
            expect.added("requests", receiver=name, amount=facts.share, note=says(facts.note))
