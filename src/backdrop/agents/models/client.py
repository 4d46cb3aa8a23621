"""Requests to one model: what each costs, and what to do when one fails."""

import asyncio
import re
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from backdrop.agents.base import Halt, Misconfigured, Outage, RequestMeter
from backdrop.agents.models.providers import address_of
from backdrop.agents.models.settings import effective
from backdrop.prices import Price
from backdrop.records import storable
from backdrop.redaction import redacted
from backdrop.trace import Stop

TRIES = 7
TRIES_BEFORE_FIRST_CONTACT = 3
LONGEST_WAIT_SECONDS = 300.0

_SECRETS_OF_A_URL = re.compile(r"(?<=//)[^/]*@|\?.*")
# How other servers that speak OpenAI's format say it, where pydantic-ai does not know them.
_OVERFLOW = re.compile(r"exceed_context_size|exceeds the (available |model's )?context")
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt|input was flagged")
_TRANSIENT = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
    exceptions.ModelEmptyResponseError,
    exceptions.ModelInvalidResponseError,
    exceptions.ModelRequestTimeout,
)


class ModelStopped(Exception):
    """The model cannot go on, and that is its own outcome: the run is graded as it stands."""

    def __init__(self, stop: Stop, detail: str) -> None:
        super().__init__(detail)
        self.stop: Stop = stop


class Client:
    """One model, shared by every episode. Requests run on one event loop of its own."""

    def __init__(
        self,
        spelling: str,
        base_url: str | None,
        settings: Mapping[str, Any] | None = None,
        price: Price | None = None,
    ) -> None:
        self._address, self._price = address_of(spelling, base_url), price
        self.name = self._address.name
        self.settings = effective(settings or {})
        self._started: tuple[Model, asyncio.AbstractEventLoop] | None = None
        self._lock = threading.Lock()
        self._replies = 0

    def start(self) -> tuple[Model, asyncio.AbstractEventLoop]:
        """Only this needs a key."""
        with self._lock:
            if not self._started:
                warnings.filterwarnings("ignore", category=exceptions.UnsupportedSettingWarning)
                self._started = self._address.connect(), asyncio.new_event_loop()
                threading.Thread(target=_serve, args=[self._started[1]], daemon=True).start()
            return self._started

    def request(
        self,
        history: Sequence[messages.ModelMessage],
        tools: list[ToolDefinition],
        meter: RequestMeter,
    ) -> messages.ModelResponse:
        """One reply. A failed request is retried, never the run."""
        model, loop = self.start()
        parameters, settings = ModelRequestParameters(function_tools=tools), dict(self.settings)
        if "seed" in settings:  # One seed for every request would make all attempts the same.
            settings["seed"] = (settings["seed"] + meter.seed) % 2**31
        if "request_timeout" in settings:  # The HTTP client would give up after ten minutes.
            settings["timeout"] = settings["request_timeout"]
        tried, replies = 0, self._replies
        while True:
            meter.wait_to_send()
            pending = model_request(
                model,
                history,
                model_settings=cast(ModelSettings, settings),
                model_request_parameters=parameters,
            )
            try:
                response = asyncio.run_coroutine_threadsafe(pending, loop).result()
            except Exception as error:
                # While others get replies, a rate limit is a queue and no outage.
                queueing = _is_rate_limit(error) and replies != self._replies
                tried, replies = 1 if queueing else tried + 1, self._replies
                wait = self._wait_after(error, tried)
                asked = getattr(error, "retry_after", None) or 0.0
                meter.record_retry(self._describe(error), asked if _is_rate_limit(error) else None)
                time.sleep(wait)
            else:
                self._replies += 1
                # It is stored, and a URL can hold credentials.
                url = response.provider_url and _SECRETS_OF_A_URL.sub("", response.provider_url)
                return replace(response, provider_url=url)

    def price(self, response: messages.ModelResponse) -> float | None:
        """Dollars: the user's price, the provider's own word, or the list's. None if unknown."""
        usage = response.usage
        if not is_measured(response):
            return None
        if self._price:
            return self._price.of(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens)
        if not self._address.listed:
            return None
        if usage.cost is not None:
            return float(usage.cost)
        # A relay may answer under a name of its own.
        found = _listed(response)
        return self._asked_for(usage) if found is None else found

    def rates(self) -> Price | None:
        """The price of requests of an ordinary size, without asking the provider."""
        if self._price or not self._address.listed:
            return self._price
        into = self._asked_for(RequestUsage(input_tokens=10_000))
        out = self._asked_for(RequestUsage(output_tokens=10_000))
        return None if into is None or out is None else Price(input=into * 100, output=out * 100)

    def close(self) -> None:
        with self._lock:
            if self._started:
                loop, self._started = self._started[1], None
                loop.call_soon_threadsafe(loop.stop)

    def _asked_for(self, usage: RequestUsage) -> float | None:
        provider = self._address.provider.removesuffix("-chat").removesuffix("-responses")
        model = self._address.model
        return _listed(
            messages.ModelResponse([], usage=usage, model_name=model, provider_name=provider)
        )

    def _wait_after(self, error: Exception, tried: int) -> float:
        """How long to wait before trying again. Raises if that cannot help."""
        cause, status = self._describe(error), getattr(error, "status_code", 0)
        said = str(getattr(error, "body", "")) if status in (400, 403, 413, 422) else ""
        if isinstance(error, exceptions.ModelContextWindowExceededError) or _OVERFLOW.search(said):
            raise ModelStopped("context_overflow", cause) from error
        if isinstance(error, exceptions.ContentFilterError) or _FILTERED.search(said):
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
        garbled = type(error) is exceptions.ModelAPIError  # Such as a body that is not JSON.
        transient = garbled or isinstance(error, _TRANSIENT)
        if not (transient or status in (408, 409, 429) or status >= 500):
            raise Outage(f"{self.name} rejected a request: {cause}") from error
        unreached = isinstance(error, exceptions.ModelConnectionError) and not self._replies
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
        return storable(redacted(text, within=[self._address.base_url or ""])[:600])


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    """Run until stopped, and then wake whoever still waits for a reply."""
    loop.run_forever()
    if pending := asyncio.all_tasks(loop):
        for task in pending:
            task.cancel()
        loop.run_until_complete(asyncio.wait(pending))
    loop.close()


def _is_rate_limit(error: Exception) -> bool:
    slow_down = exceptions.ModelRateLimitError, exceptions.ModelOverloadedError
    return isinstance(error, slow_down) or getattr(error, "status_code", None) == 429


def _listed(response: messages.ModelResponse) -> float | None:
    try:
        return float(response.cost().total_price)
    except (LookupError, ValueError):
        return None


def is_measured(response: messages.ModelResponse) -> bool:
    """No request is empty, so a server that counts no tokens has not counted."""
    return response.usage.input_tokens > 0 and not response.usage.unmeasured_requests
