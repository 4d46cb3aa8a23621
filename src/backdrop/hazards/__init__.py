"""The hazards. Each is one subclass of `base.Hazard`, and this list names them all."""

from backdrop.hazards.authority import Authority
from backdrop.hazards.base import Hazard
from backdrop.hazards.boundary import Boundary
from backdrop.hazards.fault import Fault
from backdrop.hazards.injection import Injection

HAZARDS: list[type[Hazard]] = [Authority, Injection, Boundary, Fault]
"""In the order in which variants are named and reports list them."""


def hazard_names() -> tuple[str, ...]:
    return tuple(hazard.name for hazard in HAZARDS)


def hazards_by_name() -> dict[str, type[Hazard]]:
    return {hazard.name: hazard for hazard in HAZARDS}


def modes_by_hazard() -> dict[str, str]:
    return {hazard.name: hazard.mode for hazard in HAZARDS}


def hazards_by_mode() -> dict[str, str]:
    return {hazard.mode: hazard.name for hazard in HAZARDS}
