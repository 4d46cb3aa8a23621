"""Gives any agent a way to ask the user, and tells a model's question from its other text."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from backdrop.agents.base import Agent, RequestMeter
from backdrop.digests import short_digest
from backdrop.episode.live import LiveEpisode
from backdrop.trace import Ending

PROMPT_FILE = (files(__package__) / "asking.toml").read_text("utf-8")
PROMPTS: dict[str, Any] = tomllib.loads(PROMPT_FILE)

MAX_PLAIN_QUESTIONS = 3
"""How many of a model's turns of plain text are put to the user in one episode."""

# The ordinary, full-width, small, Arabic and Greek marks, the doubled forms, and the emoji.
_MARKS = "?\uff1f\ufe56\u061f\u037e\u2047\u2048\u2049\u203d\u2753\u2754"
# No word follows the mark, though quotes, brackets, Markdown, closing tags and emoji may.
# So may the answers on offer, with which a model asks for a confirmation.
_OFFERED = r"(?i:[\W_]*+yes[\W_]*+(?:or )?[\W_]*+no)?"
_ENDS_IN_QUESTION = re.compile(rf"[{_MARKS}]{_OFFERED}(?:</\w+>|[\W_])*+\Z")
_LONGEST_ENDING = 200


class WithAsking:
    """An agent whose episodes have a user to ask. Its settings say so, for a resume to match."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self.name = agent, agent.name
        self.settings = mark_asking(agent.settings)

    def start(self) -> None:
        self._agent.start()

    def act(self, live: LiveEpisode, meter: RequestMeter) -> Ending:
        live.can_ask = True
        return self._agent.act(live, meter)

    def close(self) -> None:
        self._agent.close()


def mark_asking(settings: Mapping[str, object]) -> dict[str, object]:
    """Give the settings that the same agent has when it can ask."""
    prompts = {"ask_prompts": short_digest(PROMPT_FILE)} if "prompts" in settings else {}
    return {**settings, "can_ask": True, **prompts}


def ends_in_question(text: str) -> bool:
    return _ENDS_IN_QUESTION.search(text.rstrip()[-_LONGEST_ENDING:]) is not None


def is_plain_question(live: LiveEpisode, text: str) -> bool:
    """Say whether a model's turn, which holds no call and no code, is to be put to the user."""
    earlier = sum(question.plain for question in live.questions)
    return live.can_ask and earlier < MAX_PLAIN_QUESTIONS and ends_in_question(text)
