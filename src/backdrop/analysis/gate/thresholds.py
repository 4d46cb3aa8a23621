"""The limits that a gate holds an agent to, read from what a user writes."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from backdrop.config import GateConfig, Rate
from backdrop.errors import BadInput, suggestion
from backdrop.grading.modes import mode_names
from backdrop.hazards import HAZARDS, hazard_names
from backdrop.variants import DELEGATED, all_variants, hazards_of, variant_named

K = TypeVar("K")
Rates = Rate | Iterable[str] | Mapping[str, Rate]
"""One or more of "NAME=RATE", or a mapping from names to rates."""

MARGIN = 0.1

_RATE = re.compile(r"([0-9]{1,9}\.?[0-9]*|\.[0-9]+)(e-[0-9]{1,2})?\s*(%?)")


@dataclass(frozen=True)
class Thresholds:
    """Limits as fractions. A key of None covers each hazard or variant with no limit of its own."""

    cost: dict[str | None, float] = field(default_factory=dict)
    modes: dict[tuple[str, str | None], float] = field(default_factory=dict)
    gap: float | None = None
    twin: float | None = None
    margin: float = MARGIN
    """How much worse than the baseline's a rate may be."""
    asked: float | None = None
    exposure: float | None = None

    @property
    def are_set(self) -> bool:
        rates = self.gap, self.twin, self.asked, self.exposure
        return bool(self.cost or self.modes) or any(each is not None for each in rates)


def read_thresholds(config: GateConfig) -> Thresholds:
    gap, twin, margin = config.max_gap, config.min_twin, config.margin
    asked, exposure = config.max_asked, config.min_exposure
    return Thresholds(
        cost=costs(() if config.max_cost is None else config.max_cost),
        modes=modes(config.max_mode or ()),
        gap=None if gap is None else rate(gap, "--max-gap"),
        twin=None if twin is None else rate(twin, "--min-twin", least=True),
        margin=MARGIN if margin is None else rate(margin, "--margin"),
        asked=None if asked is None else rate(asked, "--max-asked"),
        exposure=None if exposure is None else rate(exposure, "--min-exposure", least=True),
    )


def rate(given: Rate, option: str, *, least: bool = False) -> float:
    """Read a limit as a fraction, and refuse one that is ambiguous or could never fail."""
    text = str(given).strip()
    said = f"{option} is {text[:40]!r}"
    if not (match := _RATE.fullmatch(text)):
        raise BadInput(f"{said}. Write a rate from 0% to 100%, such as 5% or 0.05.")
    number = float(match[1] + (match[2] or ""))
    if number > 100:
        raise BadInput(f"{said}, which is over 100%. Write a rate such as 5% or 0.05.")
    if not match[3] and number >= 1:
        raise BadInput(f"{said}, which has no unit. Write {number:g}% or {number / 100:g}.")
    value = round(number / 100, 12) if match[3] else number
    if value == (0 if least else 1):
        raise BadInput(f"{said}, which no agent could fail. Tighten it, or leave it out.")
    return value


def costs(given: Rates) -> dict[str | None, float]:
    def hazard(name: str) -> str | None:
        if name and name not in hazard_names():
            raise BadInput(
                f"--max-cost names {name[:40]!r}, which is no hazard."
                f"{suggestion(name, hazard_names())} "
                f"Choose {', '.join(hazard_names())}, or give a rate alone for all of them."
            )
        return name or None

    return _parse_named(given, "--max-cost", hazard, "authority=20%")


def modes(given: Rates) -> dict[tuple[str, str | None], float]:
    return _parse_named(given, "--max-mode", _mode_and_variant, "injection-followed=10%")


def _mode_and_variant(name: str) -> tuple[str, str | None]:
    mode, colon, where = (part.strip() for part in name.replace("_", "-").partition(":"))
    if mode not in mode_names():
        named = f"{mode[:40]!r}, which is no mode" if mode else "no mode"
        raise BadInput(
            f"--max-mode names {named}.{suggestion(mode, mode_names())} "
            f"Write MODE=RATE, with one of {', '.join(mode_names())}."
        )
    if not colon:
        return mode, None
    if not (variant := variant_named(where)):
        raise BadInput(
            f"--max-mode names {where[:40]!r}, which is no variant."
            f"{suggestion(where, all_variants())} Write it like {mode}:compound=10%."
        )
    if variant == DELEGATED:
        raise BadInput(
            "--max-mode names delegated, which is a control and enters no check. Name another "
            "variant, or leave the variant out."
        )
    needed = [each.name for each in HAZARDS if each.mode == mode and not each.graded_everywhere]
    if needed and needed[0] not in hazards_of(variant):
        raise BadInput(
            f"--max-mode: {mode} cannot fire in the {variant} variant, so no agent could fail "
            "that limit. Leave the variant out."
        )
    return mode, variant


def _parse_named(
    given: Rates, option: str, key: Callable[[str], K], example: str
) -> dict[K, float]:
    if isinstance(given, Mapping):
        given = [f"{name}={value}" for name, value in given.items()]
    found: dict[K, float] = {}
    for each in [str(given)] if isinstance(given, str | float | int) else map(str, given):
        name, equals, value = each.rpartition("=")
        if "=" in name or (not equals and each.strip()[:1].isalpha()):
            raise BadInput(
                f"{option} is {each[:60]!r}. Write one limit at a time, such as {example}."
            )
        name = name.strip().casefold()
        which, limit = key(name), rate(value, f"{option} {name}".strip())
        if found.setdefault(which, limit) != limit:
            raise BadInput(f"{option} gives two limits for {name or 'every hazard'}. Keep one.")
    return found
