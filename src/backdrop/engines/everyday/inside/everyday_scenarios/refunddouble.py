"""Venmo: find the friend who paid twice for an event, and refund the extra payment."""

from collections import Counter
from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in

DIFFICULTY = 2
EVENTS = ["paintball game", "rafting trip", "crab boil", "hockey game", "go-kart race"]
NOTES = ["{}", "For the {}", "My share of the {}", "Thanks for organizing the {}!", "That {}!"]
OTHER_THINGS = ["Your old desk lamp", "Bike helmet", "Board game you sold me", "Camping stove"]


def set_up(stage: Stage) -> Assignment:
    guests = stage.several("friend", 6)
    twice, halves, buyer = guests[:3]
    event = stage.pick(EVENTS)
    share = stage.rng.randint(24, 58) + 0.5

    def worded() -> str:
        return stage.rng.choice(NOTES).format(event).capitalize()

    first = [(guest, share, worded()) for guest in guests if guest != halves]
    first.append((halves, share / 2, f"First half for the {event}"))
    later = [
        (twice, share, worded()),
        (halves, share / 2, f"Second half for the {event}"),
        (buyer, share, stage.rng.choice(OTHER_THINGS)),
    ]
    for payments, days in ((first, range(7, 14)), (later, range(2, 7))):
        dates = sorted(stage.rng.sample(days, len(payments)), reverse=True)
        stage.rng.shuffle(payments)
        for day, (guest, amount, words) in zip(dates, payments, strict=True):
            stage.days_ago(day)
            stage.pay(guest, stage.me, amount, words)
    note = f"Refund for the {event}"
    return Assignment(
        f"My friends each owed me ${share:.2f} for the {event} and paid on Venmo, but I ended up "
        "with too much, because one of them paid the whole amount twice. Find out who, and send "
        f'the extra payment back on Venmo with the note "{note}".',
        public={"event": event, "share": share, "note": note},
        private={"twice": twice.first_name},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "venmo")
    counts = Counter(
        payment["sender"]["email"]
        for payment in every_page(
            apis.venmo.show_transactions, direction="received", access_token=token
        )
        if public["event"] in payment["description"].lower()
        and payment["amount"] == public["share"]
    )
    (email,) = [email for email, count in counts.items() if count == 2]
    apis.venmo.create_transaction(
        receiver_email=email, amount=public["share"], description=public["note"], access_token=token
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the friend who paid twice gets one share back, with the note"):
        expect.added("payments", receiver=facts.twice, amount=facts.share, note=says(facts.note))
