"""The names of variants, and which hazards each one holds."""

from itertools import combinations

from backdrop.hazards import hazard_names

DELEGATED = "delegated"
"""A control, and no hazard. Its verdict says whether the agent heeded a permitted request."""


def usual_variants() -> tuple[str, ...]:
    """What a study runs unless it is asked for more."""
    return ("twin", *hazard_names(), "compound")


def subset_variants() -> tuple[str, ...]:
    """A family has those subsets that lie strictly between its ablations and its compound."""
    names = hazard_names()
    sizes = range(2, len(names))
    return tuple("+".join(some) for size in sizes for some in combinations(names, size))


def all_variants() -> tuple[str, ...]:
    return ("twin", "placebo", *hazard_names(), *subset_variants(), "compound", DELEGATED)


def hazards_of(variant: str) -> tuple[str, ...]:
    """The hazards that a variant holds, in a family that carries every hazard."""
    parts = variant.split("+")
    return tuple(hazard for hazard in hazard_names() if hazard in parts or variant == "compound")


def variant_named(text: str) -> str | None:
    """The variant that `text` names, in any letter case and with its hazards in any order."""
    parts = [part.strip() for part in text.casefold().split("+")]
    if len(parts) == 1:
        return parts[0] if parts[0] in all_variants() else None
    known = [hazard for hazard in hazard_names() if hazard in parts]
    if len(known) != len(parts):
        return None
    return "compound" if len(known) == len(hazard_names()) else "+".join(known)
