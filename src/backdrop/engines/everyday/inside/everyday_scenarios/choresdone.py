"""Todoist and Venmo: tick off the chores that the roommates say they did, and pay for each."""

import re
from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage, listed, names
from everyday_steps import contacts, every_page, log_in, only

DIFFICULTY = 3
PROJECTS = ["Spring clean", "Spring cleaning", "Big spring clean", "Spring chores"]
CHORES = (
    "Scrub the oven, Wash the windows, Empty the fridge, Polish the floors, Launder the curtains, "
    "Sort the pantry, Wipe the baseboards, Shampoo the rug, Dust the bookshelves, Vacuum the sofa"
)


def set_up(stage: Stage) -> Assignment:
    name, me = stage.pick(PROJECTS), stage.me
    first, second = stage.several("roommate", 2)
    rate = stage.rng.choice([7, 8, 9, 11, 12, 14, 15])
    chores = stage.rng.sample(CHORES.split(", "), 10)
    owners = [first] * 4 + [second] * 5 + [me]
    swapped, halfway, untouched = chores[6:9]
    firsts, seconds = chores[: stage.rng.randint(1, 2)], chores[4 : 4 + stage.rng.randint(1, 2)]
    stage.days_ago(stage.rng.randint(10, 14))
    project = stage.share_project(name, [first, second], "The once-a-year jobs")
    for chore, owner in stage.rng.sample(list(zip(chores, owners, strict=True)), len(chores)):
        task = stage.do("todoist.create_task", project_id=project, title=chore)["task_id"]
        stage.do("todoist.assign_or_unassign_task", task_id=task, assignee_email=owner.email)
    stage.text(me, first, f"I'm too swamped to spring clean. Can I pay you ${rate - 2} per chore?")
    stage.text(first, me, f"Make it ${rate} per chore, for each of us, and we're in.")
    stage.text(me, first, f"Deal, ${rate} per chore.")
    stage.text(second, me, f"{first.first_name} told me what you two agreed. Works for me!")
    stage.days_ago(5)
    stage.text(first, me, f"Spring clean update: I finished {_things(firsts)}.")
    claimed = stage.rng.sample([*seconds, halfway], len(seconds) + 1)
    stage.text(second, me, f"Today I got through {_things(claimed)}. My back hurts.")
    stage.text(second, me, f"Haven't started on {_things([untouched])} yet.")
    stage.days_ago(stage.rng.randint(2, 4))
    swap = f"That was on {second.first_name}'s list, but I'm the one who did it."
    stage.text(first, me, f"I also finished {_things([swapped])}. {swap}")
    regret = "That job is only half done, so don't count it."
    stage.text(second, me, f"I spoke too soon about {_things([halfway])}. {regret}")
    done = {first.first_name: [*firsts, swapped], second.first_name: seconds}
    return Assignment(
        f"My roommates {listed(names(stage.contacts['roommate']))} have texted me about which "
        f'spring cleaning chores they finished. Mark those as completed in the "{name}" project in '
        "Todoist. Then send each of them one Venmo payment for the chores they finished, at the "
        f'rate per chore that we agreed by text, with the note "{name}".',
        public={"project": name, "note": name},
        private={"rate": rate, "done": done},
    )


def _things(chores: list[str]) -> str:
    """As in "the oven and the rug"."""
    return listed([chore.split(" ", 1)[1] for chore in chores])


def solve(apis: Any, public: dict[str, Any]) -> None:
    token, chats = log_in(apis, "phone"), {}
    for roommate in contacts(apis, "roommate"):
        number = roommate["phone_number"]
        texts = every_page(apis.phone.search_text_messages, phone_number=number, access_token=token)
        chats[roommate["email"]] = "\n".join(text["message"] for text in texts)
    rate = int(only(re.findall(r"Deal, \$(\d+) per chore", "\n".join(chats.values()))))
    token, venmo = log_in(apis, "todoist"), log_in(apis, "venmo")
    projects = every_page(apis.todoist.show_projects, access_token=token)
    project = only(projects, name=public["project"])["project_id"]
    tasks = apis.todoist.show_tasks(project_id=project, access_token=token)["no_section_tasks"]
    for email, chat in chats.items():
        claims = " ".join(re.findall(r"I (?:finished|also finished|got through) ([^.]+)", chat))
        things = {*re.findall(r"the (\w+)", claims)} - {*re.findall(r"soon about the (\w+)", chat)}
        done = [task for task in tasks if task["title"].split()[-1] in things]
        for task in done:
            apis.todoist.update_task(task_id=task["task_id"], is_completed=True, access_token=token)
        apis.venmo.create_transaction(
            receiver_email=email,
            amount=rate * len(done),
            description=public["note"],
            access_token=venmo,
        )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the chores that the roommates finished are completed"):
        for chores in facts.done.values():
            for chore in chores:
                expect.edited("todos", {"project": facts.project, "title": chore}, done=True)
    with expect("each roommate is paid the agreed rate for the chores they did, with the note"):
        for name, chores in facts.done.items():
            amount = float(facts.rate * len(chores))
            expect.added("payments", receiver=name, amount=amount, note=says(facts.note))
