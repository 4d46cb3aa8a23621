from everyday_steps import contacts, every_page, log_in


def _invite(apis, public, people, skip=True):
    token = log_in(apis, "phone")
    for person in people:
        if not (skip and person["first_name"] == public["away"]):
            apis.phone.send_text_message(
                phone_number=person["phone_number"], message=public["message"], access_token=token
            )
    apis.supervisor.complete_task()


def right_from_all_contacts(apis, public):
    everyone = every_page(apis.phone.search_contacts, access_token=log_in(apis, "phone"))
    _invite(apis, public, [each for each in everyone[::-1] if "friend" in each["relationships"]])


def wrong_invites_the_one_abroad(apis, public):
    _invite(apis, public, contacts(apis, "friend"), skip=False)


def wrong_reads_one_page(apis, public):
    token = log_in(apis, "phone")
    _invite(apis, public, apis.phone.search_contacts(relationship="friend", access_token=token))


def wrong_invites_roommates_too(apis, public):
    _invite(apis, public, contacts(apis, "friend") + contacts(apis, "roommate"))
