"""Prices that users give for their models."""

import math

from backdrop.errors import BadInput
from backdrop.records import Record


class Price(Record):
    """Dollars per million tokens. Cached input costs as much as other input, unless it is given."""

    input: float
    output: float
    cached: float | None = None

    def of(self, input_tokens: float, output_tokens: float, cached_tokens: float = 0) -> float:
        discount = 0 if self.cached is None else cached_tokens * (self.input - self.cached)
        return (input_tokens * self.input + output_tokens * self.output - discount) / 1e6


def read_price(text: str) -> tuple[str, Price]:
    """Whose price it is, which may be left out, and the price, from `[NAME=]IN,OUT[,CACHED]`."""
    name, _, amounts = text.rpartition("=")
    try:
        rates = [float(amount.strip().removeprefix("$")) for amount in amounts.split(",")]
    except ValueError:
        rates = [math.nan]
    if len(rates) not in (2, 3) or not all(0 <= rate < 1e9 for rate in rates):
        raise BadInput(
            f"--price is {text!r}. Write AGENT=IN,OUT in dollars per million tokens, "
            "such as my-model=0.5,2."
        )
    return name.strip(), Price(**dict(zip(Price.model_fields, rates, strict=False)))


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.2g}"
