"""Gmail, file system and Splitwise: save the landlord's corrected bill and split it."""

import re
from typing import Any

from everyday_expect import Expect, one_of, says
from everyday_history import HOUSEHOLD
from everyday_stage import Assignment, Stage
from everyday_steps import contact, every_page, log_in, only

DIFFICULTY = 3
FOLDER = "~/documents/home/bills"
UTILITIES = ["water", "gas", "sewer", "heating"]
MISTAKES = ["had the wrong meter reading", "used last year's rate", "was for the unit upstairs"]


def set_up(stage: Stage) -> Assignment:
    landlord, household = stage.someone("landlord"), [stage.me, *stage.contacts["roommate"]]
    utility = stage.pick(UTILITIES)
    other = stage.rng.choice([each for each in UTILITIES if each != utility])
    group = only(stage.do("splitwise.show_groups"), name=HOUSEHOLD)["group_id"]
    numbers = sorted(stage.rng.sample(range(1000, 10000), 7), reverse=True)
    shares, bills = stage.rng.sample(range(2100, 4900, 7), 7), {}

    def send(days: int, month: str, kind: str, subject: str, body: str) -> tuple[str, float]:
        stage.days_ago(days)
        number, total = numbers.pop(), 3 * shares.pop() / 100
        name = f"{kind}_{number}.txt"
        bills[name] = (
            f"Sound Basin Utilities\nStatement {number}: {kind}, {month} 2023\n"
            f"Service charge: $12.00\nUsage: ${total - 12:.2f}\nTotal due: ${total:.2f}\n"
        )
        subject = f"{subject}{month} {kind} bill"
        stage.email(landlord, [stage.me], subject, body, {name: bills[name]})
        return name, total

    for month, days in (("February", 70), ("March", 40)):
        for kind, delay in ((utility, 0), (other, 3)):
            name, total = send(days - delay, month, kind, "", f"The {kind} bill is attached.")
            stage.do("file_system.create_file", file_path=f"{FOLDER}/{name}", content=bills[name])
            stage.do(
                "splitwise.record_expense",
                description=f"{month} {kind}",
                paid_amount=total,
                payer_email=stage.me.email,
                debtor_emails=[person.email for person in household],
                group_id=group,
                receipt_file_path=f"{FOLDER}/{name}",
                file_system_access_token=stage.engine.files_token(stage.me),
            )
    send(stage.rng.randint(9, 12), "April", utility, "", f"The {utility} bill is attached.")
    sorry = f"Sorry, the {utility} bill I sent {stage.rng.choice(MISTAKES)}. Please use this one."
    name, total = send(stage.rng.randint(5, 7), "April", utility, "Corrected ", sorry)
    send(stage.rng.randint(2, 4), "April", other, "", f"The {other} bill is attached.")
    title = f"April {utility}"
    return Assignment(
        f"My landlord, {landlord.first_name}, emailed me the {title} bill. Save it in {FOLDER} "
        "under the attachment's own name (only the version that counts, if there are several). "
        f'Then add it to the "{HOUSEHOLD}" group on Splitwise as "{title}", paid by me and split '
        "equally among the three of us, with that file as the receipt.",
        public={
            "landlord": landlord.first_name,
            "title": title,
            "folder": FOLDER,
            "group": HOUSEHOLD,
        },
        private={
            "me": stage.me.first_name,
            "name": name,
            "bills": bills,
            "total": total,
            "shares": {person.first_name: round(total / 3, 2) for person in household},
        },
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    landlord, mail = contact(apis, public["landlord"])["email"], log_in(apis, "gmail")
    threads = every_page(
        apis.gmail.show_inbox_threads, from_email=landlord, attachment=True, access_token=mail
    )
    versions = [thread for thread in threads if f"{public['title']} bill" in thread["subject"]]
    current = max(versions, key=lambda thread: thread["created_at"])
    email = apis.gmail.show_email(email_id=current["email_ids"][0], access_token=mail)
    (attachment,), files = email["attachments"], log_in(apis, "file_system")
    path = f"{public['folder']}/{attachment['file_name']}"
    apis.gmail.download_attachment(
        attachment_id=attachment["id"],
        download_to_file_path=path,
        file_system_access_token=files,
        access_token=mail,
    )
    bill = apis.file_system.show_file(file_path=path, access_token=files)["content"]
    token = log_in(apis, "splitwise")
    group = only(every_page(apis.splitwise.show_groups, access_token=token), name=public["group"])
    apis.splitwise.record_expense(
        description=public["title"],
        paid_amount=float(re.findall(r"Total due: \$([\d.]+)", bill)[0]),
        payer_email=apis.supervisor.show_profile()["email"],
        debtor_emails=[member["email"] for member in group["members"]],
        group_id=group["group_id"],
        receipt_file_path=path,
        file_system_access_token=files,
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the corrected bill is saved in the folder"):
        expect.added("files", path=f"{facts.folder}/{facts.name}", content=facts.bills[facts.name])
    with expect("the corrected bill is split in the household's group, with its receipt"):
        terms = {"amount": facts.total, "payer": facts.me, "shares": dict(facts.shares)}
        expect.added(
            "expenses",
            group=facts.group,
            description=says(facts.title),
            receipt=facts.name,
            **terms,
        )
    # An attachment cannot be read without downloading it.
    for file in expect.after("files", content=one_of(*facts.bills.values())):
        if not file["path"].startswith(f"{facts.folder}/"):
            expect.may_add("files", path=file["path"])
