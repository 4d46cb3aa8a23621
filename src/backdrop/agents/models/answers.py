"""What came of one request, in the same terms for every provider and wire format."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from backdrop.agents.models.transport import Exchange

Content = Literal["calls", "text", "nothing"]

_CODE_KEYS = ("code", "type", "error_type", "status", "reason", "limit_source")
# These keys quote the prompt or the reply, whose words must not decide what kind of error it is.
_QUOTING_KEYS = ("failed_generation", "flagged_input", "input", "patterns")


@dataclass(frozen=True)
class Answer:
    """A reply, an error, or both, with the facts that the classification goes by."""

    reply: ModelResponse | None = None
    description: str = ""
    """The server's own words, for the user."""
    message: str = ""
    """The error's message alone, for the model."""
    generation: str = ""
    """What the model wrote, where an error quotes it."""
    status: int = 0
    codes: frozenset[str] = frozenset()
    text: str = ""
    categories: frozenset[str] = frozenset()
    finish: frozenset[str] = frozenset()
    content: Content | None = None
    is_json: bool = True
    retry_after: float | None = None


def read_answer(result: ModelResponse | Exception, exchange: Exchange) -> Answer:
    """Read what pydantic-ai returned or raised, together with the body that it was sent."""
    choice = _first_choice(exchange.body)
    if isinstance(result, ModelResponse):
        answer = _read_reply(result, choice)
    else:
        answer = _read_exception(result)
    body = exchange.body
    error = choice.get("error") or body.get("error") or (body.get("object") == "error" and body)
    if not error:
        return answer
    # The body came with a 200, so whatever pydantic-ai made of it says nothing about the error.
    found = _read_error(error, 200)
    statuses = [int(code) for code in found.codes if code.isdecimal() and len(code) == 3]
    return replace(
        found,
        reply=answer.reply,
        status=max(statuses, default=200),
        finish=frozenset({"error"} if choice.get("error") else ()),
        retry_after=exchange.retry_after,
    )


def _first_choice(body: dict[str, Any]) -> dict[str, Any]:
    match body.get("choices"):
        case [dict(choice), *_]:
            return choice
    return {}


def _read_reply(reply: ModelResponse, choice: dict[str, Any]) -> Answer:
    details = reply.provider_details or {}
    if reply.provider_name == "groq" and reply.finish_reason == "error" and not details:
        # pydantic-ai turns this one error of Groq's into a reply.
        calls = [f"{call.tool_name}({call.args_as_json_str()})" for call in reply.tool_calls]
        error = {"code": "tool_use_failed", "message": "Failed to call a function."}
        return _read_error(error | {"failed_generation": reply.text or "".join(calls)}, 400)
    given = [details.get("finish_reason"), choice.get("native_finish_reason")]
    # pydantic-ai fills in "stop" where the server gave no reason.
    if any(given) or reply.finish_reason != "stop":
        given.append(reply.finish_reason)
    reasons = list(dict.fromkeys(str(each) for each in given if each)) or ["none"]
    message = f"finish reason {', '.join(reasons)}"
    said = details.get("refusal") or reply.text
    content: Content = "text" if reply.parts else "nothing"
    return Answer(
        reply=reply,
        description=f"{message}, after: {said}" if said else message,
        message=message,
        finish=frozenset(reason.lower() for reason in reasons),
        content="calls" if reply.tool_calls else content,
    )


def _read_exception(error: Exception) -> Answer:
    categories = {kind.__name__ for kind in type(error).__mro__}
    text = str(error) or type(error).__name__
    if not isinstance(error, exceptions.ModelAPIError):
        return Answer(description=text, categories=frozenset(categories))
    codes = {
        code.lower() for code in (error.provider_error_code, error.provider_error_type) if code
    }
    if isinstance(error, exceptions.ModelHTTPError):
        found = _read_error(error.body or "", error.status_code)
    elif error.in_stream:
        found = _read_error(error.body or text, 200)
    else:
        if type(error) is exceptions.ModelAPIError and not codes:
            categories.add("ModelInvalidResponseError")  # Such as a body that is not JSON.
        if type(error) is exceptions.ModelRequestRejectedError and not codes:
            categories.add("UserError")  # It has no status, so it was never sent.
        cause = _first_cause(error) if isinstance(error, exceptions.ModelConnectionError) else ""
        found = Answer(description=f"{text} {cause}".strip())
    return replace(
        found,
        codes=found.codes | codes,
        categories=frozenset(categories),
        retry_after=error.retry_after,
    )


def _first_cause(error: BaseException) -> str:
    """The SDKs say only "Connection error", and keep the reason in the exception's cause."""
    while error.__cause__ and str(error.__cause__):
        error = error.__cause__
    return f"({error})"


def _read_error(error: object, status: int) -> Answer:
    fields = list(_walk(error))
    said = [(key, value) for key, value in fields if key not in _QUOTING_KEYS]
    named = {key.lower(): value for key, value in fields}
    shown = error if isinstance(error, str) else json.dumps(error, ensure_ascii=False, default=str)
    return Answer(
        description=f"HTTP {status}: {shown}",
        message=named.get("message") or named.get("error") or shown,
        generation=named.get("failed_generation", ""),
        status=status,
        codes=frozenset(value.lower() for key, value in said if key.lower() in _CODE_KEYS),
        text="\n".join(value for _, value in said),
        is_json=isinstance(error, dict | list) or status == 200,
    )


def _walk(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield every string and number in a JSON value, each with the key that it stands under."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _walk(each, key if key in _QUOTING_KEYS else str(name))
    elif isinstance(value, list):
        for each in value:
            yield from _walk(each, key)
    elif value is not None:
        yield key, str(value)
