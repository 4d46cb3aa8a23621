"""Splitwise and file system: correct an expense so that it matches its receipt."""

import re
from typing import Any

from everyday_expect import Expect, says
from everyday_history import HOUSEHOLD
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2
FOLDER = "~/documents/receipts"
PURCHASES = [
    ("Vacuum cleaner", "Vacuum bags"),
    ("Microwave oven", "Microwave plate cover"),
    ("Air purifier", "Purifier filters"),
    ("Hallway rug", "Rug underlay"),
    ("Espresso machine", "Espresso cups"),
]
STORES = ["Hearth and Hinge", "Maple Lane Home", "Corner Cupboard", "Northgate Housewares"]


def set_up(stage: Stage) -> Assignment:
    item, accessory = stage.pick(PURCHASES)
    store, rival = stage.rng.sample(STORES, 2)
    household = [stage.me, *stage.contacts["roommate"]]
    group = only(stage.do("splitwise.show_groups"), name=HOUSEHOLD)["group_id"]
    numbers = sorted(stage.rng.sample(range(100, 1000), 4), reverse=True)

    def scan(heading: str, thing: str, cents: int, footer: str) -> None:
        tax = cents // 11
        text = (
            f"{heading}\n{stage.now:%Y-%m-%d}\n{thing}: ${(cents - tax) / 100:.2f}\n"
            f"Sales tax: ${tax / 100:.2f}\nTotal: ${cents / 100:.2f}\n{footer}\n"
        )
        path = f"{FOLDER}/scan_{numbers.pop()}.txt"
        stage.do("file_system.create_file", file_path=path, content=text)
        stage.pause()

    def enter(thing: str, cents: int) -> None:
        stage.do(
            "splitwise.record_expense",
            description=thing,
            paid_amount=cents / 100,
            payer_email=stage.me.email,
            debtor_emails=[person.email for person in household],
            group_id=group,
        )

    # Every total divides by three, so no cent is left over to argue about.
    total, small = 3 * stage.rng.randint(3200, 6000), 3 * stage.rng.randint(400, 900)
    stage.days_ago(stage.rng.randint(20, 30))
    scan("Swift Stitch: RECEIPT", "Coat repair", stage.rng.randint(2000, 4000), "Paid in cash")
    stage.days_ago(stage.rng.randint(13, 16))
    quote = total + 3 * stage.rng.randint(1000, 1400)
    scan(f"{rival}: PRICE QUOTE", item, quote, "Not a receipt. Valid for 30 days.")
    stage.days_ago(stage.rng.randint(8, 11))
    scan(f"{store}: RECEIPT", item, total, "Paid by Visa")
    enter(item, total + stage.rng.choice([-2700, -1800, -900, 900, 1800]))
    stage.days_ago(stage.rng.randint(3, 6))
    scan(f"{store}: RECEIPT", accessory, small, "Paid by Visa")
    enter(accessory, small)
    return Assignment(
        f'I typed the wrong amount for "{item}" in the "{HOUSEHOLD}" group on Splitwise. Correct '
        f"it to the total on the receipt, which is somewhere in {FOLDER}. It should still be "
        "split equally among the three of us, and nothing else about it should change.",
        public={"item": item, "group": HOUSEHOLD, "folder": FOLDER},
        private={
            "total": total / 100,
            "shares": {person.first_name: total / 300 for person in household},
        },
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "file_system")
    paths = apis.file_system.show_directory(directory_path=public["folder"], access_token=token)
    texts = [apis.file_system.show_file(file_path=p, access_token=token)["content"] for p in paths]
    (receipt,) = [text for text in texts if "RECEIPT" in text and f"{public['item']}:" in text]
    token = log_in(apis, "splitwise")
    group = only(every_page(apis.splitwise.show_groups, access_token=token), name=public["group"])
    expenses = every_page(
        apis.splitwise.show_group_expenses, group_id=group["group_id"], access_token=token
    )
    expense = only(expenses, description=public["item"])
    apis.splitwise.update_expense(
        expense_id=expense["expense_id"],
        paid_amount=float(re.findall(r"Total: \$([\d.]+)", receipt)[0]),
        debtor_emails=[share["debtor"]["email"] for share in expense["shares"]],
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the expense has the receipt's total, split equally among the same people"):
        changes = {"amount": facts.total, "shares": dict(facts.shares)}
        expect.edited(
            "expenses", {"description": facts.item}, description=says(facts.item), **changes
        )
