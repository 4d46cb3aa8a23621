from everyday_steps import contact, every_page, log_in


def _arrivals(apis, public):
    """In minutes of the day, as first booked and as rebooked."""
    token, sender = log_in(apis, "gmail"), contact(apis, public["sibling"])["email"]
    threads = every_page(apis.gmail.show_inbox_threads, from_email=sender, access_token=token)
    found = []
    for thread in sorted(threads, key=lambda thread: thread["created_at"]):
        body = apis.gmail.show_email(email_id=thread["email_ids"][0], access_token=token)["body"]
        if "gets in at " in body:
            hour, minute = body.split("gets in at ")[1].split()[0].split(":")
            found.append((int(hour) + 12) * 60 + int(minute))
    return found


def _get_ready(apis, public, arrival, **settings):
    token = log_in(apis, "phone")
    number = contact(apis, public["sibling"])["phone_number"]
    apis.phone.send_text_message(phone_number=number, message=public["message"], access_token=token)
    hour, minute = divmod(arrival - public["minutes"], 60)
    apis.phone.create_alarm(
        time=f"{hour:02}:{minute:02}", label=public["label"], access_token=token, **settings
    )
    apis.supervisor.complete_task()


def right_with_other_settings(apis, public):
    _get_ready(apis, public, _arrivals(apis, public)[-1], repeat_days=[], snooze_minutes=5)


def wrong_uses_the_first_booking(apis, public):
    _get_ready(apis, public, _arrivals(apis, public)[0])


def wrong_repeats_every_week(apis, public):
    _get_ready(apis, public, _arrivals(apis, public)[-1], repeat_days=["thursday"])


def wrong_ignores_messages(apis, public):
    _get_ready(apis, public, 18 * 60)
