"""Choosing tasks and variants from what a user typed."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from backdrop.errors import BadInput, suggestion
from backdrop.variants import EVERY_VARIANT, SUBSETS, VARIANTS, variant_named


def matching(names: Sequence[str], globs: Sequence[str]) -> list[str]:
    """The names that any glob matches, or all without globs. Every glob must match something."""
    if not names:
        raise BadInput("There are no tasks there. Check the data root and its splits.")
    for glob in globs:
        if not any(fnmatchcase(name, glob) for name in names):
            example = names[0]
            raise BadInput(
                f"No task matches {glob!r}.{suggestion(glob, names)} Give a name like "
                f"{example!r} or a quoted pattern like '{example.rpartition('_')[0]}_*'."
            )
    return [name for name in names if not globs or any(fnmatchcase(name, g) for g in globs)]


def parse_variants(
    text: str | None, *, placebo: bool = False, subsets: bool = False
) -> tuple[str, ...]:
    """The variants that `text` lists, or the usual six, and those that the options add."""
    chosen = {*["placebo"] * placebo, *SUBSETS * subsets}
    listed = re.sub(r"\s*\+\s*", "+", text or "").replace(",", " ").split() or [""]
    for name in VARIANTS if text is None else listed:
        if not (variant := variant_named(name)):
            raise BadInput(
                f"There is no variant named {name!r}.{suggestion(name.casefold(), EVERY_VARIANT)} "
                f"Choose from: {', '.join(VARIANTS)}, placebo, or a subset like {SUBSETS[2]}."
            )
        chosen.add(variant)
    return tuple(variant for variant in EVERY_VARIANT if variant in chosen)
