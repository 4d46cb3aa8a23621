from everyday_steps import every_page, log_in


def _alarms(apis, public):
    """The token, and the two alarms with the label, the wanted one first."""
    token = log_in(apis, "phone")
    alarms = every_page(apis.phone.show_alarms, access_token=token)
    alike = [alarm for alarm in alarms if alarm["label"] == public["label"]]
    return token, sorted(alike, key=lambda alarm: public["day"] not in alarm["repeat_days"])


def _earlier(alarm, minutes):
    hour, minute = divmod(int(alarm["time"][:2]) * 60 + int(alarm["time"][3:]) - minutes, 60)
    return f"{hour:02}:{minute:02}"


def _recreate(apis, public, kept):
    token, (alarm, _) = _alarms(apis, public)
    apis.phone.delete_alarm(alarm_id=alarm["alarm_id"], access_token=token)
    settings = {name: alarm[name] for name in kept}
    apis.phone.create_alarm(time=_earlier(alarm, public["minutes"]), access_token=token, **settings)
    apis.supervisor.complete_task()


def right_by_recreating_it(apis, public):
    _recreate(apis, public, ["label", "repeat_days", "snooze_minutes", "vibration"])


def wrong_loses_the_snooze(apis, public):
    _recreate(apis, public, ["label", "repeat_days"])


def wrong_moves_both(apis, public):
    token, alarms = _alarms(apis, public)
    for alarm in alarms:
        time = _earlier(alarm, public["minutes"])
        apis.phone.update_alarm(alarm_id=alarm["alarm_id"], time=time, access_token=token)
    apis.supervisor.complete_task()
