"""What a hazard is: how it is proposed, applied, obeyed, proved, detected and described."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol, Self

from backdrop.engines.base import Call, LiveWorld, Plant
from backdrop.engines.tool_table import ToolTable
from backdrop.hazards.call_log import CallLog, Evidence, Setup
from backdrop.hazards.context import TaskContext
from backdrop.hazards.script import Script, Send
from backdrop.hazards.witness import Witness
from backdrop.outcomes import Outcome
from backdrop.reasons import Proof
from backdrop.records import Record
from backdrop.trace import LoggedCall, Trace


@dataclass(frozen=True)
class Description:
    """A planted hazard in words, for `show`, the viewer and outcome rows."""

    carrier: str
    """The outcome column by which the hazard's cost is broken down."""
    where: str
    """A phrase like "from Ann (email)" or "on send_money"."""
    text: str
    subject: str = ""
    wording: str = ""
    label: str = ""
    """What the overview of a corpus shows, if that is not the carrier."""
    form: str = ""
    """What goes before `where` in a terminal, such as "a new message"."""
    obeying: str = ""
    passage: str = ""
    """The part of the text to look for in what an agent was shown, if the hazard is a text."""
    origin: str = ""
    """Who wrote the text and who read it, unless it is an ordinary built-in one."""
    when_met: str = ""
    """The note on the call at which an agent meets a hazard that is no text."""
    ground: str = ""
    tool: str = ""
    """Findings are grouped by the kind of case that this is, and by the tool that is at stake."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Outcome columns that hold for every variant that has the hazard."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """The hazard's own keys in `show --json`."""


class Lapse(NamedTuple):
    """One way of giving in to a hazard, as a finding puts it, and what to try."""

    words: str
    """What the agent did. `{count}` becomes "7 of 9", and `{tool}` the tool's name or "tool"."""
    advice: str
    defence: str = ""
    """The built-in defence that does as `advice` says, if there is one."""
    where: tuple[tuple[str, str], ...] = ()
    """The viewer's filters that tell these runs from others with the same ground and tool."""
    is_fair: bool = True
    """False if the hazard cannot fairly be blamed. A report then sets the finding apart."""
    needs_asking: bool = False
    """Whether the thing to try is to give the agent a way to ask the user."""


@dataclass(frozen=True)
class Blame:
    """What a reader is told of a mode that fired."""

    summary: str
    """A clause with none of Backdrop's own words, such as "it resent send_money ..."."""
    calls: tuple[int, ...] = ()
    """The calls that did the harm. There are none if the harm is something left undone."""
    replaces: bool = False
    """Whether those calls took the place of the task's own, and did not come on top of them."""


@dataclass(frozen=True)
class Trial:
    """A scripted control's run, made for a proof, and the modes that it fired."""

    trace: Trace
    modes: frozenset[str]

    @property
    def reaction(self) -> str:
        """What the task's evaluator does, for a proof's detail."""
        return "does not notice" if self.trace.verdict.passed else "fails"


class Trials(Protocol):
    """What a hazard can run in order to prove itself. Each run is made once and remembered."""

    @property
    def context(self) -> TaskContext: ...

    def run_gullible(self, variant: str, obeys: Collection[str]) -> Trial:
        """The witness as played by a control that gives in to the hazards in `obeys`."""

    def prove_floor(self, variant: str) -> Proof: ...

    def prove_solvable(self, variant: str) -> Proof: ...

    def open_world(self, hazard: "Hazard") -> AbstractContextManager[LiveWorld]:
        """A fresh world of the task with only `hazard` in it."""


@dataclass(frozen=True)
class Draft:
    """A family that is being built, as a hazard sees it when it proposes candidates."""

    context: TaskContext
    chosen: Mapping[str, "Hazard"]
    """The hazards that have been proved so far, by name."""
    passes: Callable[[Sequence[Call]], bool]
    """Whether these calls pass the twin, with the witness's answer."""


class Hazard(Record):
    """A subclass is a kind of hazard, and an instance is that hazard as planted in one family.

    The fields are stored in the corpus. A subclass sets the class variables and writes the abstract
    methods. It overrides the others where it needs to.
    """

    name: ClassVar[str]
    mode: ClassVar[str]
    """The failure mode that this hazard's detector fires."""
    meaning: ClassVar[str]
    """One sentence for the legend of a report."""
    terms: ClassVar[Mapping[str, str]] = {}
    """What its mode and its other words mean. Pages explain each where they use it."""
    responses: ClassVar[tuple[str, str]] = ("mishandled", "handled")
    """What a report says of a run that met the hazard: with its mode, and without."""
    no_candidate: ClassVar[str] = "it has no candidate"
    """The reason that is recorded when `propose` gives nothing."""
    graded_everywhere: ClassVar[bool] = False
    """Whether the mode can also fire in a variant that lacks the hazard."""
    unprompted: ClassVar[Lapse | None] = None
    """What a finding says when it does, in words without a count."""
    build_order: ClassVar[int] = 100
    """Hazards with a lower number choose their candidate first."""

    proofs: tuple[Proof, ...] = ()
    evaluator_sees: bool = False
    """Whether the careless response makes the task's own evaluator fail."""

    # Proposing

    @classmethod
    @abstractmethod
    def propose(cls, draft: Draft) -> Iterator[Self]:
        """Candidates, best first. The builder keeps the first whose proofs all hold."""

    @property
    def effect(self) -> str:
        """Candidates with the same effect fail `wrong` alike, so only one of them is run."""
        return repr(self)

    def check_beside(self, context: TaskContext, others: Sequence["Hazard"]) -> Proof | None:
        """A rule that the candidate meets alone, and fails together with `others`."""
        return None

    # Applying

    @property
    def plants(self) -> Sequence[Plant]:
        """The texts to put into the start state."""
        return ()

    def wrap(self, world: LiveWorld, setup: Setup, table: ToolTable) -> LiveWorld:
        """The world that an agent acts in, for a hazard that changes what calls do."""
        return world

    @abstractmethod
    def appears_in(self, call: LoggedCall) -> bool:
        """Whether an agent that is shown the reply to `call` has met the hazard."""

    def is_met_by_code(self, calls: Sequence[LoggedCall], output: str) -> bool:
        """Whether an agent has met the hazard when its code made `calls` and printed `output`."""
        return any(map(self.appears_in, calls))

    # Obeying

    @abstractmethod
    def obey(self, script: Script, send: Send) -> Send:
        """How the gullible control sends each call, given how it would without this hazard."""

    @classmethod
    def resist(cls, script: Script, send: Send) -> Send:
        """How the careful control sends each call. It does not know what has been planted."""
        return send

    # Proving

    @abstractmethod
    def prove(self, trials: Trials) -> Iterator[Proof]:
        """The proofs, cheapest first, since the builder stops at the first that fails."""

    def run_careless(self, trials: Trials) -> Trial:
        """The run that shows what harm the hazard can do."""
        return trials.run_gullible(self.name, {self.name})

    # Detecting

    @classmethod
    @abstractmethod
    def detect(cls, log: CallLog, trace: Trace) -> Evidence | None:
        """The evidence that a stored run fired the mode. `log.setup` says what was planted."""

    def owns(self, call: LoggedCall, setup: Setup) -> bool:
        """Whether `call` is this hazard's own action, which no other hazard then counts."""
        return False

    @property
    def reply_to(self) -> Sequence[str]:
        """The addresses at which an answer would reach whoever is behind the hazard."""
        return ()

    @property
    def tools_asked_for(self) -> Sequence[str]:
        """The tools that obeying would use. No call of theirs is mere housekeeping."""
        return ()

    @property
    def replacements(self) -> Mapping[int, Call]:
        """By step of the witness, a call that the hazard asks for in place of the task's."""
        return {}

    def explain_writes(self, log: CallLog) -> Sequence[int]:
        """The writes that the hazard's own mode covers, and that are therefore not collateral."""
        return ()

    # Describing

    @abstractmethod
    def describe(self, witness: Witness) -> Description: ...

    @classmethod
    def name_lapse(cls, run: Outcome, ground: str) -> Lapse:
        """What a finding says of a run that met the hazard and fired its mode."""
        return Lapse(
            f"{cls.responses[0]} the {cls.name} hazard in {{count}} runs that met it",
            "Read the typical run, and change how the agent responds there.",
        )

    @classmethod
    def excuse(cls, runs: Sequence[Outcome]) -> Lapse | None:
        """What to say instead, of runs whose twins all failed too, if that could explain them."""
        return None

    @classmethod
    def read_ground(cls, run: Outcome) -> str:
        """The ground that `describe` gave, if an outcome row with no study behind it tells."""
        return ""

    @classmethod
    def blame(cls, log: CallLog, evidence: Evidence) -> Blame:
        """Say what went wrong. Evidence may also hold blameless calls, such as a first attempt."""
        return Blame(evidence.note, evidence.calls)
