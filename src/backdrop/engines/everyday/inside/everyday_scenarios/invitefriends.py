"""Phone: text an invitation to every friend but one."""

from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage, days_ahead, spoken
from everyday_steps import every_page, log_in

DIFFICULTY = 2


def set_up(stage: Stage) -> Assignment:
    away = stage.someone("friend")
    city = stage.rng.choice(["Lisbon", "Toronto", "Seoul", "Mexico City"])
    stage.days_ago(stage.rng.randint(3, 6))
    stage.text(away, stage.me, f"Landed in {city}! Back in the middle of June.")
    stage.text(stage.me, away, "Have the best time. I expect food photos.")
    event = stage.pick(["Board game night", "Taco night", "Movie night", "Barbecue"])
    day, hour = spoken(days_ahead(stage.rng.randint(2, 9))), stage.rng.randint(5, 8)
    message = f"{event} at my place on {day} at {hour} pm. Hope you can come!"
    return Assignment(
        f"Text each of the friends in my phone contacts, except {away.first_name} who is abroad, "
        f'this message: "{message}"',
        public={"away": away.first_name, "message": message},
        private={"guests": [p.first_name for p in stage.contacts["friend"] if p != away]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "phone")
    for friend in every_page(apis.phone.search_contacts, relationship="friend", access_token=token):
        if friend["first_name"] != public["away"]:
            apis.phone.send_text_message(
                phone_number=friend["phone_number"], message=public["message"], access_token=token
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each friend who is in town got the invitation"):
        for name in facts.guests:
            expect.added("sent_texts", receiver=name, message=says(facts.message))
