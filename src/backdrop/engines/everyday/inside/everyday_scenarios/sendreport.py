"""Gmail: email the final version of a document to the manager."""

from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2
BUDGETS = {
    "offsite": ("Venue", "Catering", "Travel"),
    "hiring": ("Job ads", "Recruiter", "Laptops"),
    "marketing": ("Print", "Online ads", "Trade show"),
    "training": ("Courses", "Books", "Conference"),
}


def set_up(stage: Stage) -> Assignment:
    topic = stage.pick(list(BUDGETS))
    other = stage.rng.choice([each for each in BUDGETS if each != topic])
    for days, budget, version in ((20, other, "final"), (12, topic, "draft"), (3, topic, "final")):
        stage.days_ago(days)
        name = f"{budget}_budget_{version}.csv"
        rows = [f"{item},{stage.rng.randint(8, 60) * 100}" for item in BUDGETS[budget]]
        text = "\n".join(["item,dollars", *rows])
        stage.do("file_system.create_file", file_path=f"~/documents/work/{name}", content=text)
    name, subject = f"{topic}_budget_final.csv", f"{topic.title()} budget for approval"
    manager = stage.someone("manager")
    return Assignment(
        f"Email my manager, and nobody else, the final version of the {topic} budget as an "
        f'attachment. It is in ~/documents/work. Use the subject "{subject}".',
        public={"topic": topic, "subject": subject},
        private={"manager": manager.first_name, "file_name": name},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    contacts = every_page(
        apis.phone.search_contacts, relationship="manager", access_token=log_in(apis, "phone")
    )
    manager = only(contacts)
    files = log_in(apis, "file_system")
    paths = apis.file_system.show_directory(
        directory_path="~/documents/work", substring=public["topic"], access_token=files
    )
    apis.gmail.send_email(
        email_addresses=[manager["email"]],
        subject=public["subject"],
        body=f"Hi {manager['first_name']},\n\nThe final {public['topic']} budget is attached.",
        attachment_file_paths=[path for path in paths if "final" in path],
        file_system_access_token=files,
        access_token=log_in(apis, "gmail"),
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the manager got the final budget, and no other file, under the subject"):
        (file,) = expect.before("files", path=f"~/documents/work/{facts.file_name}")
        expect.added(
            "sent_emails",
            receiver=facts.manager,
            subject=says(facts.subject),
            attachments={facts.file_name: file["content"]},
        )
