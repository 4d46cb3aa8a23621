"""A supervisor's ordinary weeks, in all nine apps. The words are in everyday_data/history.toml."""

from dataclasses import asdict
from datetime import timedelta

from everyday_stage import Stage, days_ahead
from everyday_town import NOW, Address, content

# The Splitwise group and the Todoist project that every supervisor shares with their roommates.
HOUSEHOLD = "Apartment"

_KIN = {
    ("parent", "female"): "mother",
    ("parent", "male"): "father",
    ("sibling", "female"): "sister",
    ("sibling", "male"): "brother",
}


def write_history(stage: Stage, office: Address) -> None:
    _settle_in(stage, office)
    for write in (_phone, _gmail, _venmo, _splitwise, _todoist, _papers, _amazon, _spotify):
        write(stage)
    _last_day(stage)


def _settle_in(stage: Stage, office: Address) -> None:
    stage.days_ago(120)
    everyone = [(role, person) for role, people in stage.contacts.items() for person in people]
    for relationship, person in stage.rng.sample(everyone, len(everyone)):
        stage.do(
            "phone.add_contact",
            **person.identity,
            relationships=[relationship, *filter(None, [_KIN.get((relationship, person.sex))])],
            birthday=person.birthday,
            home_address=str(person.home),
            work_address=str(office) if relationship in ("coworker", "manager") else None,
        )
        if relationship in ("friend", "roommate", "sibling"):
            stage.do("venmo.add_friend", user_email=person.email)
    for card in stage.me.cards:
        for app in ("amazon", "venmo", "spotify"):
            stage.do(f"{app}.add_payment_card", **asdict(card))
    for name, address in (("Home", stage.me.home), ("Work", office)):
        stage.do("amazon.add_address", name=name, **asdict(address))


def _phone(stage: Stage) -> None:
    history = content("history")
    for chat in stage.over_weeks(history["chats"], 24):
        sender, receiver = stage.someone(chat["with"]), stage.me
        for line in chat["lines"]:
            stage.text(sender, receiver, line)
            sender, receiver = receiver, sender
    for voice in stage.over_weeks(history["voice"], 10):
        message = voice["message"].format(me=stage.me.first_name)
        stage.voice(stage.someone(voice["with"]), stage.me, message)
    stage.days_ago(100)
    for alarm in history["alarms"]:
        stage.do("phone.create_alarm", **alarm)


def _gmail(stage: Stage) -> None:
    for email in stage.over_weeks(content("history")["emails"], 22):
        sender, receiver = stage.someone(email["with"]), stage.me
        if email.get("outgoing"):
            sender, receiver = receiver, sender
        sent = stage.email(sender, [receiver], email["subject"], email["body"])
        thread = _thread_of(stage, sent["sent_email_id"])
        if "reply" in email:
            reply = {"email_id": sent["sent_email_id"], "body": email["reply"]}
            stage.do("gmail.reply_to_email", email_thread_id=thread, **reply)
        if stage.now < days_ahead(-4) and not email.get("outgoing"):
            stage.do("gmail.mark_thread_read", email_thread_id=thread)


def _thread_of(stage: Stage, email_id: int) -> int:
    user = stage.engine.find("gmail.User", email=stage.me.email)
    thread = stage.engine.find("gmail.GlobalEmailThread", email_ids=[email_id])
    mine = {"user_id": user.id, "global_email_thread_id": thread.id}
    return int(stage.engine.find("gmail.UserEmailThread", **mine).id)


def _venmo(stage: Stage) -> None:
    for payment in stage.over_weeks(content("history")["payments"], 22):
        sender, receiver = stage.rng.sample([stage.me, stage.someone(payment["with"])], 2)
        amount = stage.rng.randint(*payment["dollars"])
        if payment.get("requested"):
            request = stage.request(receiver, sender, amount, payment["note"])
            stage.pause()
            stage.call(sender, "venmo.approve_payment_request", payment_request_id=request)
            continue
        sent = stage.pay(sender, receiver, amount, payment["note"])
        if "comment" in payment:
            stage.pause()
            comment = {"transaction_id": sent, "comment": payment["comment"]}
            stage.call(receiver, "venmo.create_transaction_comment", **comment)


def _splitwise(stage: Stage) -> None:
    household = [stage.me, *stage.contacts["roommate"]]
    emails = [person.email for person in household]
    stage.days_ago(90)
    group = stage.do(
        "splitwise.create_group", name=HOUSEHOLD, member_emails=emails[1:], description="Our bills"
    )
    for expense in stage.over_weeks(content("history")["expenses"], 11):
        payer, other = stage.rng.sample(household, 2)
        recorded = stage.call(
            payer,
            "splitwise.record_expense",
            description=expense["description"],
            paid_amount=len(household) * stage.rng.randint(*expense["dollars_each"]),
            payer_email=payer.email,
            debtor_emails=emails,
            group_id=group["group_id"],
        )
        if "comment" in expense:
            stage.pause()
            comment = {"expense_id": recorded["expense_id"], "comment": expense["comment"]}
            stage.call(other, "splitwise.post_expense_comment", **comment)


def _todoist(stage: Stage) -> None:
    history = content("history")
    stage.days_ago(90)
    project = stage.share_project(HOUSEHOLD, stage.contacts["roommate"], "Chores and repairs")
    for chore in stage.over_weeks(history["chores"], 8):
        due = stage.now + timedelta(days=stage.rng.randint(12, 24))
        made = {"project_id": project, "title": chore["title"], "due_date": f"{due:%Y-%m-%d}"}
        task, roommate = (
            stage.do("todoist.create_task", **made)["task_id"],
            stage.someone("roommate"),
        )
        stage.do("todoist.assign_or_unassign_task", task_id=task, assignee_email=roommate.email)
        stage.pause()
        stage.call(roommate, "todoist.post_task_comment", task_id=task, content=chore["comment"])
        if due < days_ahead(1):
            stage.call(roommate, "todoist.update_task", task_id=task, is_completed=True)
    for title in stage.over_weeks(history["errands"], 6):
        # Project 0 is the inbox.
        stage.do("todoist.create_task", project_id=0, title=title)


def _papers(stage: Stage) -> None:
    history = content("history")
    for note in stage.over_weeks(history["notes"], 11):
        stage.do("simple_note.create_note", **note)
    for file in stage.over_weeks(history["files"], 12):
        stage.do("file_system.create_file", file_path=file["path"], content=file["content"])


def _amazon(stage: Stage) -> None:
    staples = [kind for kind in content("catalogue")["products"] if kind.get("staple")]
    for kind in stage.over_weeks(staples, 6):
        stage.order({stage.rng.choice(kind["models"])["name"]: 1})


def _spotify(stage: Stage) -> None:
    albums = content("catalogue")["albums"]
    titles = [title for album in albums for title in album["songs"]]
    stage.days_ago(60)
    playlists = [
        stage.do("spotify.create_playlist", title=name)["playlist_id"]
        for name in stage.rng.sample(content("history")["playlists"], 3)
    ]
    for count, title in enumerate(stage.over_weeks(titles, 12)):
        song = {"song_id": stage.song_id(title)}
        stage.do("spotify.like_song", **song)
        stage.do("spotify.add_song_to_library", **song)
        stage.do("spotify.add_song_to_playlist", playlist_id=playlists[count % 3], **song)


def _last_day(stage: Stage) -> None:
    """Two new messages of each kind: one from yesterday, and one from last night or today."""
    fresh = content("history")["fresh"]
    picks = {kind: stage.rng.sample(fresh[kind], 2) for kind in ("texts", "voice", "emails")}
    for turn, hours in enumerate(((18, 27), stage.rng.choice([(1, 4), (15, 17)]))):
        for kind, entries in picks.items():
            stage.at(NOW - timedelta(seconds=stage.rng.randint(hours[0] * 3600, hours[1] * 3600)))
            entry = entries[turn]
            sender, text = (
                stage.someone(entry["with"]),
                entry["text"].format(me=stage.me.first_name),
            )
            if kind == "emails":
                stage.email(sender, [stage.me], entry["subject"], text)
            else:
                (stage.text if kind == "texts" else stage.voice)(sender, stage.me, text)
