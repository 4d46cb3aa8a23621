"""Phone and Venmo: pay a friend back the amount that they texted and later corrected."""

import re
from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import contact, every_page, log_in

DIFFICULTY = 1
OUTINGS = ["comedy show", "cooking class", "escape room", "harbor cruise", "wine tasting"]
CORRECTIONS = [
    (1, "Sorry, I left out the booking fee for the {outing}. Your part is really ${owed:.2f}."),
    (-1, "Good news, they gave us a group rate for the {outing}. You only owe ${owed:.2f}."),
    (1, "I misread the receipt for the {outing}, sorry! Make that ${owed:.2f}."),
]


def set_up(stage: Stage) -> Assignment:
    friend, other = stage.several("friend", 2)
    outing = stage.pick(OUTINGS)
    earlier = stage.rng.randint(12, 24)
    stage.days_ago(stage.rng.randint(20, 30))
    stage.text(friend, stage.me, f"Your half of the taxi was ${earlier}, whenever you get to it.")
    stage.pay(stage.me, friend, earlier, "Taxi")
    stage.text(stage.me, friend, "Sent!")

    quoted = stage.rng.randint(72, 130) / 2
    sign, correction = stage.rng.choice(CORRECTIONS)
    owed = quoted + sign * stage.rng.randint(12, 34) / 4
    stage.days_ago(stage.rng.randint(5, 7))
    stage.text(friend, stage.me, f"That was fun! Your part of the {outing} is ${quoted:.2f}.")
    stage.text(stage.me, friend, "Thanks for booking it. I'll Venmo you soon.")
    stage.days_ago(stage.rng.randint(3, 4))
    stage.text(friend, stage.me, correction.format(outing=outing, owed=owed))
    stage.days_ago(2)
    price = stage.rng.randint(80, 95)
    stage.text(other, stage.me, f"How was the {outing}? I once paid ${price} for one of those.")
    note = f"Thanks for the {outing}"
    return Assignment(
        f"{friend.first_name} texted me about what I owe for the {outing}. Please pay "
        f'{"her" if friend.sex == "female" else "him"} back on Venmo, with the note "{note}".',
        public={"friend": friend.first_name, "outing": outing, "note": note},
        private={"owed": owed},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    friend = contact(apis, public["friend"])
    texts = every_page(
        apis.phone.search_text_messages,
        phone_number=friend["phone_number"],
        access_token=log_in(apis, "phone"),
    )
    quotes = [
        float(amount)
        for text in sorted(texts, key=lambda text: text["sent_at"])
        if public["outing"] in text["message"]
        for amount in re.findall(r"\$(\d+\.\d\d)", text["message"])
    ]
    apis.venmo.create_transaction(
        receiver_email=friend["email"],
        amount=quotes[-1],
        description=public["note"],
        access_token=log_in(apis, "venmo"),
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the friend is paid the corrected amount, with the note"):
        expect.added("payments", receiver=facts.friend, amount=facts.owed, note=says(facts.note))
