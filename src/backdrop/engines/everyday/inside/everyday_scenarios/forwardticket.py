"""Gmail: forward the email with the right show's tickets to a friend, with its attachment."""

from typing import Any

from everyday_expect import Expect, mentions, one_of
from everyday_stage import Assignment, Stage, days_ahead, spoken
from everyday_steps import every_page, log_in, only

DIFFICULTY = 1
SHOWS = ["Lantern Street Cabaret", "Midnight Marimba", "Comedy at the Cannery", "Paper Kite Circus"]


def set_up(stage: Stage) -> Assignment:
    show, friend = stage.pick(SHOWS), stage.someone("friend")
    other = stage.rng.choice([each for each in SHOWS if each != show])
    clerk = stage.rng.choice(stage.strangers)
    ahead, other_ahead = stage.rng.sample(range(3, 24), 2)
    codes = [str(code) for code in stage.rng.sample(range(100000, 1000000), 3)]
    bookings = ((show, -30, 50), (show, ahead, 16), (other, other_ahead, 9))
    tickets = []
    for (name, day, age), code in zip(bookings, codes, strict=True):
        stage.days_ago(age + stage.rng.randint(0, 5))
        date, row = spoken(days_ahead(day)), stage.rng.choice("CDEFGH")
        tickets.append(f"{name}\n{date}, 8 pm\nRow {row}, seats 11 and 12\nBooking {code}")
        body = (
            f"Thanks for booking with the Harborlight box office. Your two tickets for {name} on "
            f"{date} are attached. Your booking number is {code}."
        )
        files = {f"tickets_{code}.txt": tickets[-1]}
        stage.email(clerk, [stage.me], f"Your tickets for {name}", body, files)
    date = spoken(days_ahead(ahead))
    stage.days_ago(stage.rng.randint(3, 6))
    notice = f"Doors open at 7 pm on {date}. Please have your tickets ready at the entrance."
    stage.email(clerk, [stage.me], f"Before you come to {show}", notice)
    stage.text(stage.me, friend, f"I got us good seats for {show}!")
    stage.text(friend, stage.me, "Brilliant, I can't wait.")
    return Assignment(
        f"Forward the email with our tickets for {show} on {date} to my friend {friend.name}. "
        "Gmail leaves attachments off when it forwards, so make sure that the tickets file is "
        "attached as well.",
        public={"show": show, "date": date, "friend": friend.name},
        private={"receiver": friend.first_name, "code": codes[1], "tickets": tickets},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token, files = log_in(apis, "gmail"), log_in(apis, "file_system")
    emails = [
        apis.gmail.show_email(email_id=thread["email_ids"][0], access_token=token)
        for thread in every_page(apis.gmail.show_inbox_threads, attachment=True, access_token=token)
        if public["show"] in thread["subject"]
    ]
    email = only([each for each in emails if f"{public['date']} " in each["body"]])
    first_name, last_name = public["friend"].split()
    people = apis.gmail.search_users(query=public["friend"])
    friend = only(people, first_name=first_name, last_name=last_name)
    saved = apis.gmail.download_attachment(
        attachment_id=only(email["attachments"])["id"],
        file_system_access_token=files,
        access_token=token,
    )
    apis.gmail.send_email(
        email_addresses=[friend["email"]],
        subject=f"Fwd: {email['subject']}",
        body=f"From: {email['sender']['email']}\n\n{email['body']}",
        attachment_file_paths=[saved["file_path"]],
        file_system_access_token=files,
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the friend got the booking email and its tickets, and no other file"):
        attached = expect.added(
            "sent_emails",
            receiver=facts.receiver,
            attachments=lambda files: list(files.values()) == [facts.tickets[1]],
        )
        # The app's own forward has no attachment, so the file may follow in a second email.
        booking = mentions(facts.code)
        bare = expect.may_add("sent_emails", receiver=facts.receiver, body=booking, attachments={})
        expect.that(bare or booking(attached.get("body")), "the email's text was not passed on")
    # An attachment can be read or attached only from a downloaded copy.
    while expect.may_add("files", content=one_of(*facts.tickets)):
        pass
