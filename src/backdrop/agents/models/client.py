"""Getting a model's next reply: when to send a request again, and when to give up."""

import random
import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
from pydantic_ai.tools import ToolDefinition

from backdrop.agents.base import Halt, Misconfigured, Outage, RequestMeter
from backdrop.agents.models.answers import Answer
from backdrop.agents.models.classification import UNKNOWN, Rule, classify
from backdrop.agents.models.endpoint import Endpoint
from backdrop.agents.models.pricing import Pricing
from backdrop.agents.models.providers import read_address
from backdrop.agents.models.repairs import separate_reasoning
from backdrop.agents.models.settings import find_named, validate_settings
from backdrop.errors import short
from backdrop.prices import Price
from backdrop.records import storable
from backdrop.redaction import redacted
from backdrop.trace import Stop

TRIES = 7
TRIES_BEFORE_FIRST_CONTACT = 3
LONGEST_WAIT_SECONDS = 300.0

# Keys of a stored reply's metadata, for what the reply itself does not show.
BAD_CALL, OVERFLOW, UNBILLED = "bad_call", "overflow", "unbilled"

_SECRETS_OF_A_URL = re.compile(r"(?<=//)[^/]*@|\?.*")
_UNREADABLE_CALL = "(A tool call that could not be parsed.)"
_NO_ROOM = (
    "The first request of a run does not fit in the model's context window. Give the server a "
    "longer window, or lower --setting max_tokens."
)


class ModelStopped(Exception):
    """The model cannot go on, and that is its own outcome: the run is graded as it stands."""

    def __init__(self, stop: Stop, detail: str) -> None:
        super().__init__(detail)
        self.stop: Stop = stop


class Client:
    """One model, shared by every episode."""

    def __init__(
        self,
        spelling: str,
        base_url: str | None,
        settings: Mapping[str, Any] | None = None,
        price: Price | None = None,
        legacy: bool = False,
    ) -> None:
        self._address = read_address(spelling, base_url, legacy)
        self.name = self._address.name
        self.settings = validate_settings(settings or {})
        self.pricing = Pricing(self._address, price)
        self.differs_from_legacy = not legacy and (bool(settings) or self._address.has_own_provider)
        """Whether version 0.1 might have sent other requests for the same options."""
        self._endpoint: Endpoint | None = None
        self._lock = threading.Lock()
        self._replies = 0

    def start(self) -> Endpoint:
        """Connect, and refuse any setting that cannot be sent. Only this needs a key."""
        with self._lock:
            self._endpoint = self._endpoint or Endpoint(self._address, self.settings)
            return self._endpoint

    def request(
        self,
        history: Sequence[ModelMessage],
        tools: list[ToolDefinition],
        meter: RequestMeter,
        first_step: bool,
    ) -> ModelResponse:
        """Get one reply. A failed request is retried, never the run."""
        endpoint, tried, replies = self.start(), 0, self._replies
        while True:
            meter.wait_to_send()
            answer = endpoint.send(history, tools, meter.seed)
            rule = classify(answer, first_contact=not self._replies)
            if reply := self._make_reply(answer, rule, first_step):
                self._replies += 1
                return reply
            # While other requests get replies, a rate limit is a queue and no outage.
            queueing = rule.kind == "rate_limit" and replies != self._replies
            tried, replies = 1 if queueing else tried + 1, self._replies
            error = self._find_final_error(answer, rule, first_step, tried)
            asked = answer.retry_after or 0.0
            dollars = self.pricing.price(answer.reply) if answer.reply else None
            if dollars or not error:
                slow_down = asked if rule.kind == "rate_limit" else None
                meter.record_retry(self._describe(answer), slow_down, dollars or 0.0)
            if error:
                raise error
            # The jitter keeps requests that failed together from coming back together.
            backoff = 2 ** (tried - 1)
            time.sleep(max(asked, backoff) + random.uniform(0, backoff / 4))

    def close(self) -> None:
        with self._lock:
            if self._endpoint:
                self._endpoint.close()
                self._endpoint = None

    def _make_reply(self, answer: Answer, rule: Rule, first_step: bool) -> ModelResponse | None:
        """Return the reply to store and count as a step, if the answer amounts to one."""
        reply = answer.reply
        if rule.kind == "bad_call":
            # Some chat templates refuse a history in which the model's turn is missing.
            text = answer.generation or (reply and reply.text) or _UNREADABLE_CALL
            notes = {BAD_CALL: self._redact(answer.message), UNBILLED: reply is None}
            reply = replace(reply or ModelResponse([]), parts=[TextPart(text)], metadata=notes)
        elif reply and rule.kind == "overflow" and not first_step:
            reply = replace(reply, metadata={OVERFLOW: self._describe(answer)})
        elif reply and rule.kind == "refusal":
            details = {**(reply.provider_details or {}), "refusal": self._describe(answer)}
            # Azure and Gemini count no tokens for a prompt that they block.
            notes = {UNBILLED: not (reply.parts or reply.usage.input_tokens)}
            reply = replace(
                reply, finish_reason="content_filter", provider_details=details, metadata=notes
            )
        elif reply and rule.kind == "usable":
            reply = separate_reasoning(reply)
        else:
            return None
        # The reply is stored, and a URL can hold credentials.
        url = reply.provider_url and _SECRETS_OF_A_URL.sub("", reply.provider_url)
        return replace(reply, provider_url=url)

    def _find_final_error(
        self, answer: Answer, rule: Rule, first_step: bool, tried: int
    ) -> Exception | None:
        """Return what to raise, if sending the same request again cannot help."""
        cause = self._describe(answer, rule.advice)
        if rule is UNKNOWN and first_step and (named := find_named(self.settings, answer.text)):
            return Misconfigured(
                f"{self.name} rejected the setting {named}: {cause}\nChange it, or leave it out."
            )
        match rule.kind:
            case "overflow" if first_step:
                return Misconfigured(f"{self.name} has no room for its task: {cause}\n{_NO_ROOM}")
            case "overflow":
                return ModelStopped("context_overflow", cause)
            case "refusal":
                return ModelStopped("refusal", cause)
            case "setup":
                return Misconfigured(f"{self.name} cannot be used as it is set up: {cause}")
            case "quota":
                return Halt(f"The quota for {self.name} is used up: {cause}")
            case "outage":
                return Outage(f"A request to {self.name} failed: {cause}")
            case "unreachable" if tried >= TRIES_BEFORE_FIRST_CONTACT:
                return Halt(f"Cannot reach {self.name}: {cause}")
        if tried >= TRIES:
            return Outage(f"{self.name} failed {tried} times in a row: {cause}")
        if (asked := answer.retry_after or 0) > LONGEST_WAIT_SECONDS:
            return Halt(f"{self.name} asks for a wait of {asked:.0f} s: {cause}")
        return None

    def _describe(self, answer: Answer, advice: str = "") -> str:
        return f"{self._redact(answer.description)}\n{advice}".strip()

    def _redact(self, text: str) -> str:
        """Make a server's words fit to store, without the key that some servers echo back."""
        address = self._address
        return storable(short(redacted(text, address.query.items(), [address.base_url or ""]), 600))
