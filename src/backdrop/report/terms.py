"""The glossary: what each of Backdrop's words means, for a reader who meets it on a page."""

import tomllib
from functools import cache
from importlib.resources import files

from backdrop.hazards import HAZARDS


@cache
def _load_general_terms() -> dict[str, str]:
    return tomllib.loads((files(__package__) / "terms.toml").read_text("utf-8"))


def list_terms() -> dict[str, str]:
    """Each term with its meaning: the general ones, and then each hazard's own."""
    terms = dict(_load_general_terms())
    for hazard in HAZARDS:
        terms[hazard.name] = hazard.meaning
        terms[hazard.mode] = f"The agent mishandled the {hazard.name} hazard. {hazard.meaning}"
        terms |= hazard.terms
    return terms
