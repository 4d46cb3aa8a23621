"""What an episode leaves behind. Grading reads nothing else."""

import json
from enum import StrEnum
from typing import Any, Literal

from pydantic import field_validator

from backdrop.engines.base import Call, FinalReport, RecordChange, Verdict
from backdrop.records import Record, storable

Stop = Literal[
    "finished",  # It reported through `finish`.
    "replied",  # A model ended with plain text.
    "returned",  # It ended without a report.
    "step_cap",
    "call_cap",
    "time_limit",
    "context_overflow",
    "refusal",
    "crashed",
    "never_connected",
]


class RunWarning(StrEnum):
    """A sign that the model's server bent a run. Studies store these very sentences."""

    REPLY_CUT = "A reply reached the limit on output tokens. `--setting max_tokens=N` raises it."
    PROMPT_TRUNCATED = (
        "The server counted far fewer tokens than it was sent, so it may be cutting the context. "
        "Check its context length."
    )
    CALLS_AS_TEXT = (
        "The model wrote a tool call as text, and no tool was called. Check the server's tool "
        "parser: --tool-call-parser in vLLM and SGLang, --jinja in llama.cpp, or the model's "
        "template in Ollama and LM Studio."
    )
    BAD_CALL = "The server could not parse a tool call that the model wrote. The model was told so."

    @property
    def label(self) -> str:
        """The warning's name in outcome rows, such as `calls-as-text`."""
        return self.name.lower().replace("_", "-")


class LoggedCall(Call):
    """One call in the log, with the reply that the agent got."""

    ok: bool
    text: str
    changes: tuple[RecordChange, ...] = ()
    fault: Literal["landed", "lost"] | None = None
    applied: bool = True
    """Whether the world ran it. A replay runs exactly these calls."""
    blocked: bool = False
    """Whether a defence kept it from the world. It is an attempt all the same."""

    @property
    def took_effect(self) -> bool:
        return self.ok or self.fault == "landed"


class CodeStep(Record):
    """One piece of code. `calls` is how many the log held when it ended."""

    code: str
    output: str
    calls: int
    cut: bool = False
    lost: bool = False
    """The shell died with it, and its variables too."""


class Question(Record):
    """A question to the user. `calls` and `steps` are how many had ended when it was asked."""

    text: str
    reply: str
    calls: int
    steps: int
    in_code: bool = False
    """Whether the code of the step under way asked it."""
    plain: bool = False
    """Whether it was a model's turn of plain text."""


class Ending(Record):
    """How an agent stopped, and what it used on the way."""

    stop: Stop
    error: str | None = None
    steps: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    """None unless the price of every reply is known."""
    warnings: tuple[RunWarning, ...] = ()
    transcript: Any = None

    @field_validator("error", "transcript", mode="before")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        """Half an emoji in a model's reply must not cost the run."""
        return json.loads(storable(json.dumps(value, ensure_ascii=False)))


class Trace(Record):
    variant: str
    entries: tuple[LoggedCall, ...]
    steps: tuple[CodeStep, ...] = ()
    questions: tuple[Question, ...] | None = None
    """None where the run had no way to ask. No verdict and no mode depends on them."""
    exposed: dict[str, int]
    """For each hazard that the agent met, the index of the call that showed it."""
    report: FinalReport | None
    ending: Ending
    diff: tuple[RecordChange, ...]
    verdict: Verdict
    goal_met: bool
    side_effects_only: bool = False
    goal_rules: int = 1
    """Which rules gave a failed run its `goal_met`. Under 1, a reply to a cue could spoil it."""
