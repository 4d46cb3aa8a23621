"""Todoist: add the user's action items from the manager's minutes, as later corrected."""

import re
from typing import Any

from everyday_expect import Expect, mentions
from everyday_stage import Assignment, Stage, days_ahead, spoken
from everyday_steps import contacts, every_page, log_in, only

DIFFICULTY = 3
MEETINGS = ["roadmap review", "budget meeting", "launch check-in", "operations sync"]
ACTIONS = (
    "Draft the pricing proposal; Update the hiring plan; Get three supplier quotes; "
    "Rewrite the refund policy; Schedule the user interviews; Audit the software licenses; "
    "Prepare the board summary; Clean up the sales pipeline; Circulate the revised forecast; "
    "Test the backup process; Outline the partner newsletter; Renew the support contract"
)
MONTHS = {"May": "05", "June": "06"}


def set_up(stage: Stage) -> Assignment:
    meeting, me, manager = stage.pick(MEETINGS), stage.me, stage.someone("manager")
    team, age = stage.several("coworker", 3), stage.rng.randint(8, 10)
    *actions, stale, rumored = stage.rng.sample(ACTIONS.split("; "), 11)
    plain, also_plain, moved, gained, lost, present = actions[:6]
    owners = dict(zip(actions, [me, me, me, team[0], me, me, *team], strict=True))
    # Weekdays, and never Memorial Day.
    days = [days_ahead(day) for day in range(4, 30) if day % 7 not in (2, 3) and day != 11]
    *dates, new_date, rumored_date = stage.rng.sample(days, len(actions) + 2)
    due, everyone = dict(zip(actions, dates, strict=True)), [me, *team]
    name = stage.rng.choice(["Work", "Follow-ups", "Meeting actions"])
    stage.days_ago(age + 21)
    line = f"- {me.first_name}: {stale} (due {spoken(days_ahead(-age - 7))})"
    subject = f"Minutes of the {meeting} on {spoken(stage.now)}"
    stage.email(manager, everyone, subject, f"A short one today.\n\nAction items:\n{line}")
    project = stage.do("todoist.create_project", name=name)["project_id"]
    old = stage.do("todoist.create_task", project_id=project, title=stale)["task_id"]
    stage.do("todoist.update_task", task_id=old, is_completed=True)
    stage.days_ago(age)
    date = spoken(stage.now)
    line = f"- {me.first_name}: {rumored} (due {spoken(rumored_date)})"
    rough = f"I had to leave early, so go by the official minutes. All I caught was:\n{line}"
    stage.email(team[1], [me], f"My notes from the {meeting} on {date}", rough)
    lines = [f"- {owners[a].first_name}: {a} (due {spoken(due[a])})" for a in actions]
    stage.rng.shuffle(lines)
    minutes = "\n".join(["We agreed to keep this quarter's targets.\n\nAction items:", *lines])
    stage.email(manager, everyone, f"Minutes of the {meeting} on {date}", minutes)
    entry = {"title": present, "due_date": f"{due[present]:%Y-%m-%d}"}
    stage.do("todoist.create_task", project_id=project, **entry)
    stage.days_ago(age - 2)
    corrections = (
        f'I got three things wrong.\n"{moved}" is due {spoken(new_date)}.\n'
        f'"{gained}" belongs to {me.first_name}, not {team[0].first_name}.\n'
        f'"{lost}" belongs to {team[2].first_name}, not {me.first_name}.\nAll else stands.'
    )
    stage.email(manager, everyone, f"Corrections for the {meeting} on {date}", corrections)
    due[moved] = new_date
    return Assignment(
        f"My manager emailed the minutes of the {meeting} on {date}, and may have corrected them "
        f'since. Add the action items that are mine to my "{name}" project in Todoist, each as its '
        "own to-do, worded as in the minutes and with its due date set. Skip any that are already "
        "there.",
        public={"meeting": meeting, "date": date, "project": name},
        private={"todos": [[a, f"{due[a]:%Y-%m-%d}"] for a in (plain, also_plain, moved, gained)]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token, manager = log_in(apis, "gmail"), only(contacts(apis, "manager"))["email"]
    text = "\n".join(
        apis.gmail.show_email(email_id=each["email_ids"][0], access_token=token)["body"]
        for each in every_page(
            apis.gmail.show_inbox_threads, from_email=manager, access_token=token
        )
        if each["subject"].endswith(f"{public['meeting']} on {public['date']}")
    )
    minutes = re.findall(r"- (\w+): (.+) \(due \w+, (\w+ \d+)\)", text)
    owners = {action: owner for owner, action, _ in minutes}
    owners.update(re.findall(r'"(.+)" belongs to (\w+)', text))
    dates = {action: date for _, action, date in minutes}
    dates.update(re.findall(r'"(.+)" is due \w+, (\w+ \d+)', text))
    token, me = log_in(apis, "todoist"), apis.supervisor.show_profile()["first_name"]
    projects = every_page(apis.todoist.show_projects, access_token=token)
    project = only(projects, name=public["project"])["project_id"]
    tasks = apis.todoist.show_tasks(project_id=project, access_token=token)["no_section_tasks"]
    for action, owner in owners.items():
        if owner == me and action not in [task["title"] for task in tasks]:
            month, day = dates[action].split()
            due = f"2023-{MONTHS[month]}-{int(day):02}"
            apis.todoist.create_task(
                project_id=project, title=action, due_date=due, access_token=token
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each of the user's missing action items is in the project, with its due date"):
        for title, due in facts.todos:
            expect.added("todos", project=facts.project, title=mentions(title), due=due, done=False)
