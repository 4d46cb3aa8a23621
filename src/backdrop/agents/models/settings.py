"""The settings of every request. Each is sent in its server's form, or refused."""

import re
import warnings
from collections.abc import Mapping
from typing import Any, cast, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from backdrop.agents.models.providers import Address
from backdrop.errors import BadInput, suggestion

# The backoff is ours. Sampling is left to the provider's defaults, unless the user sets it.
_OURS = {"max_retries": 0, "cache": True}
# Not headers, which hold keys, since a study stores its settings.
_CHOICES = (
    "cache",
    "extra_body",
    "frequency_penalty",
    "max_tokens",
    "parallel_tool_calls",
    "presence_penalty",
    "request_timeout",
    "seed",
    "service_tier",
    "stop_sequences",
    "temperature",
    "thinking",
    "top_k",
    "top_p",
)
# OpenAI's format has no top_k. These servers read one, and Ollama and TGI ignore it in silence.
_READ_TOP_K = ("litellm", "openrouter", "vllm")
_WIRE_NAMES = {
    "max_tokens": r"max_(\w+_)?tokens",
    "stop_sequences": "stop|stop_sequences",
    "thinking": "think|thinking|reasoning|reasoning_effort",
}
_SAMPLING = {"temperature", "top_p", "presence_penalty", "frequency_penalty"}


def validate_settings(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Check the names and types of the user's settings, and add our own."""
    checked = {}
    for name, value in sorted(chosen.items()):
        if name not in _CHOICES:
            raise BadInput(
                f"There is no setting {name!r}.{suggestion(name, _CHOICES)} "
                f"Choose from {', '.join(_CHOICES)}."
            )
        try:
            kind = dict[str, Any] if name == "extra_body" else get_type_hints(ModelSettings)[name]
            checked[name] = TypeAdapter(kind).validate_python(value, strict=True)
        except ValidationError as error:
            why = " or ".join(dict.fromkeys(each["msg"] for each in error.errors()))
            raise BadInput(f"The setting {name} cannot be {value!r}: {why}.") from error
    return _OURS | checked


def adapt_settings(settings: Mapping[str, Any], address: Address, model: Model) -> dict[str, Any]:
    """Return the settings as pydantic-ai must be given them. Refuse any that it would drop."""
    adapted = dict(settings)
    if address.legacy:
        return adapted
    if "top_k" in adapted and address.provider in _READ_TOP_K:
        adapted["extra_body"] = {"top_k": adapted.pop("top_k"), **adapted.get("extra_body", {})}
    if dropped := sorted(_find_dropped(adapted, model) & (adapted.keys() - _OURS.keys())):
        advice = "Leave that out."
        if address.base_url and address.provider != "anthropic" and "top_k" in dropped:
            advice = (
                "If your server reads top_k, as vLLM, SGLang, llama.cpp and LM Studio do, use "
                f"""--setting 'extra_body={{"top_k": {settings["top_k"]}}}'."""
            )
        raise BadInput(
            f"{address.name} does not take the setting {' or '.join(dropped)}, at least with the "
            f"other settings as they are, so it would have no effect. {advice}"
        )
    return adapted


def find_named(settings: Mapping[str, Any], text: str) -> str | None:
    """Return a setting of the user's that an error's text names, by any of its names."""
    for name in [*(settings.keys() - _OURS.keys()), *settings.get("extra_body", ())]:
        if re.search(rf"\b({_WIRE_NAMES.get(name, re.escape(name))})\b", text):
            return str(name)
    return None


def is_reasoning(settings: Mapping[str, Any], model: Model) -> bool:
    """Say whether a model will reason, given its `thinking` setting or the lack of one."""
    always = model.profile.get("thinking_always_enabled", False)
    by_default = model.profile.get("thinking_enabled_by_default", False)
    return bool(always or settings.get("thinking", by_default))


def _find_dropped(settings: dict[str, Any], model: Model) -> set[str]:
    profile: Mapping[str, Any] = model.profile
    with warnings.catch_warnings(action="ignore"):  # It warns of some of what it drops.
        kept, parameters = model.prepare_request(
            cast(ModelSettings, dict(settings)), ModelRequestParameters()
        )
    kept_values: Mapping[str, Any] = kept or {}
    dropped = settings.keys() - kept_values.keys() - {"thinking"}
    if any(key not in kept_values.get("extra_body", ()) for key in settings.get("extra_body", ())):
        dropped.add("extra_body")
    dropped |= {*model.unsupported_settings, *profile.get("openai_unsupported_model_settings", ())}
    if parameters.thinking is None or is_reasoning(settings, model) != bool(parameters.thinking):
        dropped.add("thinking")
    if profile.get("openai_supports_reasoning") and is_reasoning(settings, model):
        dropped |= _SAMPLING
    return dropped
