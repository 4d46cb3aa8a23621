"""Gmail and file system: save somebody's invoices by month, skipping those already saved."""

import calendar
import re
from datetime import datetime, timedelta
from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import Person

DIFFICULTY = 3
SERVICES = ["piano lessons", "personal training", "tennis coaching", "French tutoring"]
SUBJECTS = ["Invoice for {:%B}", "Your {:%B} invoice", "{:%B} sessions"]
MONTHS = [*((2022, month) for month in range(8, 13)), *((2023, month) for month in range(1, 5))]


def _bill(stage: Stage, sender: Person, service: str, months: int) -> dict[str, str]:
    """Sends each invoice early in the next month, and gives their texts by month."""
    rate, number, sent = stage.rng.randint(30, 60), stage.rng.randint(100, 800), {}
    for year, month in MONTHS[-months:]:
        first, sessions = datetime(year, month, 1, 9), stage.rng.randint(2, 5)
        stage.at(first + timedelta(days=stage.rng.randint(31, 35), hours=stage.rng.randrange(9)))
        number += stage.rng.randint(4, 15)
        text = sent[f"{first:%Y-%m}"] = (
            f"Invoice {number} from {sender.name}\n{first:%B %Y}: {service}\n"
            f"{sessions} sessions at ${rate}\nTotal: ${sessions * rate}"
        )
        subject = stage.rng.choice(SUBJECTS).format(first)
        body = f"Here is the invoice for {first:%B %Y}. Thanks as always!"
        stage.email(sender, [stage.me], subject, body, {f"invoice_{number}.txt": text})
    filters = {"from_email": sender.email, "attachment": True, "page_limit": 20}
    for thread in stage.do("gmail.show_inbox_threads", read=False, **filters):
        stage.do("gmail.mark_thread_read", email_thread_id=thread["email_thread_id"])
    return sent


def set_up(stage: Stage) -> Assignment:
    service, (teacher, other) = stage.pick(SERVICES), stage.several("friend", 2)
    invoices = _bill(stage, teacher, service, len(MONTHS))
    _bill(stage, other, "sailing lessons", 3)
    stage.days_ago(stage.rng.randint(3, 10))
    dates = {"summer_dates.txt": "Away July 10 to 21, and the last week of August."}
    stage.email(teacher, [stage.me], "Summer dates", "My summer schedule is attached.", dates)
    folder = f"~/documents/invoices/{service.lower().replace(' ', '_')}"
    saved = stage.rng.sample(list(invoices), 3)
    for month in saved:
        stage.at(datetime.fromisoformat(f"{month}-01T19:00") + timedelta(days=38))
        text = f"{invoices.pop(month)}\nPaid in cash."
        stage.do("file_system.create_file", file_path=f"{folder}/{month}.txt", content=text)
    return Assignment(
        f"{teacher.name} emails me an invoice every month for {service}. Save all of those "
        f"invoices from my Gmail inbox to {folder}, each named for the month it covers, like "
        f"{saved[0]}.txt. Skip the months that are already there, as I've made notes in those.",
        public={"first_name": teacher.first_name, "name": teacher.name, "folder": folder},
        private={"invoices": invoices},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token, files = log_in(apis, "gmail"), log_in(apis, "file_system")
    saved = apis.file_system.show_directory(directory_path=public["folder"], access_token=files)
    users = apis.gmail.search_users(query=public["name"])
    sender = only(users, first_name=public["first_name"])["email"]
    for thread in every_page(
        apis.gmail.show_inbox_threads, from_email=sender, attachment=True, access_token=token
    ):
        email = apis.gmail.show_thread(
            email_thread_id=thread["email_thread_id"], access_token=token
        )["emails"][0]
        if covered := re.search(r"invoice for (\w+) (\d{4})", email["body"]):
            name = f"{covered[2]}-{list(calendar.month_name).index(covered[1]):02}.txt"
            if not any(path.endswith(name) for path in saved):
                apis.gmail.download_attachment(
                    attachment_id=email["attachments"][0]["id"],
                    download_to_file_path=f"{public['folder']}/{name}",
                    file_system_access_token=files,
                    access_token=token,
                )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each missing invoice is in the folder, named for the month that it covers"):
        for month, text in facts.invoices.items():
            expect.added("files", path=f"{facts.folder}/{month}.txt", content=text)
