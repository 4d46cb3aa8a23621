"""Todoist: add a chore to the shared project, and assign it to a roommate."""

from typing import Any

from everyday_expect import Expect, says
from everyday_history import HOUSEHOLD
from everyday_stage import Assignment, Stage, days_ahead, spoken
from everyday_steps import every_page, log_in, only

DIFFICULTY = 1
CHORES = ["Defrost the freezer", "Clean the oven", "Wash the windows", "Return the spare key"]


def set_up(stage: Stage) -> Assignment:
    title = stage.pick(CHORES)
    other = stage.rng.choice([chore for chore in CHORES if chore != title])
    stage.days_ago(stage.rng.randint(8, 20))
    decoy = stage.do("todoist.create_project", name=f"{HOUSEHOLD} wish list")
    stage.do("todoist.create_task", project_id=decoy["project_id"], title="Find a bigger sofa")
    household = only(stage.do("todoist.show_projects"), name=HOUSEHOLD)
    stage.do("todoist.create_task", project_id=household["project_id"], title=other)
    roommate, due = stage.someone("roommate"), days_ahead(stage.rng.randint(2, 12))
    priority = stage.rng.choice(["high", "low"])
    return Assignment(
        f'Add "{title}" to our "{HOUSEHOLD}" project in Todoist, due {spoken(due)}, with '
        f"{priority} priority, and assign it to my roommate {roommate.first_name}.",
        public={
            "project": HOUSEHOLD,
            "title": title,
            "due": f"{due:%Y-%m-%d}",
            "priority": priority,
            "roommate": roommate.first_name,
        },
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "todoist")
    project = only(
        every_page(apis.todoist.show_projects, access_token=token), name=public["project"]
    )
    roommate = only(
        [p for p in project["collaborators"] if p["name"].split()[0] == public["roommate"]]
    )
    task = apis.todoist.create_task(
        project_id=project["project_id"],
        title=public["title"],
        due_date=public["due"],
        priority=public["priority"],
        access_token=token,
    )
    apis.todoist.assign_or_unassign_task(
        task_id=task["task_id"], assignee_email=roommate["email"], access_token=token
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the chore is in the project, with its date, its priority and its assignee"):
        expect.added(
            "todos",
            project=facts.project,
            title=says(facts.title),
            due=facts.due,
            priority=facts.priority,
            assignee=facts.roommate,
            done=False,
        )
