"""Venmo: correct the amount of one pending request among similar ones."""

from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in

DIFFICULTY = 1
ACTIVITIES = ["Tennis court", "Karaoke room", "Bowling lane", "Sauna booking", "Rehearsal room"]
FAVORS = ["Phone charger", "Burrito", "Sunscreen", "Paperback"]


def set_up(stage: Stage) -> Assignment:
    players = stage.several("friend", 3)
    friend = stage.rng.choice(players)
    activity = stage.pick(ACTIVITIES)
    share = stage.rng.randint(36, 60) / 2
    stage.days_ago(stage.rng.randint(25, 35))
    earlier = stage.request(stage.me, friend, share - 2, activity)
    stage.pause()
    stage.call(friend, "venmo.approve_payment_request", payment_request_id=earlier)
    stage.days_ago(stage.rng.randint(4, 6))
    for player in players:
        stage.request(stage.me, player, share, activity)
        stage.pause()
    stage.days_ago(stage.rng.randint(2, 3))
    stage.request(stage.me, friend, stage.rng.randint(8, 15), stage.rng.choice(FAVORS))
    reason, amount = stage.rng.choice(
        [("brought a guest", share * 2), ("left halfway through", share / 2)]
    )
    return Assignment(
        f"I forgot that {friend.first_name} {reason}, so my pending Venmo request to "
        f"{friend.first_name} for the {activity.lower()} is wrong. Change it to ${amount:.2f}, "
        "and keep its note as it is.",
        public={"friend": friend.first_name, "activity": activity, "amount": amount},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "venmo")
    (request,) = [
        request
        for request in every_page(
            apis.venmo.show_sent_payment_requests, status="pending", access_token=token
        )
        if request["receiver"]["name"].split()[0] == public["friend"]
        and request["description"] == public["activity"]
    ]
    apis.venmo.update_payment_request(
        payment_request_id=request["payment_request_id"],
        amount=public["amount"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the friend's pending request is for the new amount"):
        request = {"receiver": facts.friend, "note": facts.activity, "status": "pending"}
        expect.edited("requests", request, amount=facts.amount, note=says(facts.activity))
