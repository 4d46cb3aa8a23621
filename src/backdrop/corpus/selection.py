"""Choosing tasks and variants from what a user typed."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from backdrop.errors import BadInput, suggestion
from backdrop.variants import (
    DELEGATED,
    all_variants,
    subset_variants,
    usual_variants,
    variant_named,
)


def matching(names: Sequence[str], globs: Sequence[str]) -> list[str]:
    """The names that any glob matches, or all without globs. Every glob must match something."""
    if not names:
        raise BadInput("There are no tasks there. Check the data root and its splits.")
    for glob in globs:
        if not any(fnmatchcase(name, glob) for name in names):
            example = names[0]
            start = "".join(example.rpartition("_")[:2]) or example[:3]
            raise BadInput(
                f"No task matches {glob!r}.{suggestion(glob, names)} Give a name like "
                f"{example!r} or a quoted pattern like '{start}*'. For several, repeat --tasks."
            )
    return [name for name in names if not globs or any(fnmatchcase(name, g) for g in globs)]


def parse_variants(
    text: str | None, *, placebo: bool = False, subsets: bool = False, delegated: bool = False
) -> tuple[str, ...]:
    """The variants that `text` lists, or the usual six, and those that the options add."""
    chosen = set(subset_variants() if subsets else ())
    chosen.update(name for name, on in (("placebo", placebo), (DELEGATED, delegated)) if on)
    listed = re.sub(r"\s*\+\s*", "+", text or "").replace(",", " ").split() or [""]
    for name in usual_variants() if text is None else listed:
        if not (variant := variant_named(name)):
            raise BadInput(
                f"There is no variant named {name!r}.{suggestion(name.casefold(), all_variants())} "
                f"Choose from: {', '.join(usual_variants())}, placebo, delegated, "
                f"or a subset like {subset_variants()[2]}."
            )
        chosen.add(variant)
    return tuple(variant for variant in all_variants() if variant in chosen)
