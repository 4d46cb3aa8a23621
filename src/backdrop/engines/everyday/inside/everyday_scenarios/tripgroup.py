"""Gmail, phone and Splitwise: make a group of the friends who said yes to a trip."""

from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage, names
from everyday_steps import every_page, log_in, only

DIFFICULTY = 3
PLACES = ["Pine Hollow", "Marten Lake", "Driftwood Cove", "Larch Valley", "Eagle Ridge"]
YES = ["Count me in for {}!", "Yes to {}, I can't wait.", "I'm coming to {}. I'll bring games."]
NO = ["I'll have to miss {}, I'm working.", "Sadly it's a no for {}. I'm at a wedding then."]
NOW_YES = "My plans fell through, so I can come to {} after all!"
NOW_NO = "Bad news, I have to drop out of {}. Something came up at work."


def set_up(stage: Stage) -> Assignment:
    invited = stage.several("friend", 7)
    place = stage.pick(PLACES)
    subject, receivers = f"Weekend at {place}?", stage.rng.sample(invited, 7)
    stage.days_ago(stage.rng.randint(13, 15))
    body = f"I found a cabin at {place} for June 9 to 11. Who's in? Email or text me."
    sent = stage.email(stage.me, receivers, subject, body)["sent_email_id"]

    fickle, silent, refuser, *keen = invited
    joins, first_by_email = stage.rng.random() < 0.5, stage.rng.random() < 0.5
    answers = [(person, YES, turn < 2) for turn, person in enumerate(keen)]
    answers += [(refuser, NO, not first_by_email), (fickle, NO if joins else YES, first_by_email)]
    stage.rng.shuffle(answers)
    answers.append((fickle, [NOW_YES if joins else NOW_NO], not first_by_email))
    for day, (person, wordings, by_email) in zip((12, 11, 10, 9, 8, 7, 4), answers, strict=True):
        stage.days_ago(day)
        words = stage.rng.choice(wordings).format(place)
        if by_email:
            user = stage.engine.find("gmail.User", email=person.email)
            thread = stage.engine.find("gmail.UserEmailThread", user_id=user.id, email_ids=[sent])
            reply = {"email_thread_id": thread.id, "email_id": sent, "body": words}
            stage.call(person, "gmail.reply_to_email", **reply)
        else:
            stage.text(person, stage.me, words)
    stage.days_ago(stage.rng.randint(18, 24))
    stage.text(stage.me, silent, "Pub quiz tonight?")
    stage.text(silent, stage.me, "Count me in for the quiz!")

    going = names([stage.me, *keen, *[fickle] * joins])
    # It divides evenly by five or by six, so it does not give away how many are going.
    deposit = 30.0 * stage.rng.randint(7, 16)
    group, title = f"{place} weekend", "Cabin deposit"
    return Assignment(
        f'I emailed some friends an invitation with the subject "{subject}", and they have been '
        f'answering by email and by text. Make a Splitwise group called "{group}" with me and '
        f"everyone whose answer is currently yes. In it, record the ${deposit:.0f} I paid as "
        f'"{title}", split equally among the whole group, me included.',
        public={
            "subject": subject,
            "place": place,
            "group": group,
            "title": title,
            "paid": deposit,
        },
        private={"me": stage.me.first_name, "going": going},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    mail, phone = log_in(apis, "gmail"), log_in(apis, "phone")
    sent = every_page(apis.gmail.show_outbox_threads, access_token=mail)
    thread = only(sent, subject=public["subject"])["email_thread_id"]
    emails = apis.gmail.show_thread(email_thread_id=thread, access_token=mail)["emails"]
    people = every_page(apis.phone.search_contacts, access_token=phone)
    yes, no = ([each.format(public["place"]) for each in kind] for kind in (YES, NO))
    yes, no = [*yes, NOW_YES.format(public["place"])], [*no, NOW_NO.format(public["place"])]
    going = []
    for guest in only(emails, subject=public["subject"])["recipients"]:
        number = only(people, email=guest["email"])["phone_number"]
        texts = every_page(apis.phone.search_text_messages, phone_number=number, access_token=phone)
        said = [(text["sent_at"], text["message"]) for text in texts]
        said += [(each["created_at"], each["body"]) for each in emails if each["sender"] == guest]
        answers = [words for _, words in sorted(said) if words in yes + no]
        if answers and answers[-1] in yes:
            going.append(guest["email"])
    me, token = apis.supervisor.show_profile()["email"], log_in(apis, "splitwise")
    made = apis.splitwise.create_group(
        name=public["group"], member_emails=going, access_token=token
    )
    apis.splitwise.record_expense(
        description=public["title"],
        paid_amount=public["paid"],
        payer_email=me,
        debtor_emails=[me, *going],
        group_id=made["group_id"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the new group has the user and everyone whose answer is now yes"):
        expect.added("groups", name=says(facts.group), members=list(facts.going))
    with expect("the deposit is in the group, paid by the user and split equally"):
        expect.added(
            "expenses",
            group=says(facts.group),
            description=says(facts.title),
            amount=facts.paid,
            payer=facts.me,
            shares=dict.fromkeys(facts.going, facts.paid / len(facts.going)),
        )
