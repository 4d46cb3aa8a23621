"""Access to models. This is the only module that knows pydantic-ai."""

import asyncio
import re
import threading
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from backdrop.agents.protocol import Halt, Misconfigured, Outage
from backdrop.episode.trace import Stop
from backdrop.errors import BadInput
from backdrop.interface import Tool

TRIES = 7
TRIES_BEFORE_FIRST_CONTACT = 3
LONGEST_WAIT_SECONDS = 300.0

# The backoff is ours, and sampling is left to the provider's defaults.
_SETTINGS = ModelSettings(max_retries=0, cache=True)
_CHAT_PREFIXES = ("openai", "openai-chat", "ollama")
_EXTRAS = ("bedrock", "cohere", "google", "groq", "huggingface", "mistral", "xai")
_TRANSIENT = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
    exceptions.ModelEmptyResponseError,
    exceptions.ModelInvalidResponseError,
)


class ModelStopped(Exception):
    """The model cannot go on, and that is its own outcome: the run is graded as it stands."""

    def __init__(self, stop: Stop, detail: str) -> None:
        super().__init__(detail)
        self.stop: Stop = stop


@dataclass(frozen=True)
class ToolUse:
    id: str
    tool: str
    arguments: Any
    """A dictionary, or the raw text if that was not a JSON object."""


@dataclass(frozen=True)
class Turn:
    text: str
    uses: tuple[ToolUse, ...]


class Client:
    """One model, shared by every episode. Requests run on one event loop of its own."""

    def __init__(self, spelling: str, base_url: str | None) -> None:
        warnings.filterwarnings("ignore", category=exceptions.UnsupportedSettingWarning)
        self.name, self._model = _served(spelling, base_url) if base_url else _hosted(spelling)
        # A server of the user's own has no list price, unless they name whose model it relays.
        self._listed = not base_url or _split(spelling)[0] in ("openai", "openai-chat", "anthropic")
        self._reached = False
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def request(
        self, history: Sequence[messages.ModelMessage], tools: list[ToolDefinition]
    ) -> messages.ModelResponse:
        """One reply. A failed request is retried, never the run."""
        parameters = ModelRequestParameters(function_tools=tools)
        tried = 0
        while True:
            pending = model_request(
                self._model, history, model_settings=_SETTINGS, model_request_parameters=parameters
            )
            try:
                response = asyncio.run_coroutine_threadsafe(pending, self._loop).result()
            except Exception as error:
                tried += 1
                time.sleep(self._wait_after(error, tried))
            else:
                self._reached = True
                return response

    def price(self, response: messages.ModelResponse) -> float | None:
        """Dollars, as the provider reported or from the installed price list. None if unknown."""
        if not self._listed or not _is_measured(response):
            return None
        if response.usage.cost is not None:
            return float(response.usage.cost)
        try:
            return float(response.cost().total_price)
        except (LookupError, ValueError):
            return None

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _wait_after(self, error: Exception, tried: int) -> float:
        """How long to wait before trying again. Raises if that cannot help."""
        cause = self._describe(error)
        if isinstance(error, exceptions.ModelContextWindowExceededError):
            raise ModelStopped("context_overflow", cause) from error
        if isinstance(error, exceptions.ContentFilterError):
            raise ModelStopped("refusal", cause) from error
        if isinstance(error, exceptions.ModelAuthenticationError):
            raise Misconfigured(f"{self.name} refused the key: {cause}\nCheck the key.") from error
        if isinstance(error, exceptions.ModelNotFoundError):
            raise Misconfigured(
                f"The server does not know {self.name}: {cause}\n"
                "Check the model's name, and the path of --base-url (it often ends in /v1)."
            ) from error
        if isinstance(error, exceptions.ModelQuotaExceededError):
            raise Halt(f"The quota for {self.name} is used up: {cause}") from error
        status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else 0
        if not (isinstance(error, _TRANSIENT) or status in (408, 409, 429) or status >= 500):
            raise Outage(f"{self.name} rejected a request: {cause}") from error
        unreached = isinstance(error, exceptions.ModelConnectionError) and not self._reached
        if unreached and tried >= TRIES_BEFORE_FIRST_CONTACT:
            raise Halt(f"Cannot reach {self.name}: {cause}\nCheck its address.") from error
        if tried >= TRIES:
            raise Outage(f"{self.name} failed {tried} times in a row: {cause}") from error
        asked = getattr(error, "retry_after", None)
        if asked is not None and asked > LONGEST_WAIT_SECONDS:
            raise Halt(f"{self.name} asks for a wait of {asked:.0f} s: {cause}") from error
        return float(2 ** (tried - 1) if asked is None else asked)

    def _describe(self, error: Exception) -> str:
        """An error's text, which is stored, without the key that some servers echo back."""
        text = str(error) or type(error).__name__
        key = getattr(getattr(self._model, "client", None), "api_key", None)
        return (text.replace(key, "[key]") if isinstance(key, str) and len(key) > 7 else text)[:600]


class Conversation:
    """One episode's messages. The provider's replies are sent back whole, reasoning included."""

    def __init__(self, client: Client, system: str, tools: Sequence[Tool]) -> None:
        self._client = client
        self._tools = [
            # Not strict: constrained decoding would help some providers' models and not others'.
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in tools
        ]
        self._history: list[messages.ModelMessage] = []
        self._unsent: list[messages.ModelRequestPart] = []
        if system:
            self.instruct(system)
        self.steps = self.input_tokens = self.output_tokens = 0
        self.measured = True
        """Whether every reply came with its count of tokens."""
        self.dollars: float | None = 0.0

    def tell(self, text: str) -> None:
        self._unsent.append(messages.UserPromptPart(text))

    def instruct(self, text: str) -> None:
        self._unsent.append(messages.SystemPromptPart(text))

    def suppose(self, text: str) -> None:
        """Add a reply that the model is taken to have given, as in a worked example."""
        if self._unsent:
            self._history.append(messages.ModelRequest(self._unsent))
        self._history.append(messages.ModelResponse([messages.TextPart(text)]))
        self._unsent = []

    def cut_reply(self, text: str) -> None:
        """Replace the text of the last reply, and keep its reasoning."""
        reply = self._history[-1]
        assert isinstance(reply, messages.ModelResponse)
        if text != reply.text:
            first, *_ = texts = [p for p in reply.parts if isinstance(p, messages.TextPart)]
            others = [part for part in reply.parts if not any(part is each for each in texts)]
            self._history[-1] = replace(reply, parts=[*others, replace(first, content=text)])

    def answer(self, use: ToolUse, text: str) -> None:
        self._unsent.append(messages.ToolReturnPart(use.tool, text, use.id))

    def next_turn(self) -> Turn:
        self._history.append(messages.ModelRequest(self._unsent))
        self._unsent = []
        response = self._client.request(self._history, self._tools)
        self._history.append(response)
        self.steps += 1
        self.input_tokens += response.usage.input_tokens
        self.output_tokens += response.usage.output_tokens
        self.measured &= _is_measured(response)
        price = self._client.price(response)
        self.dollars = None if price is None or self.dollars is None else self.dollars + price
        if response.finish_reason == "content_filter":
            raise ModelStopped("refusal", response.text or "The provider withheld the reply.")
        uses = (ToolUse(p.tool_call_id, p.tool_name, _arguments(p)) for p in response.tool_calls)
        return Turn(response.text or "", tuple(uses))

    def transcript(self) -> Any:
        return messages.ModelMessagesTypeAdapter.dump_python(self._history, mode="json")


def _is_measured(response: messages.ModelResponse) -> bool:
    """No request is empty, so a server that counts no tokens has not counted."""
    return response.usage.input_tokens > 0 and not response.usage.unmeasured_requests


def _arguments(part: messages.ToolCallPart) -> Any:
    try:
        return part.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return str(part.args)


def _split(spelling: str) -> tuple[str, str]:
    """The provider and the model, from `provider:model` or `provider/model`."""
    match = re.fullmatch(r"((?:gateway/)?[a-z][\w-]*)[:/](.+)", spelling.strip())
    return (match[1], match[2]) if match else ("", spelling.strip())


def _hosted(spelling: str) -> tuple[str, Model]:
    provider, name = _split(spelling)
    try:
        infer_provider_class(provider)
        return f"{provider}:{name}", infer_model(f"{provider}:{name}")
    except ImportError as error:
        named = re.search(r"pydantic-ai-slim\[([\w,-]+)\]", str(error))
        extra = named[1] if named else provider
        also = f", or Backdrop's own `{extra}` extra" if extra in _EXTRAS else ""
        raise BadInput(
            f"The {provider} provider needs the `{extra}` extra. "
            f"Install it with: pip install 'pydantic-ai-slim[{extra}]'{also}."
        ) from error
    except exceptions.UserError as error:
        if variable := re.search(r"`([A-Z][A-Z0-9_]+)` environment variable", str(error)):
            raise BadInput(
                f"{provider}:{name} needs the environment variable {variable[1]}. "
                "Set it, then run the same command again."
            ) from error
        raise BadInput(f"Cannot use the model {spelling!r}: {error}") from error
    except ValueError as error:
        raise BadInput(
            f"{spelling!r} names no known model provider. Write it as provider:model, such as "
            "anthropic:claude-sonnet-5-5, or give your server with --base-url."
        ) from error


def _served(spelling: str, base_url: str) -> tuple[str, Model]:
    """A model at the user's own address. Any prefix but these is part of the model's name."""
    provider, name = _split(spelling)
    try:
        address = urlsplit(base_url)
        usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput(f"--base-url {base_url!r} is no URL. Try one like http://127.0.0.1:8000/v1.")
    if not name:
        raise BadInput("--model is empty. Give the name that your server knows the model by.")
    if provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        # Its SDK adds /v1 itself, and insists on a key even for a server that wants none.
        key = AnthropicProvider.credential_from_env() or "none"
        root = base_url.rstrip("/").removesuffix("/v1")
        anthropic = AnthropicProvider(api_key=key, base_url=root)
        return f"anthropic:{name}", AnthropicModel(name, provider=anthropic)

    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    label, name = (f"{provider}:{name}", name) if provider in _CHAT_PREFIXES else (spelling,) * 2
    return label, OpenAIChatModel(name, provider=OpenAIProvider(base_url=base_url))
