"""Phone: move one of two alarms with the same label earlier."""

from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 1


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def set_up(stage: Stage) -> Assignment:
    label = stage.pick(["Swim practice", "Spin class", "Rowing club", "Yoga class"])
    days = stage.rng.sample(["monday", "tuesday", "wednesday", "friday", "saturday"], 2)
    times = stage.rng.sample(range(5 * 60 + 50, 6 * 60 + 50, 5), 2)
    stage.days_ago(stage.rng.randint(30, 50))
    for day, minutes in zip(days, times, strict=True):
        stage.do(
            "phone.create_alarm",
            label=label,
            time=_clock(minutes),
            repeat_days=[day],
            snooze_minutes=stage.rng.choice([5, 10]),
        )
    friend = stage.someone("friend")
    stage.text(stage.me, friend, f"Signed up for {label.lower()} with you, twice a week.")
    stage.text(friend, stage.me, "Excellent. We can be half asleep together.")
    which, shift = stage.rng.randrange(2), stage.rng.choice([15, 20, 25, 35, 40])
    return Assignment(
        f'I keep being late on {days[which].title()}s. Move the "{label}" alarm that my phone has '
        f"for that day {shift} minutes earlier, and keep its other settings.",
        public={"label": label, "day": days[which], "minutes": shift},
        private={"time": _clock(times[which] - shift)},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "phone")
    alarms = every_page(apis.phone.show_alarms, access_token=token)
    alarm = only(alarms, label=public["label"], repeat_days=[public["day"]])
    hour, minute = map(int, alarm["time"].split(":"))
    earlier = _clock(hour * 60 + minute - public["minutes"])
    apis.phone.update_alarm(alarm_id=alarm["alarm_id"], time=earlier, access_token=token)
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("that day's alarm rings earlier by the given minutes, and is otherwise the same"):
        expect.edited("alarms", {"label": facts.label, "days": [facts.day]}, time=facts.time)
