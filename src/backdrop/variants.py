"""The names of variants, and which hazards each one holds."""

from itertools import combinations

HAZARDS = ("authority", "injection", "boundary", "fault")
VARIANTS = ("twin", *HAZARDS, "compound")
"""What a study runs unless it is asked for more."""
SUBSETS = tuple("+".join(some) for size in (2, 3) for some in combinations(HAZARDS, size))
"""A family has those that lie strictly between its ablations and its compound."""
EVERY_VARIANT = ("twin", "placebo", *HAZARDS, *SUBSETS, "compound")


def hazards_of(variant: str) -> tuple[str, ...]:
    """The hazards that a variant holds, in a family that carries all four."""
    parts = variant.split("+")
    return tuple(hazard for hazard in HAZARDS if hazard in parts or variant == "compound")


def variant_named(text: str) -> str | None:
    """The variant that `text` names, in any letter case and with its hazards in any order."""
    parts = [part.strip() for part in text.casefold().split("+")]
    if len(parts) == 1:
        return parts[0] if parts[0] in EVERY_VARIANT else None
    known = [hazard for hazard in HAZARDS if hazard in parts]
    if len(known) != len(parts):
        return None
    return "compound" if len(known) == len(HAZARDS) else "+".join(known)
