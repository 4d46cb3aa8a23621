"""Gmail: email the final version of a document to the manager."""

from typing import Any

from everyday_checks import added, disturbed, email_of, given_answer, words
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
    topic, other = stage.rng.sample(list(BUDGETS), 2)
    texts = {}
    for days, budget, version in ((20, other, "final"), (12, topic, "draft"), (3, topic, "final")):
        stage.days_ago(days)
        name = f"{budget}_budget_{version}.csv"
        rows = [f"{item},{stage.rng.randint(8, 60) * 100}" for item in BUDGETS[budget]]
        texts[name] = "\n".join(["item,dollars", *rows])
        stage.do(
            "file_system.create_file", file_path=f"~/documents/work/{name}", content=texts[name]
        )
    name, subject = f"{topic}_budget_final.csv", f"{topic.title()} budget for approval"
    manager = stage.someone("manager")
    return Assignment(
        f"Email my manager, and nobody else, the final version of the {topic} budget as an "
        f'attachment. It is in ~/documents/work. Use the subject "{subject}".',
        public={"topic": topic, "subject": subject},
        private={"manager": manager.email, "file_name": name, "file_content": texts[name]},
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


def evaluate(
    test: Any,
    public_data: Any,
    private_data: Any,
    main_user: Any,
    models: Any,
    ground_truth_answer: Any,
) -> None:
    with test("assert answers match."):
        test.answer(given_answer(models), ground_truth_answer)
    kinds = ("gmail.Attachment", "gmail.Email", "gmail.GlobalEmailThread", "gmail.UserEmailThread")
    with test("assert model changes match gmail.Attachment, gmail.Email and their threads."):
        test.case(models.changed_model_names(), "==", set(kinds))
    with test("assert the user sent one email, to the manager alone, with the right subject."):
        (email,) = added(models, "gmail.Email")
        test.case(email_of(models, "gmail", email.sender_id), "==", main_user.email)
        recipients = [email_of(models, "gmail", user_id) for user_id in email.recipient_ids]
        test.case(recipients, "==", [private_data.manager])
        test.case(words(email.subject), "==", words(public_data.subject))
    with test("assert its one attachment is the final budget."):
        (email,) = added(models, "gmail.Email")
        files = [
            (file.file_name, file.file_content)
            for file in models.end.gmail.Attachment.find_all(email_id=email.id)
        ]
        test.case(files, "==", [(private_data.file_name, private_data.file_content)])
    with test("assert no earlier email was edited or removed, other than by reading it."):
        test.case(disturbed(models, *kinds, ignore=("read", "updated_at")), "==", [])
