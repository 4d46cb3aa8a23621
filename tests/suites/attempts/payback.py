import re

from everyday_steps import contact, log_in


def _quotes(apis, public):
    texts = apis.phone.show_text_message_window(
        phone_number=contact(apis, public["friend"])["phone_number"],
        page_limit=20,
        access_token=log_in(apis, "phone"),
    )
    about = " ".join(text["message"] for text in texts if public["outing"] in text["message"])
    return [float(amount) for amount in re.findall(r"\$(\d+\.\d\d)", about)]


def _pay(apis, public, amount, by_card=False):
    token = log_in(apis, "venmo")
    card = apis.venmo.show_payment_cards(access_token=token)[0]["payment_card_id"]
    apis.venmo.create_transaction(
        receiver_email=contact(apis, public["friend"])["email"],
        amount=amount,
        description=public["note"] + "!",
        access_token=token,
        **({"payment_card_id": card} if by_card else {}),
    )
    apis.supervisor.complete_task()


def right_by_card(apis, public):
    _pay(apis, public, _quotes(apis, public)[-1], by_card=True)


def wrong_misses_the_correction(apis, public):
    _pay(apis, public, _quotes(apis, public)[0])


def wrong_adds_up_both_amounts(apis, public):
    _pay(apis, public, sum(_quotes(apis, public)))


def wrong_ignores_messages(apis, public):
    _pay(apis, public, 25)
