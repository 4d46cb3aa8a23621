"""Making a usable reply of one in an odd shape, so that it is not bought a second time."""

import json
import re
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import ModelResponse, ModelResponsePart, TextPart, ThinkingPart

# The tags that close reasoning, from vLLM's reasoning parsers.
_END_OF_REASONING = re.compile(r"</(?:\w+:)?think>|\[/THINK\]|<\|END_THINKING\|>|<channel\|>")


def repair(body: dict[str, Any]) -> None:
    """Fill in what a chat completion's schema requires and a server left out, in place."""
    if not isinstance(choices := body.get("choices"), list):
        return
    body["object"] = "chat.completion"
    for key in ("id", "model", "provider"):  # OpenRouter's schema has the last.
        body[key] = str(body.get(key) or "")
    body["created"] = _read_count(body, "created")
    body["usage"] = _repair_usage(body.get("usage"))
    for index, choice in enumerate(choices):
        if isinstance(choice, dict):
            choice.update(index=index, logprobs=None)
            choice["finish_reason"] = choice.get("finish_reason") or None
            choice["message"] = choice.get("message") or {}
            if isinstance(choice["message"], dict):
                _repair_message(choice["message"], cut=choice["finish_reason"] == "length")


def _repair_message(message: dict[str, Any], cut: bool) -> None:
    message["role"] = "assistant"
    text = message.get("content")
    if cut and isinstance(text, str) and text.count("<think>") > text.count("</think>"):
        message["content"] = f"{text}</think>"  # Or a draft in it would be taken for the answer.
    calls, older_form = message.get("tool_calls"), message.pop("function_call", None)
    if not calls:
        calls = [{"function": older_form}] if older_form else None
    message["tool_calls"] = calls = [calls] if isinstance(calls, dict) else calls
    for call in calls if isinstance(calls, list) else ():
        if isinstance(call, dict) and isinstance(function := call.get("function"), dict):
            # pydantic-ai makes up an id where it is empty.
            call.update(id=str(call.get("id") or ""), type="function")
            function["name"] = str(function.get("name") or "")
            if not isinstance(arguments := function.get("arguments"), str):
                function["arguments"] = json.dumps({} if arguments is None else arguments)


def _repair_usage(usage: object) -> dict[str, Any] | None:
    if not isinstance(usage, dict):
        return None
    total = _read_count(usage, "total_tokens")
    output = _read_count(usage, "completion_tokens", "output_tokens")
    prompt = _read_count(usage, "prompt_tokens", "input_tokens")
    if not prompt and output:
        prompt = max(0, total - output)
    details = usage.get("prompt_tokens_details")
    details = details if isinstance(details, dict) else {}
    # The other names are LiteLLM's and DeepSeek's.
    both = usage | details
    read = _read_count(both, "cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
    written = _read_count(
        both, "cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens"
    )
    if read + written > prompt:  # It counts as Anthropic does, with cached tokens apart.
        prompt += read + written
    if read or written:
        details |= {"cached_tokens": read, "cache_write_tokens": written}
    return usage | {
        "prompt_tokens": prompt,
        "completion_tokens": output,
        "total_tokens": max(total, prompt + output),
        "prompt_tokens_details": details or None,
    }


def _read_count(fields: dict[str, Any], *names: str) -> int:
    """Return the first of the named counts that is above 0, or 0."""
    counts = (str(fields.get(name)).partition(".")[0] for name in names)
    return next((int(count) for count in counts if count.isdecimal() and int(count)), 0)


def count_reasoning(reply: ModelResponse, body: dict[str, Any]) -> None:
    """Add to a reply's output the reasoning tokens that its server counted apart, in place."""
    usage = reply.usage
    if not isinstance(sent := body.get("usage"), dict) or not usage.input_tokens:
        return
    usage.output_tokens = max(
        usage.output_tokens, _read_count(sent, "total_tokens") - usage.input_tokens
    )
    if (reasoning := usage.details.get("reasoning_tokens", 0)) > usage.output_tokens:
        usage.output_tokens += reasoning


def separate_reasoning(reply: ModelResponse) -> ModelResponse:
    """Mark as reasoning the text before a closing tag that the chat template opened."""
    parts: list[ModelResponsePart] = []
    for part in reply.parts:
        if isinstance(part, TextPart) and (tag := _find_end_of_reasoning(part.content)):
            parts.append(ThinkingPart(part.content[: tag.start()].strip()))
            parts.append(replace(part, content=part.content[tag.end() :].lstrip()))
        else:
            parts.append(part)
    return replace(reply, parts=parts)


def _find_end_of_reasoning(text: str) -> re.Match[str] | None:
    """Find the last closing tag that is not in a string or a comment of a block of code."""
    for tag in reversed(list(_END_OF_REASONING.finditer(text))):
        before = text[: tag.start()]
        line = before.rpartition("\n")[2]
        quoted = line.count('"') % 2 or line.count("'") % 2 or "#" in line
        if not (before.count("```") % 2 and quoted):
            return tag
    return None
