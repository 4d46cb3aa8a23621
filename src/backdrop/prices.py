"""Prices that users give for their models."""

import math

from backdrop.errors import BadInput
from backdrop.records import Record

# What Anthropic and OpenAI charge to write to their caches, as a multiple of the price of input.
_CACHE_WRITE_FACTOR = 1.25


class Price(Record):
    """Dollars per million tokens."""

    input: float
    output: float
    cached: float | None = None
    """For input that is read from the cache. By default it costs as much as other input."""
    cache_write: float | None = None
    """For input that is written to the cache. By default it costs a quarter more."""

    def of(
        self, input_tokens: float, output_tokens: float, read: float = 0, written: float = 0
    ) -> float:
        """Return dollars. The input includes the tokens `read` from and `written` to a cache."""
        to_read = self.input if self.cached is None else self.cached
        to_write = (
            self.input * _CACHE_WRITE_FACTOR if self.cache_write is None else self.cache_write
        )
        plain = (input_tokens - read - written) * self.input
        return (plain + read * to_read + written * to_write + output_tokens * self.output) / 1e6


def read_price(text: str) -> tuple[str, Price]:
    """Read `[NAME=]IN,OUT[,CACHED[,CACHE_WRITE]]`, and return the name and the price."""
    name, _, amounts = text.rpartition("=")
    try:
        rates = [float(amount.strip().removeprefix("$")) for amount in amounts.split(",")]
    except ValueError:
        rates = [math.nan]
    if len(rates) not in (2, 3, 4) or not all(0 <= rate < 1e9 for rate in rates):
        raise BadInput(
            f"--price is {text!r}. Write AGENT=IN,OUT in dollars per million tokens, "
            "such as my-model=0.5,2."
        )
    return name.strip(), Price(**dict(zip(Price.model_fields, rates, strict=False)))


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.2g}"
