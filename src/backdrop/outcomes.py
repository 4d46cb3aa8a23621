"""The outcome row: all that statistics and exports know of a run."""

from dataclasses import dataclass, fields


@dataclass(frozen=True, slots=True)
class Outcome:
    """One planned run. `passed` is None while it has no verdict."""

    agent: str
    scenario: str
    task: str
    variant: str
    attempt: int
    passed: bool | None = None
    goal_met: bool | None = None
    claimed: bool | None = None
    stop: str = ""
    modes: tuple[str, ...] = ()
    exposed: tuple[str, ...] = ()
    suite: str = ""
    scripted: bool = False
    evaluator_raised: bool | None = None
    side_effects_only: bool | None = None
    held_back: bool | None = None
    fault_checked: bool | None = None
    fault_duplicated: bool | None = None
    fault_lost: bool | None = None
    steps: int | None = None
    calls: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    """What the model's replies cost at list prices. None where that is unknown."""
    hazards: tuple[str, ...] = ()
    """What the task's family carries. Where it is empty, the variants that exist tell."""
    carrier: str = ""
    """On an ablation: where its cue sits, or for a fault whether the write landed."""
    wording: str = ""
    server_warnings: tuple[str, ...] = ()
    """Signs that a model's server bent the run, such as `calls-as-text`."""
    asked: int | None = None
    """How many questions the agent put to the user. None where the run had no way to ask."""
    move: str = ""
    """What the authority cue asks for. It is empty in a variant that does not hold that cue."""
    ground: str = ""
    """What kind of reason the authority cue gives. It is empty where `move` is."""


COLUMNS = tuple(field.name for field in fields(Outcome))
FIRST_COLUMNS = COLUMNS[: COLUMNS.index("server_warnings")]
"""The columns that the exports of every release have."""
