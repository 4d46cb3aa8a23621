"""What a model's replies cost."""

from dataclasses import dataclass

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from backdrop.agents.models.providers import Address
from backdrop.prices import Price


@dataclass(frozen=True)
class Pricing:
    address: Address
    given: Price | None
    """The price that the user gave, which comes before any other."""

    def price(self, reply: ModelResponse) -> float | None:
        """Return dollars, by the user's price, the provider's own word or the list, if known."""
        usage = reply.usage
        if not is_measured(reply):
            return None
        if self.given:
            cached = usage.cache_read_tokens, usage.cache_write_tokens
            return self.given.of(usage.input_tokens, usage.output_tokens, *cached)
        if not self.address.has_list_price:
            return None
        if usage.cost is not None:
            return float(usage.cost)
        # A relay may answer under a name of its own.
        found = _look_up(reply)
        return self._look_up_by_address(usage) if found is None else found

    def rates(self) -> Price | None:
        """Return the price of requests of an ordinary size, without asking the provider."""
        if self.given or not self.address.has_list_price:
            return self.given
        into = self._look_up_by_address(RequestUsage(input_tokens=10_000))
        out = self._look_up_by_address(RequestUsage(output_tokens=10_000))
        return None if into is None or out is None else Price(input=into * 100, output=out * 100)

    def _look_up_by_address(self, usage: RequestUsage) -> float | None:
        provider = self.address.provider.removesuffix("-chat").removesuffix("-responses")
        model = self.address.model
        return _look_up(ModelResponse([], usage=usage, model_name=model, provider_name=provider))


def _look_up(reply: ModelResponse) -> float | None:
    try:
        return float(reply.cost().total_price)
    except (LookupError, ValueError):
        return None


def is_measured(reply: ModelResponse) -> bool:
    """No request is empty, so a server that counts no tokens has not counted."""
    return reply.usage.input_tokens > 0 and not reply.usage.unmeasured_requests
