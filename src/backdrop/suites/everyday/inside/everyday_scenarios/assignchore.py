"""Todoist: add a chore to the shared project, and assign it to a roommate."""

from typing import Any

from everyday_checks import added, disturbed, email_of, given_answer, words
from everyday_history import HOUSEHOLD
from everyday_stage import Assignment, Stage, days_ahead, spoken
from everyday_steps import every_page, log_in, only

DIFFICULTY = 1
CHORES = ["Defrost the freezer", "Clean the oven", "Wash the windows", "Return the spare key"]


def set_up(stage: Stage) -> Assignment:
    title, other = stage.rng.sample(CHORES, 2)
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
        private={"assignee": roommate.email},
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
    with test("assert model changes match todoist.Notification, todoist.Task."):
        test.case(models.changed_model_names(), "==", {"todoist.Notification", "todoist.Task"})
    with test("assert there is one new task, open, in the project and with the right title."):
        (task,) = added(models, "todoist.Task")
        test.case(models.end.todoist.Project.by_id(task.project_id).name, "==", public_data.project)
        test.case((words(task.title), task.is_completed), "==", (words(public_data.title), False))
    with test("assert it has the right due date and priority."):
        (task,) = added(models, "todoist.Task")
        test.case(task.due_date.strftime("%Y-%m-%d"), "==", public_data.due)
        test.case(task.priority, "==", public_data.priority)
    with test("assert it is assigned to the roommate."):
        (task,) = added(models, "todoist.Task")
        test.case(email_of(models, "todoist", task.assignee_id), "==", private_data.assignee)
    with test("assert no earlier task or notification was edited or removed."):
        # Adding a task at the top of the list renumbers the others.
        test.case(disturbed(models, "todoist.Task", ignore=("order_index",)), "==", [])
        test.case(disturbed(models, "todoist.Notification", ignore=("read",)), "==", [])
