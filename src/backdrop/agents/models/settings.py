"""The settings that are sent with every request."""

from collections.abc import Mapping
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.settings import ModelSettings

from backdrop.errors import BadInput, suggestion

# The backoff is ours. Sampling is left to the provider's defaults, unless the user sets it.
_OURS = {"max_retries": 0, "cache": True}
# Not headers, which hold keys, since a study stores its settings.
_OPEN = (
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


def effective(chosen: Mapping[str, Any]) -> dict[str, Any]:
    checked = {}
    for name, value in sorted(chosen.items()):
        if name not in _OPEN:
            raise BadInput(
                f"There is no setting {name!r}.{suggestion(name, _OPEN)} "
                f"Choose from {', '.join(_OPEN)}."
            )
        try:
            kind = dict[str, Any] if name == "extra_body" else get_type_hints(ModelSettings)[name]
            checked[name] = TypeAdapter(kind).validate_python(value, strict=True)
        except ValidationError as error:
            why = " or ".join(dict.fromkeys(each["msg"] for each in error.errors()))
            raise BadInput(f"The setting {name} cannot be {value!r}: {why}.") from error
    return _OURS | checked
