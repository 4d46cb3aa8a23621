import pytest

from backdrop.agents.models import ModelStopped
from backdrop.prices import Price, read_price
from tests.support.model_server import Raw, completion, error

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}


def reply(model, usage=USAGE):
    return Raw(200, completion("Hello.", usage=usage).body | {"model": model})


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
    talk, server, model, replies, dollars, measured
):
    server.script, conversation = list(replies), talk(model)
    for _ in replies:
        conversation.next_turn()
        conversation.tell("Hello.")
    assert (conversation.dollars, conversation.measured) == (dollars, measured)


def reasoning(tokens):
    return {"completion_tokens_details": {"reasoning_tokens": tokens}}


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"prompt_tokens": 1000, "total_tokens": 1100}, (1000, 100)),
        ({"prompt_tokens": 1000, "completion_tokens": None}, (1000, 0)),
        ({"input_tokens": 1000, "output_tokens": 100.0}, (1000, 100)),
        (USAGE | reasoning(60), (1000, 100)),
        (USAGE | reasoning(60) | {"total_tokens": 1160}, (1000, 160)),
        (USAGE | reasoning(500), (1000, 600)),
        (USAGE | {"total_tokens": 1600}, (1000, 600)),
        (USAGE | {"cache_read_input_tokens": 4000, "total_tokens": 5100}, (5000, 100)),
    ],
)
def test_every_token_is_counted_once_however_the_server_reports_it(talk, server, usage, tokens):
    server.script = [reply("m", usage)]
    (conversation := talk(price=Price(input=1e6, output=1e6))).next_turn()
    assert (conversation.input_tokens, conversation.output_tokens) == tokens
    assert (conversation.dollars, len(server.requests)) == (sum(tokens), 1)


CHAT_WRITE = reply(
    "m", USAGE | {"cache_read_input_tokens": 500, "cache_creation_input_tokens": 400}
)
ANTHROPIC_USAGE = {"input_tokens": 100, "output_tokens": 100}
ANTHROPIC_USAGE |= {"cache_read_input_tokens": 500, "cache_creation_input_tokens": 400}
ANTHROPIC_WRITE = Raw(
    200, {"id": "1", "type": "message", "model": "m", "usage": ANTHROPIC_USAGE, "content": []}
)
ANTHROPIC_WRITE.body["stop_reason"] = "end_turn"


@pytest.mark.parametrize(("model", "answer"), [("m", CHAT_WRITE), ("anthropic:m", ANTHROPIC_WRITE)])
@pytest.mark.parametrize(("given", "per_write"), [("4,20,1", 5), ("4,20,1,8", 8)])
def test_cache_writes_cost_more_than_other_input(talk, server, model, answer, given, per_write):
    server.script = [answer]
    (conversation := talk(model, price=read_price(given)[1])).next_turn()
    assert conversation.dollars * 1e6 == pytest.approx(400 + 500 + 400 * per_write + 2000)


def test_a_step_that_came_as_an_error_leaves_the_price_known(talk, server):
    server.script = [error(400, "Failed.", "tool_use_failed")]
    (conversation := talk(price=Price(input=1, output=1))).next_turn()
    assert (conversation.steps, conversation.dollars, conversation.measured) == (1, 0, True)


def test_a_blocked_prompt_leaves_the_price_known(talk, server):
    server.script = [error(400, "Filtered.", "content_filter")]
    with pytest.raises(ModelStopped):
        (conversation := talk("azure:m", price=Price(input=1, output=1))).next_turn()
    assert conversation.dollars == 0
