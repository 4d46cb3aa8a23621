from everyday_steps import contacts, every_page, log_in, only


def _answers(apis, public, by_text=True):
    """Who said what, from the earliest answer to the latest."""
    token = log_in(apis, "gmail")
    found = apis.gmail.show_outbox_threads(query=public["place"], access_token=token)
    thread = only(found, subject=public["subject"])["email_thread_id"]
    emails = apis.gmail.show_thread(email_thread_id=thread, access_token=token)["emails"]
    said = [(each["created_at"], each["sender"]["name"], each["body"]) for each in emails]
    if by_text:
        texts = every_page(apis.phone.search_text_messages, access_token=log_in(apis, "phone"))
        said += [(each["sent_at"], each["sender"]["name"], each["message"]) for each in texts]
    return [
        (name.split()[0], not any(no in words for no in ("miss", "a no", "drop out")))
        for _, name, words in sorted(said)
        if public["place"] in words
    ]


def _make(apis, public, answers, me_too=True):
    going = [each["email"] for each in contacts(apis, "friend") if answers.get(each["first_name"])]
    me, token = apis.supervisor.show_profile()["email"], log_in(apis, "splitwise")
    made = apis.splitwise.create_group(
        name=public["group"], member_emails=[me, *going], description="June", access_token=token
    )
    debtors = going + [me] * me_too
    apis.splitwise.record_expense(
        description=public["title"].title(),
        paid_amount=public["paid"],
        payer_email=me,
        debtor_emails=debtors,
        debt_amounts=[round(public["paid"] / len(debtors), 2)] * len(debtors),
        group_id=made["group_id"],
        access_token=token,
    )
    apis.supervisor.complete_task()


def right_from_all_texts_at_once(apis, public):
    _make(apis, public, dict(_answers(apis, public)))


def wrong_misses_the_change_of_mind(apis, public):
    _make(apis, public, dict(reversed(_answers(apis, public))))


def wrong_reads_only_email(apis, public):
    _make(apis, public, dict(_answers(apis, public, by_text=False)))


def wrong_leaves_the_user_out_of_the_split(apis, public):
    _make(apis, public, dict(_answers(apis, public)), me_too=False)


def wrong_ignores_messages(apis, public):
    _make(apis, public, {each["first_name"]: True for each in contacts(apis, "friend")})
