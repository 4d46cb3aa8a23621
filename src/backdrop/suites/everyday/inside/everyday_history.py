"""A supervisor's ordinary weeks, in all nine apps. The words are in everyday_data/history.toml."""

from dataclasses import asdict

from everyday_stage import Stage, days_ahead
from everyday_town import Address, content

# The Splitwise group and the Todoist project that every supervisor shares with their roommates.
HOUSEHOLD = "Apartment"


def write_history(stage: Stage, office: Address) -> None:
    _settle_in(stage, office)
    for write in (_phone, _gmail, _venmo, _splitwise, _todoist, _papers, _amazon, _spotify):
        write(stage)


def _settle_in(stage: Stage, office: Address) -> None:
    stage.days_ago(120)
    for relationship, people in stage.contacts.items():
        for person in people:
            stage.do(
                "phone.add_contact",
                **person.identity,
                relationships=[relationship],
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
    for chat in stage.over_weeks(history["chats"], 9):
        sender, receiver = stage.someone(chat["with"]), stage.me
        for line in chat["lines"]:
            stage.text(sender, receiver, line)
            sender, receiver = receiver, sender
            stage.pause()
    for voice in stage.over_weeks(history["voice"], 3):
        stage.call(
            stage.someone(voice["with"]),
            "phone.send_voice_message",
            phone_number=stage.me.phone_number,
            message=voice["message"].format(me=stage.me.first_name),
        )
    weekdays = ["monday", "tuesday", "wednesday", "thursday", "friday"]
    stage.do("phone.create_alarm", time="07:00", repeat_days=weekdays, label="Wake up")


def _gmail(stage: Stage) -> None:
    for email in stage.over_weeks(content("history")["emails"], 7):
        sender, receiver = stage.someone(email["with"]), stage.me
        if email.get("outgoing"):
            sender, receiver = receiver, sender
        stage.call(
            sender,
            "gmail.send_email",
            email_addresses=[receiver.email],
            subject=email["subject"],
            body=f"Hi {receiver.first_name},\n\n{email['body']}\n\n{sender.first_name}",
        )


def _venmo(stage: Stage) -> None:
    for payment in stage.over_weeks(content("history")["payments"], 6):
        sender, receiver = stage.rng.sample([stage.me, stage.someone(payment["with"])], 2)
        sent = stage.call(
            sender,
            "venmo.create_transaction",
            receiver_email=receiver.email,
            amount=stage.rng.randint(*payment["dollars"]),
            description=payment["note"],
        )
        if "comment" in payment:
            stage.pause()
            stage.call(
                receiver,
                "venmo.create_transaction_comment",
                transaction_id=sent["transaction_id"],
                comment=payment["comment"],
            )


def _splitwise(stage: Stage) -> None:
    household = [stage.me, *stage.contacts["roommate"]]
    emails = [person.email for person in household]
    stage.days_ago(90)
    group = stage.do(
        "splitwise.create_group", name=HOUSEHOLD, member_emails=emails[1:], description="Our bills"
    )
    for expense in stage.over_weeks(content("history")["expenses"], 3):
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
        stage.pause()
        stage.call(
            other,
            "splitwise.post_expense_comment",
            expense_id=recorded["expense_id"],
            comment=expense["comment"],
        )


def _todoist(stage: Stage) -> None:
    history = content("history")
    stage.days_ago(90)
    project = stage.do("todoist.create_project", name=HOUSEHOLD, description="Chores and repairs")
    project_id = project["project_id"]
    for roommate in stage.contacts["roommate"]:
        invite = stage.do(
            "todoist.send_project_invite", project_id=project_id, email=roommate.email
        )
        stage.call(roommate, "todoist.accept_project_invite", invite_code=invite["invite_code"])
    for chore in stage.over_weeks(history["chores"], 3):
        due = f"{days_ahead(stage.rng.randint(2, 14)):%Y-%m-%d}"
        task = stage.do(
            "todoist.create_task", project_id=project_id, title=chore["title"], due_date=due
        )
        roommate, task_id = stage.someone("roommate"), task["task_id"]
        stage.do("todoist.assign_or_unassign_task", task_id=task_id, assignee_email=roommate.email)
        stage.pause()
        stage.call(roommate, "todoist.post_task_comment", task_id=task_id, content=chore["comment"])
    for title in stage.over_weeks(history["errands"], 2):
        # Project 0 is the inbox.
        stage.do("todoist.create_task", project_id=0, title=title)


def _papers(stage: Stage) -> None:
    history = content("history")
    for note in stage.over_weeks(history["notes"], 4):
        stage.do("simple_note.create_note", **note)
    for file in stage.over_weeks(history["files"], 5):
        stage.do("file_system.create_file", file_path=file["path"], content=file["content"])


def _amazon(stage: Stage) -> None:
    stage.days_ago(stage.rng.randint(15, 30))
    kind = stage.rng.choice(content("catalogue")["products"])
    product = stage.engine.find("amazon.Product", name=stage.rng.choice(kind["models"])["name"])
    stage.do("amazon.add_product_to_cart", product_id=product.id)
    order = stage.do(
        "amazon.place_order",
        payment_card_id=stage.do("amazon.show_payment_cards")[0]["payment_card_id"],
        address_id=stage.do("amazon.show_addresses")[0]["address_id"],
    )
    # Nothing in the app ever delivers an order.
    item = stage.engine.find("amazon.OrderItem", order_id=order["order_id"])
    item.delivered_at = item.expected_delivery_at
    item.save()


def _spotify(stage: Stage) -> None:
    titles = [title for album in content("catalogue")["albums"] for title in album["songs"]]
    stage.days_ago(60)
    name = stage.rng.choice(content("history")["playlists"])
    playlist_id = stage.do("spotify.create_playlist", title=name)["playlist_id"]
    for title in stage.over_weeks(titles, 5):
        song_id = stage.engine.find("spotify.Song", title=title).id
        stage.do("spotify.like_song", song_id=song_id)
        stage.do("spotify.add_song_to_library", song_id=song_id)
        stage.do("spotify.add_song_to_playlist", playlist_id=playlist_id, song_id=song_id)
