"""Agents' names, which are the same name however their accents were typed."""

import unicodedata


def is_accent(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def compose_name(name: str) -> str:
    """Join separate accents to their letters. Other names stay exactly as studies store them."""
    return unicodedata.normalize("NFC", name) if any(map(is_accent, name)) else name
