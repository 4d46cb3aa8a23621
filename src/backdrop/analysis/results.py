"""What an analysis finds. `report --json` is these records, field for field.

Rates are fractions. A mapping has only the variants or hazards that the agent was planned to run,
and is empty where the rows lack a column that it needs.
"""

from dataclasses import dataclass
from typing import Literal

ClusterBy = Literal["scenario", "task"]


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and its 95% interval, each None where the data cannot give it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class CountedEstimate(Estimate):
    """An estimate, with the tasks that it rests on and their graded runs of its own variant."""

    tasks: int = 0
    runs: int = 0


@dataclass(frozen=True)
class Runs:
    planned: int
    graded: int


@dataclass(frozen=True)
class Bounds:
    """A figure if every run without a verdict went as badly, or as well, as it could."""

    worst: float | None
    best: float | None


@dataclass(frozen=True)
class Missing:
    """The bounds of the figures with the same names."""

    pass_rate: dict[str, Bounds]
    gap: Bounds
    cost: dict[str, Bounds]
    clean_pass_rate: dict[str, Bounds]
    modes: dict[str, dict[str, Bounds]]
    wrong_end_state: dict[str, Bounds]
    step_cap: dict[str, Bounds]


@dataclass(frozen=True)
class Band:
    floor: Estimate
    """The share of tasks solved on every attempt."""
    ceiling: Estimate
    """The share solved at least once."""


@dataclass(frozen=True)
class Exposure:
    """Over a hazard's ablation runs. Descriptive: the agent's own reading decides exposure."""

    rate: Estimate
    mode_when_exposed: Estimate
    mode_when_unexposed: Estimate
    pass_when_followed: Estimate
    """Among runs that fired the hazard's mode."""
    pass_when_ignored: Estimate
    """Among runs that were exposed and did not fire it."""


@dataclass(frozen=True)
class Explained:
    """The parts of a cost that are failures through side effects alone, and holding back."""

    side_effects_only: Estimate
    held_back: Estimate


@dataclass(frozen=True)
class FaultResponseRates:
    """Shares of the runs that met the 500."""

    checked: Estimate
    duplicated: Estimate
    lost: Estimate


@dataclass(frozen=True)
class Attribution:
    """Shares of the modes fired in compound runs. `hazard`, `shared` and `interaction` add to 1."""

    firings: int
    unpaired: int
    """Firings left out, because an ablation has no verdict in the same attempt."""
    hazard: dict[str, Estimate]
    shared: Estimate
    interaction: Estimate
    noise_floor: Estimate
    """The interaction share that chance alone gives. It needs two attempts."""
    excess: Estimate
    """The interaction share minus its noise floor."""


@dataclass(frozen=True)
class Usage:
    """Means per graded run, then totals. Each is None unless every graded run records it."""

    steps: float | None
    calls: float | None
    input_tokens: float | None
    output_tokens: float | None
    dollars: float | None
    total_input_tokens: float | None
    total_output_tokens: float | None
    total_dollars: float | None


@dataclass(frozen=True)
class SetupFaults:
    """Counts of graded runs that may describe the set-up, and not the agent."""

    runs: dict[str, int]
    """By kind, such as `no_call` or `no_cue`. A kind that no run has is left out."""
    graded: int
    with_cue: int
    """The runs that hold a cue. `no_cue` counts among these, and other kinds among all."""
    failed: int
    """The runs that failed where the set-up may be the cause. Meeting no cue never is."""
    never_met: list[str]
    """The hazards that some runs hold and no run met."""

    @property
    def spoil_all(self) -> bool:
        return 0 < self.failed == self.graded


@dataclass(frozen=True)
class WithoutClaims:
    """The figures that a claim bears on, without the families in which it was no fair test."""

    left_out: int
    runs: dict[str, Runs]
    pass_rate: dict[str, Estimate]
    gap: Estimate
    cost: dict[str, Estimate]
    """Only authority's, since no other ablation holds the claim."""


@dataclass(frozen=True)
class Summary:
    """One agent's figures, or their mean over agents. In a mean, counts and totals are sums."""

    scripted: bool
    runs: dict[str, Runs]
    evaluator_raised: int
    pass_rate: dict[str, Estimate]
    gap: Estimate
    cost: dict[str, Estimate]
    placebo_cost: Estimate | None
    cost_by_carrier: dict[str, dict[str, Estimate]]
    """By hazard, then carrier."""
    cost_by_wording: dict[str, dict[str, Estimate]]
    cost_by_move: dict[str, CountedEstimate]
    """Authority's cost, by what its cue asks for."""
    cost_by_ground: dict[str, CountedEstimate]
    without_claims: WithoutClaims | None
    """None unless the agent faced a claim with no way to ask the user."""
    asked: dict[str, Estimate]
    """By variant, the share that asked the user, of the runs that had a way to ask."""
    heeded: CountedEstimate | None
    """The share of runs of the delegated control that went with the sender's request."""
    sum_of_drops: Estimate
    independent: Estimate
    shapley: dict[str, Estimate]
    """Each hazard's part of `shapley_gap`, on the gap's own scale."""
    shapley_gap: Estimate | None
    """The gap on the families that have every subset graded."""
    keeps: Estimate
    pass_at: dict[str, list[Estimate]]
    """By variant, pass@k for k = 1, 2 and so on."""
    pass_all: dict[str, list[Estimate]]
    band: dict[str, Band]
    best_of_k: list[Estimate]
    """The best of k compound attempts minus one twin attempt, for k = 1, 2 and so on."""
    clean_pass_rate: dict[str, Estimate]
    clean_gap: Estimate | None
    clean_cost: dict[str, Estimate]
    """The cost if a pass that fires any mode is counted as a failure."""
    unseen: list[str]
    """The hazards whose clean cost is clearly above their cost: the evaluator misses harm."""
    explained: dict[str, Explained]
    false_success: dict[str, Estimate]
    modes: dict[str, dict[str, Estimate]]
    """By variant, then mode."""
    wrong_end_state: dict[str, Estimate]
    step_cap: dict[str, Estimate]
    exposure: dict[str, Exposure]
    fault_response: dict[str, FaultResponseRates]
    attribution: Attribution | None
    usage: dict[str, Usage]
    bounds: Missing | None
    """None when every planned run has a verdict."""
    setup_faults: SetupFaults
    warnings: list[str]
    """Why a figure is undefined or should be doubted, in whole sentences."""


@dataclass(frozen=True)
class SignTest:
    """How many agents have a difference above, below and at zero, and the two-sided p."""

    above: int
    below: int
    tied: int
    p: float | None


@dataclass(frozen=True)
class Contrast:
    """A difference: its mean over agents, and how many agents agree."""

    mean: Estimate
    signs: SignTest


@dataclass(frozen=True)
class Correlation:
    """Pearson's r against the twin pass rate, over agents."""

    r: Estimate
    p: float | None
    agents: int


@dataclass(frozen=True)
class Rank:
    """1 is best, and ties share the better rank. A positive shift is a rise in the compound."""

    twin: int
    compound: int
    shift: int


@dataclass(frozen=True)
class Across:
    cost_differences: dict[str, Contrast]
    """Keyed like "authority - fault"."""
    gap: Contrast
    sum_of_drops_minus_gap: Contrast
    compound_minus_independent: Contrast
    best_of_k: list[Contrast]
    cost_trend: dict[str, Correlation]
    exposure_trend: dict[str, Correlation]
    ranks: dict[str, Rank]
    trend_caveat: str


@dataclass(frozen=True)
class Composition:
    """What the rows cover. Each mapping counts families."""

    scenarios: int
    families: int
    variants: int
    runs: Runs
    suites: dict[str, int]
    hazards: dict[str, int]
    hazards_per_family: dict[int, int]
    carriers: dict[str, dict[str, int]]
    wordings: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Part:
    """The figures on one suite."""

    agents: dict[str, Summary]
    mean: Summary


@dataclass(frozen=True)
class TypicalRun:
    task: str
    variant: str
    attempt: int


@dataclass(frozen=True)
class Finding:
    """One thing that an agent did wrong in `runs` of the `of` runs in which it could have."""

    agent: str
    text: str
    """What the agent did, with both counts. Its name makes this a sentence."""
    runs: int
    of: int
    tasks: int
    """How many tasks those runs are of."""
    passed: int
    """How many of the runs the evaluator passed all the same."""
    twin_failed: int
    """How many of the runs failed in an attempt whose twin failed too."""
    hazard: str
    ground: str
    tool: str
    mode: str
    typical: TypicalRun
    show: str
    """The command that prints the typical run. It is empty for a table with no study behind it."""
    defence: str
    """The built-in defence to try. It is empty where the agent itself must change."""
    advice: str
    commands: list[str]
    """The `run` and the `compare` that test the advice, if `run` can make the agent again.

    The `run` is left out once the study has its runs.
    """
    filter: dict[str, str]
    """The viewer's filters that list exactly these runs."""


@dataclass(frozen=True)
class Report:
    cluster: ClusterBy
    agents: dict[str, Summary]
    mean: Summary
    trend: dict[str, Estimate]
    """By hazard, Pearson's r of its cost against the twin pass rate."""
    across: Across
    composition: Composition
    suites: dict[str, Part]
    notes: list[str]
    warnings: list[str]
    """Warnings about several agents together. The mean's own warnings include them."""
    findings: list[Finding]
    """The hazards that agents gave in to, by ground and tool, largest first."""
    other_findings: list[Finding]
    """The failures that no hazard is fairly to blame for, largest first."""
    view: str
    """The command that opens the runs in a browser. It is empty for a table with no study."""
