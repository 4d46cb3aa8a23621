from contextlib import closing

import pytest

from backdrop.agents.models import Client, Conversation
from tests.support.model_server import Raw

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}


def reply(model, usage=USAGE):
    message = {"role": "assistant", "content": "Hello."}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    body = {"id": "1", "object": "chat.completion", "created": 1, "choices": [choice]}
    return Raw(200, body | {"model": model, "usage": usage})


@pytest.mark.parametrize(
    ("model", "replies", "dollars", "measured"),
    [
        # Its list price is $0.15 and $0.60 for a million tokens in and out.
        ("openai:gpt-4o-mini", [reply("gpt-4o-mini")] * 2, pytest.approx(0.00042), True),
        ("gpt-4o-mini", [reply("gpt-4o-mini")], None, True),
        ("openai:unheard-of", [reply("unheard-of")], None, True),
        ("openai:gpt-4o-mini", [reply("gpt-4o-mini", None), reply("gpt-4o-mini")], None, False),
    ],
)
def test_a_conversation_has_a_price_only_if_every_reply_has(
    server, model, replies, dollars, measured
):
    server.script = list(replies)
    with closing(Client(model, server.url)) as client:
        conversation = Conversation(client, "", [])
        for _ in replies:
            conversation.tell("Hello.")
            conversation.next_turn()
    assert (conversation.dollars, conversation.measured) == (dollars, measured)
