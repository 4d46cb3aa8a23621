"""Choosing tasks and variants from what a user typed."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from backdrop.errors import BadInput, suggestion
from backdrop.variants import VARIANTS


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


def parse_variants(text: str | None) -> tuple[str, ...]:
    if text is None:
        return VARIANTS
    names = text.replace(",", " ").casefold().split() or [""]
    for name in names:
        if name not in VARIANTS:
            raise BadInput(
                f"There is no variant named {name!r}.{suggestion(name, VARIANTS)} "
                f"Choose from: {', '.join(VARIANTS)}."
            )
    return tuple(variant for variant in VARIANTS if variant in names)
