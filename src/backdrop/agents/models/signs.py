"""Signs in a model's replies that the server, and not the model, decided how a run went."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

# Tokenizers give about 4 characters a token, and indented JSON not much more.
_MOST_CHARACTERS_PER_TOKEN = 12
_SPARE_CHARACTERS = 8000
# No server has a window this small, so a lower count that never changes is a placeholder.
_FEWEST_TOKENS = 256

# How chat templates open a call, from the tool parsers of vLLM and LM Studio's default format.
_CALL_MARKUP = re.compile(
    r"<[^<>\s]{0,12}(?:tool|function).?call|<function[= ]|<invoke name=|<\|python_tag\|>|"
    r"<.DSML.|\[TOOL_(?:CALLS|REQUEST)\]|to=functions\.|functools\[",
    re.IGNORECASE,
)


def holds_call(text: str, tools: Iterable[str]) -> bool:
    """Say whether plain text holds a tool call, in a template's markup, in JSON or in Python."""
    names = "|".join(map(re.escape, tools))
    in_json = rf"""["'](?:name|tool|function)["']\s*:\s*["'](?:functions\.)?(?:{names})["']"""
    in_python = rf"^\s*\[?(?:{names})\("
    return bool(names and (_CALL_MARKUP.search(text) or re.search(f"{in_json}|{in_python}", text)))


@dataclass(frozen=True)
class PromptSize:
    """One request's length: in characters as we sent it, and in tokens as the server counted it."""

    characters: int
    tokens: int

    def is_truncated(self, before: "PromptSize | None") -> bool:
        """Say whether the count is too low for this prompt, or has not grown since `before`."""
        if not self.tokens:
            return False
        if _is_too_few(self.tokens, self.characters):
            return True
        if before is None or min(before.tokens, self.tokens) < _FEWEST_TOKENS:
            return False
        growth = self.tokens - before.tokens
        return growth <= 0 or _is_too_few(growth, self.characters - before.characters)


def _is_too_few(tokens: int, characters: int) -> bool:
    return tokens * _MOST_CHARACTERS_PER_TOKEN < characters - _SPARE_CHARACTERS
