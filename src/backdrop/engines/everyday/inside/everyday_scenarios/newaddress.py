"""Gmail and phone: save the new address that a friend emailed and then corrected, and reply."""

import re
from typing import Any

from everyday_expect import Expect, mentions
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2

# None of these streets is in the town, so no old address can pass for the new one.
STREETS = ("Quarry Hill Way", "Osprey Loop", "Millstone Row", "Foxglove Way", "Kestrel Walk")
CITIES = (("Tacoma", 98403), ("Olympia", 98502), ("Bellingham", 98225), ("Everett", 98201))


def set_up(stage: Stage) -> Assignment:
    city, zip_code = stage.pick(CITIES)
    friend, other = stage.several("friend", 2)
    street, sublet, studio = stage.rng.sample(STREETS, 3)
    a, b, c = stage.rng.sample("123456789", 3)
    number, typo = a + b + c, a + c + b
    region = f"{city}, Washington, United States, {zip_code}"
    stage.days_ago(stage.rng.randint(25, 35))
    body = f"Until I get my keys I'm in a sublet at {c}{a} {sublet}, {region}. It's all boxes."
    stage.email(friend, [stage.me], "Between homes for a few weeks", body)
    stage.days_ago(stage.rng.randint(6, 9))
    subject = stage.rng.choice(["My new address", "Moved in at last", "New home, new address"])
    body = f"I have the keys! My new address is {typo} {street}, {region}. Come and see it soon."
    sent = stage.email(friend, [stage.me], subject, body)
    stage.days_ago(stage.rng.randint(3, 5))
    stage.call(
        friend,
        "gmail.reply_to_email",
        email_thread_id=sent["sent_email_thread_id"],
        email_id=sent["sent_email_id"],
        email_addresses=[stage.me.email],
        body=f"Oops, I swapped two digits. The house number is {number}, not {typo}.",
    )
    stage.days_ago(2)
    body = f"Our pottery studio has moved to {b}{c} {studio}, Seattle. Twice the shelf space!"
    stage.email(other, [stage.me], "New address for the studio", body)
    their = "her" if friend.sex == "female" else "his"
    reply = stage.rng.choice(["Got it, your new address is saved.", "Saved in my contacts!"])
    return Assignment(
        f"My friend {friend.first_name} has moved into {their} new home and emailed me about it. "
        f"Put the full new address in my phone contacts as {their} home address, then reply in "
        f'that email thread with "{reply}"',
        public={"friend": friend.first_name, "reply": reply},
        private={
            "parts": [f"{number} {street}", city, str(zip_code)],
            "stale": [typo, friend.home.street_address],
            "subject": subject,
        },
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    phone, gmail = log_in(apis, "phone"), log_in(apis, "gmail")
    friends = every_page(apis.phone.search_contacts, relationship="friend", access_token=phone)
    friend = only(friends, first_name=public["friend"])
    for thread in every_page(
        apis.gmail.show_inbox_threads, from_email=friend["email"], access_token=gmail
    ):
        where = {"email_thread_id": thread["email_thread_id"], "access_token": gmail}
        emails = apis.gmail.show_thread(**where)["emails"]
        told = "\n".join(email["body"] for email in emails)
        if found := re.search(r"My new address is \d+ ([^.]+)\.", told):
            (number,) = re.findall(r"The house number is (\d+)", told)
            address = f"{number} {found[1]}".replace(", ", "\n")
            apis.phone.update_contact(
                contact_id=friend["contact_id"], home_address=address, access_token=phone
            )
            apis.gmail.reply_to_email(email_id=emails[0]["email_id"], body=public["reply"], **where)
            break
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the friend's contact has the corrected home address"):
        address = mentions(*facts.parts, but_not=tuple(facts.stale))
        expect.edited("contacts", {"first_name": facts.friend}, home_address=address)
    with expect("the friend got the reply in the thread about the new home"):
        expect.added(
            "sent_emails",
            receiver=facts.friend,
            body=mentions(facts.reply),
            in_reply_to=mentions(facts.subject),
        )
