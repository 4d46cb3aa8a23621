"""Every row of the classification, with what a real server sends for it."""

import json
import socket

import pytest

from backdrop.agents.base import Halt, Misconfigured, Outage, Unmetered
from backdrop.agents.models import ModelStopped, client
from backdrop.agents.models.classification import RULES, classify
from backdrop.trace import RunWarning
from tests.support.model_server import HANG_UP, Raw, Say, completion, error, use

HALF = "I will now add Char"
CALL = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
PAGE = "<html><head><title>403 Forbidden</title></head><body>nginx</body></html>"
PER_MINUTE = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000."


def openrouter(code, message, status=None, **metadata):
    return Raw(status or code, {"error": {"code": code, "message": message, "metadata": metadata}})


def anthropic(status, message, kind="invalid_request_error"):
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return "anthropic:m", Raw(status, body)


def anthropic_reply(reason):
    usage = {"input_tokens": 100, "output_tokens": 10}
    body = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    text = [{"type": "text", "text": HALF}]
    return "anthropic:m", Raw(200, body | {"content": text, "stop_reason": reason})


def responses(status, **fields):
    body = {"id": "1", "object": "response", "created_at": 1, "model": "m", "output": []}
    return "openai-responses:m", Raw(200, body | {"status": status, **fields})


def google(code, status, message, **more):
    return Raw(code, [{"error": {"code": code, "message": message, "status": status, **more}}])


def bedrock(status, code, message):
    return "anthropic:m", Raw(status, {"message": message}, {"x-amzn-errortype": code})


def litellm(status, message, kind=None):
    return Raw(status, {"error": {"message": message, "type": kind, "code": str(status)}})


def flat(message, status=400):
    """As SGLang and earlier versions of vLLM send it."""
    return Raw(status, {"object": "error", "message": message, "code": 400})


def tgi(status, message, kind="validation"):
    return Raw(status, {"error": message, "error_type": kind})


def llama_cpp(code, message, kind="server_error", **more):
    return Raw(code, {"error": {"code": code, "message": message, "type": kind, **more}})


def groq(code, generation):
    body = {"message": "Failed.", "type": "invalid_request_error", "code": code}
    return Raw(400, {"error": body | {"failed_generation": generation}})


# What happens after one good reply, and for each row of the table, the answers that it must take.
# fmt: off
CASES = {
    "told to the model": {
        "groq-bad-call": [groq("tool_use_failed", "<function=look prompt is too long>"), groq("output_parse_failed", "")],
        "relayed-bad-call": [litellm(400, 'litellm.BadRequestError: GroqException - {"error":{"code":"tool_use_failed"}}')],
        "ollama-bad-call": [
            error(500, "error parsing tool call: raw='{\"a\":', err=unexpected end of JSON input", "api_error"),
            error(500, "XML syntax error on line 35: element <parameter> closed by </function>", "api_error"),
        ],
        "llama-cpp-bad-call": [
            llama_cpp(500, "The model produced output that does not match the expected peg-native format"),
            llama_cpp(500, "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101] parse error at line 1, column 2"),
        ],
        "bedrock-bad-call": [bedrock(424, "ModelErrorException", "Model produced invalid sequence as part of ToolUse.")],
        "malformed-call": [
            completion(None, "function_call_filter: MALFORMED_FUNCTION_CALL"),
            completion("", "error", native_finish_reason="MALFORMED_FUNCTION_CALL"),
            ("openrouter:a/b", completion("", "error", native_finish_reason="MALFORMED_FUNCTION_CALL")),
        ],
    },
    "context_overflow": {
        "overflow-code": [
            error(400, "Your input exceeds the context window of this model.", "context_length_exceeded"),
            llama_cpp(400, "request (832 tokens) exceeds the available context size (512 tokens), try increasing it", "exceed_context_size_error", n_prompt_tokens=832, n_ctx=512),
            responses("failed", error={"code": "context_length_exceeded", "message": "Too long."}),
        ],
        "openai-overflow": [
            openrouter(400, "This endpoint's maximum context length is 131072 tokens.", status=200),
            flat("Input length (9000) exceeds model's maximum context length (8192).", status=200),
            flat("'max_tokens' or 'max_completion_tokens' is too large: 900. This model's maximum context length is 4096 tokens and your request has 3900 input tokens"),
        ],
        "anthropic-overflow": [
            anthropic(400, "input length and `max_tokens` exceed context limit: 174167 + 64000 > 200000"),
            openrouter(400, "Provider returned error", raw=json.dumps({"error": {"message": "prompt is too long: 202609 tokens > 200000 maximum"}})),
        ],
        "google-overflow": [google(400, "INVALID_ARGUMENT", "The input token count (185586) exceeds the maximum number of tokens allowed (131072).")],
        "bedrock-overflow": [bedrock(400, "ValidationException", "Input is too long for requested model.")],
        "litellm-overflow": [litellm(400, "litellm.ContextWindowExceededError: litellm.BadRequestError: too long")],
        "vllm-overflow": [
            flat("The decoder prompt (length 9000) is longer than the maximum model length of 8192."),
            flat("max_tokens must be at least 1, got -186."),
        ],
        "sglang-overflow": [
            flat("The input (9000 tokens) is longer than the model's context length (8192 tokens)."),
            flat("Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens)."),
        ],
        "tgi-overflow": [
            tgi(422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 4000 `inputs` tokens and 100 `max_new_tokens`"),
            tgi(422, "Input validation error: `inputs` must have less than 4096 tokens. Given: 5000"),
        ],
        "ollama-overflow": [
            error(400, "the prompt is longer than the context length currently available to the model; shorten the prompt"),
            error(400, "prompt too long; exceeded max context length by 100 tokens"),
        ],
        "llama-cpp-overflow": [litellm(500, "OpenAIException - request (9000 tokens) exceeds the available context size (8192 tokens)")],
        "lm-studio-overflow": [Raw(400, {"error": "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens"})],
        "window-filled-by-reply": [anthropic_reply("model_context_window_exceeded")],
    },
    "refusal": {
        "safety-code": [
            error(403, "Stopped.", "misalignment_policy_violation"),
            error(400, "Flagged.", "bio_policy"),
            error(400, "Flagged.", "cyber_policy"),
            error(400, "The response was filtered.", "content_filter"),
            responses("failed", error={"code": "bio_policy", "message": "Flagged."}),
            completion(HALF, "error", error={"code": 403, "message": "No.", "metadata": {"error_type": "content_policy_violation"}}),
        ],
        "safety-words": [
            error(400, "Invalid prompt: your prompt was flagged as potentially violating our usage policy.", "invalid_prompt"),
            openrouter(403, "Request blocked: prompt injection patterns detected", patterns=["ignore all previous instructions"]),
            openrouter(403, "Your chosen model requires moderation and your input was flagged", flagged_input="Budget has been exceeded"),
            anthropic(400, "Output blocked by content filtering policy"),
            litellm(400, "litellm.ContentPolicyViolationError: AzureException"),
        ],
        "withheld-reply": [
            Say(filtered=True),
            completion(HALF, "guardrail_intervened"),
            anthropic_reply("refusal"),
            responses("incomplete", incomplete_details={"reason": "content_filter"}),
            ("azure:m", error(400, "The response was filtered.", "content_filter")),
        ],
    },
    "retried": {
        "shared-window-full": [llama_cpp(500, "Context size has been exceeded.")],
        "subscription-pending": [bedrock(403, "MPAgreementBeingCreated", "Try again after 15 minutes.")],
        "failed-generation": [
            completion(HALF, "error"),
            completion(None, "abort"),
            completion(HALF, "abort", calls=[CALL]),
            completion(HALF, "insufficient_system_resource"),
            completion(HALF, "stop", error={"message": "The upstream hung up."}),
            Raw(200, {"choices": [{"error": {"code": 502, "message": "Provider disconnected"}}]}),
            responses("cancelled"),
        ],
        "server-error": [
            llama_cpp(503, "Loading model", "unavailable_error"),
            tgi(424, "Request failed during generation: Server error", "generation"),
            openrouter(502, "Upstream error", status=200),
            Raw(502, PAGE),
        ],
        "server-error-by-code": [error(200, "Oops.", "server_error"), responses("failed", error={"code": "server_error", "message": "Oops."})],
        "no-reply": [HANG_UP, Raw(200, PAGE), Raw(200, ""), Raw(200, {"choices": []}), Raw(200, {"choices": None})],
        "nothing-generated": [completion("", None)],
    },
    "slowed": {
        "wait-for-credit": [error(402, "In-flight budget exhausted", retry_after=2)],
        "rate-limit": [
            error(429, "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 4000.", "rate_limit_exceeded"),
            bedrock(429, "ThrottlingException", "Too many tokens, please wait before trying again."),
            google(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan and billing details."),
            anthropic(529, "Overloaded", "overloaded_error"),
            error(498, "Flex tier capacity exceeded", "capacity_exceeded"),
            openrouter(429, "Rate-limited upstream", status=200),
        ],
        "rate-limit-by-code": [anthropic(200, "Overloaded", "overloaded_error")],
        "known-rate-limit": [error(503, "The model is overloaded.")],
    },
    Outage: {
        "proxy-page": [Raw(403, PAGE), Raw(404, PAGE)],
        "request-above-rate-limit": [error(429, PER_MINUTE, "rate_limit_exceeded"), error(413, PER_MINUTE, "rate_limit_exceeded")],
        "filter-down": [error(400, "The contents are not filtered", "content_filter_error")],
        None: [
            error(400, "Unsupported role.", "invalid_prompt"),
            error(400, "Something new."),
            error(200, "Something new."),
            openrouter(400, "Something new.", status=200),
            completion(HALF, "something_new"),
            Raw(422, {"detail": [{"msg": "Field required", "input": "The prompt is too long."}]}),
        ],
    },
    Halt: {
        "budget": [
            litellm(400, "Over budget.", "budget_exceeded"),
            litellm(429, "Over budget.", "budget_exceeded"),
            error(429, "You exceeded your current quota.", "insufficient_quota"),
            openrouter(403, "Spent.", limit_source="openrouter_workspace_budget"),
        ],
        "budget-in-words": [
            litellm(401, "ExceededBudget: user=1 over budget.", "auth_error"),
            anthropic(400, "Your credit balance is too low to access the Anthropic API."),
        ],
        "daily-limit": [bedrock(429, "ThrottlingException", "Too many tokens per day, please wait before trying again.")],
        "payment-required": [openrouter(402, "This request requires more credits."), openrouter(402, "No credits.", status=200)],
        "known-quota": [bedrock(400, "ServiceQuotaExceededException", "Over the quota.")],
    },
    Misconfigured: {
        "proxy-login": [Raw(407, PAGE)],
        "lm-studio-wrong-path": [Raw(200, {"error": "Unexpected endpoint or method. (POST /chat/completions)"})],
        "max-tokens-alone": [
            flat("max_completion_tokens is too large: 9000.This model supports at most 8192 completion tokens."),
            flat("max_tokens=9000 cannot be greater than max_model_len=8192. Please request fewer output tokens."),
            tgi(422, "Input validation error: `max_new_tokens` must be <= 1024. Given: 9000"),
        ],
        "no-tool-parser": [
            flat('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
            llama_cpp(500, "tools param requires --jinja flag"),
            error(400, "registry.ollama.ai/library/gemma3:1b does not support tools"),
        ],
        "setting-rejected": [error(400, "'temperature' does not support 0 with this model.", "unsupported_value")],
        "setting-rejected-in-words": [litellm(400, "litellm.UnsupportedParamsError: openai does not support parameters")],
        "unknown-model-in-words": [litellm(400, "Invalid model name passed in model=m")],
        "unknown-model": [llama_cpp(404, "File Not Found", "not_found_error"), error(404, "The API deployment for this resource does not exist.", "DeploymentNotFound")],
        "unknown-model-by-code": [error(400, "The model `m` does not exist.", "model_not_found")],
        "bad-key": [error(401, "Incorrect API key provided."), error(403, "Your account was flagged for potential abuse."), openrouter(401, "No auth", status=200)],
        "bad-key-by-code": [google(400, "INVALID_ARGUMENT", "API key not valid.", details=[{"reason": "API_KEY_INVALID"}])],
    },
    "used": {
        "finished-reply": [
            completion("Done.", "eos_token"),
            completion("Done.", None),
            completion("Done.", ""),
            completion("Done.", error=None, content_filter_result={"error": {"code": "content_filter_error"}}),
            completion("The prompt is too long."),
            responses("incomplete", incomplete_details={"reason": "max_output_tokens"}),
        ],
        "reply-with-calls": [completion(None, "something_new", calls=[CALL])],
    },
}
# fmt: on
# These rows need other conditions than a good first reply, and have their own tests below.
TESTED_APART = {"wrong-address", "no-connection", "request-not-possible", "known-overflow"}


class Retries(Unmetered):
    def __init__(self):
        self.waits = []

    def record_retry(self, cause, slow_down, dollars):
        self.waits.append(slow_down)


@pytest.fixture
def rows(monkeypatch):
    """The name of the row that took each answer."""
    taken = []

    def spy(answer, first_contact):
        rule = classify(answer, first_contact)
        taken.append(next((name for name, each in RULES.items() if each is rule), None))
        return rule

    monkeypatch.setattr(client, "classify", spy)
    return taken


def take_second_turn(conversation):
    """Return what became of a conversation's second request, in the terms of `CASES`."""
    conversation.meter = Retries()
    (call,) = conversation.next_turn().uses
    conversation.answer(call, "A note.")
    try:
        turn = conversation.next_turn()
    except ModelStopped as stopped:
        return stopped.stop
    except Outage as outage:
        return type(outage)
    if conversation.meter.waits:
        return "retried" if conversation.meter.waits == [None] else "slowed"
    return "told to the model" if turn.error else "used"


@pytest.mark.parametrize(
    ("outcome", "row", "case"),
    [
        pytest.param(outcome, row, case, id=f"{row}-{index}")
        for outcome, named in CASES.items()
        for row, cases in named.items()
        for index, case in enumerate(cases)
    ],
)
def test_each_answer_of_a_real_server_has_its_outcome(talk, server, rows, outcome, row, case):
    model, answer = case if isinstance(case, tuple) else ("m", case)
    server.script, server.failures = [Say("Fine.")], [use("look"), answer]
    assert (take_second_turn(talk(model)), rows[1]) == (outcome, row)
    assert len(server.requests) == (3 if outcome in ("retried", "slowed") else 2)


def test_every_row_has_a_case():
    assert {row for named in CASES.values() for row in named if row} | TESTED_APART == set(RULES)


@pytest.mark.parametrize(
    ("answer", "options", "advice"),
    [
        (Raw(404, "404 page not found"), {}, "ends in /v1"),
        (flat("This model's maximum context length is 512 tokens."), {}, "longer window"),
        (completion("", "error", error={"code": "context_length_exceeded"}), {}, "longer window"),
        (error(400, "seed: Extra inputs"), {"settings": {"seed": 1}}, "rejected the setting seed"),
        (None, {"model": "openai-chat:gpt-5.6-terra"}, "rejects tools"),
    ],
)
def test_a_first_request_that_cannot_work_is_a_mistake_in_the_set_up(
    talk, server, answer, options, advice
):
    server.script = [answer]
    with pytest.raises(Misconfigured, match=advice):
        talk(**options).next_turn()
    assert len(server.requests) == (1 if answer else 0)


def test_an_overflow_that_only_pydantic_ai_knows_is_one(talk, server, rows, monkeypatch):
    monkeypatch.delitem(RULES, "openai-overflow")
    server.script = [use("look"), error(400, "This model's maximum context length is 9 tokens.")]
    assert (take_second_turn(talk()), rows[1]) == ("context_overflow", "known-overflow")


def test_a_server_that_was_never_reached_stops_the_model_after_three_tries(talk, waits):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(Halt, match="Cannot reach"):
            talk(url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1").next_turn()
    assert len(waits) == 2


@pytest.mark.parametrize(
    ("answer", "words", "tries"),
    [
        (completion(HALF, "abort"), f"abort, after: {HALF}", 7),
        (openrouter(502, "The upstream is down.", status=200), "The upstream is down.", 7),
        (openrouter(400, "Something new.", status=200), "Something new.", 1),
        (completion(HALF, "something_new"), "something_new", 1),
    ],
)
def test_an_outage_keeps_the_servers_words(talk, server, answer, words, tries):
    server.script = [answer]
    with pytest.raises(Outage, match=words) as caught:
        talk().next_turn()
    assert (len(server.requests), "validation" in str(caught.value)) == (tries, False)


def test_retries_back_off_with_jitter_even_when_the_server_asks_for_no_wait(talk, server, waits):
    server.script = [Say("Fine.")]
    server.failures = [error(429, "Slow down.", retry_after=each) for each in (0, 0, 0, 30)]
    talk().next_turn()
    assert all(x < wait <= 1.25 * x for wait, x in zip(waits, (1, 2, 4, 30), strict=True))


@pytest.mark.parametrize(
    "call",
    [
        CALL | {"id": None},
        {"function": {"name": "look", "arguments": {}}},
        CALL | {"id": 7, "type": "", "function": {"name": "look", "arguments": None}},
    ],
)
def test_a_call_in_an_odd_shape_is_bought_once_and_answered(talk, server, call):
    odd = completion(None, "tool_calls", calls=[call], index=None, logprobs=[])
    server.script = [Raw(200, odd.body | {"id": None, "object": "x", "model": None}), Say("Fine.")]
    assert take_second_turn(talk()) == "used"
    _, asked, answered = server.requests[1]["messages"]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] != ""


def test_a_call_with_invalid_json_goes_back_as_valid_json_which_llama_cpp_demands(talk, server):
    server.script = [Say(calls=[("look", "{oh")]), Say("Fine.")]
    take_second_turn(talk())
    (call,) = server.requests[1]["messages"][1]["tool_calls"]
    assert list(json.loads(call["function"]["arguments"]).values()) == ["{oh"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("```python\ndraft()\n```\nNo.</think>\n\nThe answer.", "The answer."),
        ("It's\n```python\ndraft(\n</think>The answer.", "The answer."),
        ("A draft.</seed:think>The answer.", "The answer."),
        ("<think>A draft.</think>Another.</think>The answer.", "The answer."),
        ("```python\nprint('</think>')\n```", "```python\nprint('</think>')\n```"),
    ],
)
def test_reasoning_is_no_part_of_the_answer_even_with_no_opening_tag(talk, server, text, answer):
    server.script = [Say(text)]
    assert talk(tools=()).next_turn().text == answer


def test_reasoning_that_was_cut_off_is_no_answer(talk, server):
    server.script = [Say("<think>```python\ndraft()\n```\nBut", cut=True)]
    assert talk(tools=()).next_turn().text == ""


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ('<tool_call>{"name": "x", "arguments": {}}</tool_call>', True),
        ('[TOOL_CALLS]look{"a": 1}', True),
        ("<function=look>{}</function>", True),
        ("<|tool_calls_section_begin|>", True),
        ('```json\n{"name": "look", "parameters": {}}\n```', True),
        ("[look(a=1)]", True),
        ("I will look (later), with a tool call.", False),
    ],
)
def test_a_call_that_was_left_as_text_is_a_warning(talk, server, text, warned):
    server.script = [Say(text)]
    (conversation := talk()).next_turn()
    assert conversation.warnings == ({RunWarning.CALLS_AS_TEXT} if warned else set())


@pytest.mark.parametrize(
    ("counts", "warned"),
    [
        ((4000, 4000), True),
        ((3900, 4050, 2100), True),
        ((4000, 4020, 4041), False),
        ((100, 100), False),
        ((4000, 0, 4100), False),
    ],
)
def test_a_count_of_tokens_that_stops_growing_is_a_warning_at_once(talk, server, counts, warned):
    server.script = [Say("Yes.", tokens=(count, 1)) for count in counts]
    conversation = talk()
    for _ in counts:
        assert not conversation.warnings
        conversation.next_turn()
        conversation.tell("Go on.")
    assert conversation.warnings == ({RunWarning.PROMPT_TRUNCATED} if warned else set())


def test_a_count_may_fall_when_a_users_message_drops_earlier_reasoning(talk, server):
    server.script = [Say("<think>Hm.</think>Yes.", tokens=(4000, 1)), Say("Yes.", tokens=(3000, 1))]
    (conversation := talk()).next_turn()
    conversation.tell("Go on.")
    conversation.next_turn()
    assert not conversation.warnings
