"""Todoist: hand a coworker the open to-dos of a shared project that fall due during a trip."""

from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage, days_ahead, spoken
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2
PROJECTS = ["Website relaunch", "Customer summit", "Annual report", "Autumn campaign"]
TODOS = [
    "Approve the printer's proofs",
    "Send the designer our feedback",
    "Update the cost estimate",
    "Collect the customer quotes",
    "Brief the photographer",
    "Check the legal wording",
    "Draft the press release",
    "Confirm the translation order",
    "Review the agency's invoice",
    "Choose the cover image",
    "Book the review meeting",
    "Tidy the shared folder",
]


def set_up(stage: Stage) -> Assignment:
    name, me = stage.pick(PROJECTS), stage.me
    cover, colleague = stage.several("coworker", 2)
    # A Monday or Tuesday, and the Wednesday or Thursday of the next week.
    first = stage.rng.choice([4, 18]) + stage.rng.randint(0, 1)
    last = first + 9
    between = stage.rng.sample([first + day for day in (1, 2, 3, 7, 8)], 5)
    stage.days_ago(stage.rng.randint(45, 60))
    project = stage.share_project(name, [cover, colleague])
    side = stage.share_project("Team admin", [cover, colleague])
    sections = [
        stage.do("todoist.create_section", project_id=project, name=section)["section_id"]
        for section in ("Content", "Production")
    ]
    handed = [first, last, *between[: stage.rng.randint(1, 2)]]
    # Each to-do's project, assignee, due day and whether it is done.
    plans = [
        *((project, me, day, False) for day in handed),
        (project, me, between[2], True),
        (project, me, first - 3, False),
        (project, me, last + 1, False),
        (project, me, None, False),
        (project, colleague, between[3], False),
        (project, None, between[4], False),
        (side, me, between[0], False),
    ]
    titles = [*stage.rng.sample(TODOS, len(plans) - 1), "Submit the timesheets"]
    for turn in stage.over_weeks(range(len(plans)), len(plans)):
        home, assignee, day, done = plans[turn]
        task = stage.do(
            "todoist.create_task",
            project_id=home,
            section_id=[None, *sections][turn % 3] if home == project else None,
            title=titles[turn],
            due_date=None if day is None else f"{days_ahead(day):%Y-%m-%d}",
        )["task_id"]
        if assignee:
            stage.do("todoist.assign_or_unassign_task", task_id=task, assignee_email=assignee.email)
        if done:
            stage.do("todoist.update_task", task_id=task, is_completed=True)
    start, end = days_ahead(first), days_ahead(last)
    return Assignment(
        f"I'm away from {spoken(start)} through {spoken(end)}, both days included. In the "
        f'"{name}" project in Todoist, reassign to my coworker {cover.first_name} every open '
        "to-do that is assigned to me and due while I'm away.",
        public={
            "project": name,
            "coworker": cover.first_name,
            "first": f"{start:%Y-%m-%d}",
            "last": f"{end:%Y-%m-%d}",
        },
        private={"titles": titles[: len(handed)]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "todoist")
    projects = every_page(apis.todoist.show_projects, access_token=token)
    project = only(projects, name=public["project"])
    emails = {each["name"].split()[0]: each["email"] for each in project["collaborators"]}
    found = apis.todoist.show_tasks(
        project_id=project["project_id"],
        assignee_email=apis.supervisor.show_profile()["email"],
        is_completed=False,
        min_due_date=public["first"],
        max_due_date=public["last"],
        access_token=token,
    )
    for task in found["no_section_tasks"] + [t for s in found["sections"] for t in s["tasks"]]:
        apis.todoist.assign_or_unassign_task(
            task_id=task["task_id"], assignee_email=emails[public["coworker"]], access_token=token
        )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the coworker has the user's open to-dos that are due during the trip"):
        for title in facts.titles:
            todo = {"project": facts.project, "title": title}
            expect.edited("todos", todo, assignee=facts.coworker)
