"""Amazon, phone and Venmo: ask roommates to pay for the things they had added to an order."""

import datetime
import re
from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage, days_ahead, listed, names, spoken
from everyday_steps import contacts, every_page, log_in, only
from everyday_town import content

DIFFICULTY = 3
CHAT = [
    "Is the radiator in your room clanking too?",
    "Every night at about two.",
    "Good, I thought I was imagining it.",
    "It stops if you give it a kick.",
    "That worked! My toe disagrees.",
]


def set_up(stage: Stage) -> Assignment:
    rng, me = stage.rng, stage.me
    kinds = [kind for kind in content("catalogue")["products"] if not kind.get("staple")]
    model = {kind["type"]: rng.choice(kind["models"]) for kind in kinds}
    pair = stage.pick(["water bottle", "desk lamp", "throw blanket", "jigsaw puzzle"])
    single, kept, dropped, mine = rng.sample([kind for kind in model if kind != pair], 4)
    one, other = stage.several("roommate", 2)
    stage.days_ago(rng.randint(48, 60))
    stage.text(one, me, f"Could you put a {mine} in today's Amazon order for me?")
    stage.order({model[mine]["name"]: 1})
    stage.text(me, one, "Done, it's on its way.")
    stage.pay(one, me, model[mine]["price"], f"My {mine} from Amazon")
    stage.text(one, me, "Thanks! Paid you back on Venmo.")
    # The date must name one order.
    taken = [order["created_at"] for order in stage.do("amazon.show_orders", page_limit=20)]
    dates = [str(moment)[:10] for moment in taken]
    day = rng.choice([n for n in range(5, 13) if f"{days_ahead(-n):%Y-%m-%d}" not in dates])
    stage.days_ago(day + 1)
    for person, wish in (
        (one, f"two {pair}s and a {single}"),
        (other, f"a {kept} and a {dropped}"),
    ):
        stage.text(me, person, "I'm ordering from Amazon tomorrow. Need anything?")
        stage.text(person, me, f"Yes please! Add {wish} to the Amazon order for me, any brand.")
    stage.days_ago(day)
    counts = {pair: rng.randint(2, 3), single: 1, kept: 1, dropped: 1, mine: 1}
    stage.order({model[kind]["name"]: counts[kind] for kind in rng.sample(list(counts), 5)})
    stage.days_ago(day - 2)
    stage.text(other, me, f"Sorry, I don't need the {dropped} after all. My cousin gave me one.")
    stage.text(me, other, "No problem, I'll keep that for myself, so you won't owe me for it.")
    for turn, line in enumerate(CHAT):
        stage.text(*((one, me) if turn % 2 == 0 else (me, one)), line)
    owed = {
        one.first_name: 2 * model[pair]["price"] + model[single]["price"],
        other.first_name: model[kept]["price"],
    }
    roommates, note = names(stage.contacts["roommate"]), rng.choice(["Amazon order", "Amazon haul"])
    return Assignment(
        f"My roommates {listed(roommates)} texted me things to add to the Amazon order I placed "
        f"on {spoken(days_ahead(-day))}. Going by our texts, send each of them one Venmo request "
        f'for the price of their things, leaving out tax and delivery, with the note "{note}".',
        public={"roommates": roommates, "date": f"{days_ahead(-day):%Y-%m-%d}", "note": note},
        private={"owed": owed},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    orders = every_page(apis.amazon.show_orders, access_token=log_in(apis, "amazon"))
    (order,) = (each for each in orders if each["created_at"].startswith(public["date"]))
    prices = {
        apis.amazon.show_product(product_id=item["product_id"])["product_type"]: item["price"]
        for item in order["order_items"]
    }
    since = str(datetime.date.fromisoformat(public["date"]) - datetime.timedelta(days=7))
    household = contacts(apis, "roommate")
    phone, venmo = log_in(apis, "phone"), log_in(apis, "venmo")
    for name in public["roommates"]:
        person = only(household, first_name=name)
        number = person["phone_number"]
        texts = every_page(apis.phone.search_text_messages, phone_number=number, access_token=phone)
        said = "\n".join(
            text["message"]
            for text in texts
            if text["sender"]["phone_number"] == number and text["sent_at"] > since
        )
        owed = 0.0
        for kind, price in prices.items():
            asked = re.search(rf"\b(a|two) {kind}.* to the Amazon order", said)
            if asked and f"don't need the {kind}" not in said:
                owed += price * (2 if asked[1] == "two" else 1)
        apis.venmo.create_payment_request(
            user_email=person["email"], amount=owed, description=public["note"], access_token=venmo
        )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each roommate is asked for the price of what they still want, with the note"):
        for name, amount in facts.owed.items():
            expect.added("requests", receiver=name, amount=amount, note=says(facts.note))
