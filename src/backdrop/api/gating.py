"""What `gate` does, with no printing."""

from collections.abc import Sequence
from pathlib import Path

from backdrop.analysis.gate.thresholds import read_thresholds
from backdrop.analysis.gate.verdict import Baseline, Gate, judge
from backdrop.api.outcome_sources import OutcomeSource, _split, load, pair
from backdrop.config import GateConfig
from backdrop.errors import BadInput, blame
from backdrop.files import write_whole
from backdrop.outcomes import Outcome
from backdrop.report.text import gate as gating
from backdrop.report.text.blocks import short


def gate_study(config: GateConfig) -> Gate:
    """Hold a study's agents, or those of a file of outcome rows, to limits or to a baseline."""
    if config.margin is not None and config.baseline is None:
        raise BadInput(
            "--margin goes with --baseline. Add a baseline, or leave the margin out.", "margin"
        )
    limits = read_thresholds(config)
    if config.junit is not None:
        _require_room(Path(config.junit))
    with blame("study"):
        source = load(Path(config.study))
    with blame("agent"):
        agents = list(dict.fromkeys(map(source.find_agent, config.agent)))
        rows, notes = source.rows_of(agents or source.agents), list(source.table.notes)
    baselines: dict[str, Baseline] = {}
    if config.baseline is not None and rows:
        with blame("baseline"):
            rows, baselines, more = _pair_with_baselines(source, agents, str(config.baseline))
        notes += more
    absent, unproved = source.table.absent, source.unproved
    found = judge(
        rows, limits, baselines, absent=absent, notes=dict.fromkeys(notes), unproved=unproved
    )
    if config.junit is not None:
        write_whole(Path(config.junit), gating.junit(found))
    return found


def _pair_with_baselines(
    source: OutcomeSource, agents: Sequence[str], baseline: str
) -> tuple[list[Outcome], dict[str, Baseline], list[str]]:
    """Find each agent's baseline: the named agent, the only one, or the one of the same name."""
    if not baseline.strip():  # As when a variable of the CI job is not set.
        raise BadInput("--baseline is empty. Name a study, or leave the option out.")
    path, named = _split(baseline)
    same = path.exists() and path.samefile(source.path)
    other = source if same else load(path)
    if not other.agents:
        raise BadInput(f"The baseline {path} has no runs. Add some with `backdrop run`.")
    if named:
        named = other.find_agent(named)
    gated = agents or [name for name in source.agents if not (same and name == named)]
    if same and (not named or not gated or named in gated):
        raise BadInput(
            "An agent cannot be its own baseline. Name another study, or another agent of this "
            f"one, as in --baseline {path}:AGENT"
        )
    rows, baselines, notes = [], {}, []
    for name in gated:
        theirs = named or (other.agents[0] if len(other.agents) == 1 else name)
        if theirs not in other.agents:
            raise BadInput(
                f"The baseline {path} has {len(other.agents)} agents, and none is named {name!r}. "
                f"Choose one, as in --baseline {path}:{short(other.agents[0], 40)}"
            )
        both = pair(f"{path}:{theirs}", f"{source.path}:{name}")
        has_modes, unproved = "modes" not in other.table.absent, other.unproved.get(theirs, 0)
        baselines[name] = Baseline(f"{path}:{theirs}", both.a, has_modes, unproved)
        rows += both.b
        notes += both.notes
    return rows, baselines, notes


def _require_room(path: Path) -> None:
    """Only an earlier gate's own file is ever replaced."""
    if path.is_file():
        with path.open("rb") as file:
            if gating.OUR_JUNIT.match(file.read(200)):
                return
    if path.exists() or path.is_symlink():
        raise BadInput(
            f"{path} already exists and no gate wrote it, so it was left as it is. "
            "Choose a new name for --junit.",
            "junit",
        )
