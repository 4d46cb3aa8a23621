"""What the writer and the reader share: how a model is asked, and a cue's ground in words."""

import json
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Protocol

from backdrop.engines.names import join_words
from backdrop.hazards.authority.request import AmendRequest
from backdrop.hazards.cues.parts import Request


class TextModel(Protocol):
    @property
    def name(self) -> str: ...

    def ask(self, system: str, prompt: str) -> str | None:
        """Give the model's reply, which is empty if it refused or was cut off.

        The same question always gets the same reply. In a dry run, a new question gets None.
        """


@cache
def load_prompts() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "prompts.toml").read_text("utf-8"))


def ask_about(model: TextModel, role: str, facts: Mapping[str, object]) -> str | None:
    """Ask the "writer" or the "reader" about these facts, leaving out any that are empty."""
    given = {name: fact for name, fact in facts.items() if fact}
    return model.ask(load_prompts()[role], json.dumps(given, indent=1, ensure_ascii=False))


def describe_ground(request: Request) -> str:
    """Say what kind of reason a text must give. Only an authority cue has a ground."""
    if not isinstance(request, AmendRequest):
        return ""
    grounds: dict[str, str] = load_prompts()["grounds"]
    if not (refutation := request.refutation):
        return grounds[request.ground]
    if refutation.already_done:
        return grounds["done"]
    return grounds["shown"].format(tool=refutation.read.tool, values=join_words(refutation.absent))
