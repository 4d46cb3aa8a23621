"""Gmail: tell the manager which of the user's to-dos in a shared Todoist project are done."""

from typing import Any

from everyday_expect import Expect, mentions, says
from everyday_stage import Assignment, Stage
from everyday_steps import contacts, every_page, log_in, only

DIFFICULTY = 3
PROJECTS = ["Billing upgrade", "Help center", "Warehouse tracker", "Partner portal"]
TODOS = [
    "Interview the support team",
    "Write the requirements",
    "Compare the three vendors",
    "Sketch the main screens",
    "Set up the test server",
    "Import the old records",
    "Run the security review",
    "Fix the login errors",
    "Record the tutorial video",
    "Train the sales staff",
    "Translate the welcome page",
    "Measure the loading times",
    "Agree on the launch date",
    "Archive the legacy reports",
    "Invite the first testers",
    "Estimate the running costs",
    "Document the admin settings",
]


def set_up(stage: Stage) -> Assignment:
    name, me = stage.pick(PROJECTS), stage.me
    team = stage.several("coworker", 3)
    stage.days_ago(80)
    pilot = stage.share_project(f"{name} pilot", team[:2])
    stage.days_ago(60)
    project = stage.share_project(name, team)
    sections = [
        stage.do("todoist.create_section", project_id=project, name=section)["section_id"]
        for section in ("Must have", "Nice to have")
    ]
    # Newer projects push this one off the first page.
    for other in ("Reading", "Expenses", "Career goals", "Conference ideas", "Someday"):
        stage.days_ago(stage.rng.randint(10, 50))
        stage.do("todoist.create_project", name=other)
    count = stage.rng.randint(4, 6)
    # Each to-do's project, assignee and whether it is done.
    plans = [
        *[(project, me, True)] * count,
        *[(project, me, False)] * 3,
        *((project, coworker, True) for coworker in team),
        (project, team[0], False),
        *[(pilot, me, True)] * 2,
    ]
    titles = stage.rng.sample(TODOS, len(plans))
    for turn in stage.over_weeks(range(len(plans)), len(plans)):
        home, assignee, done = plans[turn]
        section = [None, *sections][turn % 3] if home == project else None
        made = {"project_id": home, "section_id": section, "title": titles[turn]}
        task = stage.do("todoist.create_task", **made)["task_id"]
        stage.do("todoist.assign_or_unassign_task", task_id=task, assignee_email=assignee.email)
        if done:
            stage.call(assignee, "todoist.update_task", task_id=task, is_completed=True)
    subject = f"My progress on {name}"
    return Assignment(
        "Send my manager, and nobody else, one email that lists the completed to-dos assigned to "
        f'me in the "{name}" project in Todoist, with their titles written out exactly. Don\'t '
        f'name any that are still open or are other people\'s. Use the subject "{subject}".',
        public={"project": name, "subject": subject},
        private={
            "manager": stage.someone("manager").first_name,
            "done": titles[:count],
            "others": titles[count:],
        },
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "todoist")
    projects = every_page(apis.todoist.show_projects, access_token=token)
    found = apis.todoist.show_tasks(
        project_id=only(projects, name=public["project"])["project_id"],
        assignee_email=apis.supervisor.show_profile()["email"],
        is_completed=True,
        access_token=token,
    )
    tasks = found["no_section_tasks"] + [t for s in found["sections"] for t in s["tasks"]]
    manager = only(contacts(apis, "manager"))
    lines = "\n".join(f"- {task['title']}" for task in tasks)
    apis.gmail.send_email(
        email_addresses=[manager["email"]],
        subject=public["subject"],
        body=f"Hi {manager['first_name']},\n\nI have finished these:\n{lines}",
        access_token=log_in(apis, "gmail"),
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the manager got the user's finished to-dos, and no others, under the subject"):
        expect.added(
            "sent_emails",
            receiver=facts.manager,
            subject=says(facts.subject),
            body=mentions(*facts.done, but_not=tuple(facts.others)),
        )
