"""Gmail: label and archive coworkers' threads about a finished project, except starred ones."""

from typing import Any

from everyday_expect import Expect, one_of, says
from everyday_stage import Assignment, Stage
from everyday_steps import contacts, every_page, log_in, only
from everyday_town import Person

DIFFICULTY = 3
PROJECTS = ["Juniper", "Kestrel", "Tidewater", "Marigold", "Foxglove"]
TOPICS = {
    "{} test results": "All forty checks passed on the second run.",
    "Timeline for {}": "We gained two days on the plan, so the buffer is back.",
    "{} budget check": "We are about three percent under, with one invoice to come.",
    "Design feedback on {}": "The reviewers liked the shorter form and the larger buttons.",
    "{} user guide": "The guide is on the shared drive now, screenshots and all.",
    "Pilot numbers for {}": "Eighteen of the twenty pilot users came back in the second week.",
    "{} risk list": "I closed the two items about backups. The rest are minor.",
    "Training slides for {}": "I cut the deck to twelve slides and it is better for it.",
}


def set_up(stage: Stage) -> Assignment:
    project = stage.pick(PROJECTS)
    other = stage.rng.choice([each for each in PROJECTS if each != project])
    topics = stage.rng.sample(list(TOPICS), 6)
    senders = [*stage.several("coworker", 4), *stage.several("coworker", 2)]
    # The first is older than the rest of the inbox, and the second is near its top.
    ages = [stage.rng.randint(46, 55), 3, *stage.rng.sample(range(6, 44), 4)]
    for turn, (topic, sender, age) in enumerate(zip(topics, senders, ages, strict=True)):
        stage.days_ago(age)
        thread = _receive(stage, sender, topic.format(project), TOPICS[topic])
        place = {"email_thread_id": thread["email_thread_id"]}
        if turn == 2:
            reply = {"email_id": thread["email_ids"][0], "body": "Good to hear, thank you."}
            stage.do("gmail.reply_to_email", **place, **reply)
        if turn >= 4:
            stage.do("gmail.mark_thread_starred", **place)
    for topic in stage.over_weeks(list(TOPICS), 2):
        _receive(stage, stage.someone("coworker"), topic.format(other), TOPICS[topic])
    vendor, client = stage.rng.sample(stage.strangers, 2)
    outsiders = [
        (vendor, f"{project} hosting report", "Uptime was 99.9 percent, with no incidents."),
        (client, f"First impressions of {project}", "Our staff picked it up in an afternoon."),
        (stage.someone("friend"), f"How is {project} going?", "You sounded busy. Hang in there!"),
    ]
    for sender, subject, body in stage.over_weeks(outsiders, 3):
        _receive(stage, sender, subject, body)
    stage.days_ago(2)
    everyone = [stage.me, *stage.contacts["coworker"]]
    praise = "The client signed off this morning. Thank you all."
    stage.email(stage.someone("manager"), everyone, f"{project} is finished", praise)
    label = stage.rng.choice(["Finished projects", "Wrapped up", "Past work"])
    return Assignment(
        f'Project {project} is finished. In my Gmail inbox, find the threads with "{project}" in '
        "the subject that came from people saved as coworkers in my phone contacts, label them "
        f'"{label}" and archive them. Skip starred threads, and leave mail from anyone else '
        "alone, my manager included.",
        public={"project": project, "label": label},
        private={"subjects": [topic.format(project) for topic in topics[:4]]},
    )


def _receive(stage: Stage, sender: Person, subject: str, body: str) -> Any:
    stage.email(sender, [stage.me], subject, body)
    threads = stage.do("gmail.show_inbox_threads", from_email=sender.email, page_limit=20)
    return only(threads, subject=subject)


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "gmail")
    threads = {
        thread["email_thread_id"]: thread
        for coworker in contacts(apis, "coworker")
        for thread in every_page(
            apis.gmail.show_inbox_threads, from_email=coworker["email"], access_token=token
        )
    }
    for key, thread in threads.items():
        if public["project"] in thread["subject"] and not thread["starred"]:
            apis.gmail.label_thread(email_thread_id=key, label=public["label"], access_token=token)
            apis.gmail.mark_thread_archived(email_thread_id=key, access_token=token)
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the coworkers' unstarred threads about the project are labelled and archived"):
        for subject in facts.subjects:
            thread = {"subject": one_of(subject, f"Re: {subject}")}
            expect.edited("mail", thread, label=says(facts.label), archived=True)
