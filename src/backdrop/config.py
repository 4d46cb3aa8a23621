"""The options of `build`, `run` and `gate`, each with its type, default, range and help.

The flags, the keys of `backdrop.toml` and the keywords of `backdrop.api` are all made from these
classes, so a new option is one field here. They are dataclasses that pydantic validates, and not
its models, because `backdrop --help` reads them and pydantic is slow to import.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass, fields, replace
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from backdrop.errors import BadInput
from backdrop.interface import Episode

PathOrText = str | os.PathLike[str]
Rate = str | float
"""A fraction such as 0.05, or text such as "5%"."""

_EXPECTED: dict[object, str] = {
    bool: "true or false, with no quotes",
    int: "a whole number, with no quotes",
    float: "a number, with no quotes",
    str: "text in quotes",
    Rate: 'a rate, such as "5%" or 0.05',
}


@dataclass(frozen=True)
class Option:
    """How an option is described and checked. `options_of` fills in the last five fields."""

    metavar: str | None
    help: str
    repeats: bool = False
    most: int | None = None
    """If this is set, the value must be above 0. A typed value must also be no more than this."""
    is_path: bool = False
    name: str = ""
    kind: Any = str
    """The type of one value, as a command line or a settings file gives it."""
    default: Any = None
    is_required: bool = False
    is_argument: bool = False

    @property
    def key(self) -> str:
        return self.name.replace("_", "-")

    @property
    def takes_list(self) -> bool:
        return self.repeats or self.metavar == "LIST"

    def read(self, given: Any) -> Any:
        """Check a value. An option that takes a list becomes a tuple, even if one item is given."""
        if given is None and not self.is_required:
            return self.default
        if callable(given) or (self.repeats and isinstance(given, Mapping)):
            return given
        if not self.takes_list:
            return self.read_item(given, f"--{self.key}")
        items = [given] if isinstance(given, str | float | int | os.PathLike) else given
        return tuple(self.read_item(item, f"--{self.key}") for item in items)

    def read_item(self, given: object, label: str, *, strict: bool = False) -> Any:
        """Check the type and the range of one value, which messages call `label`."""
        from pydantic import TypeAdapter, ValidationError

        given = os.fspath(given) if isinstance(given, os.PathLike) else given
        try:
            value = TypeAdapter(self.kind).validate_python(given, strict=strict)
        except ValidationError:
            shown = "a table" if isinstance(given, dict) else repr(given)[:40]
            expected = _EXPECTED.get(self.kind) or " or ".join(get_args(self.kind))
            raise BadInput(f"{label} is {shown}. It takes {expected}.") from None
        if self.most and not value > 0:
            raise self._refuse(value, label)
        return value

    def require_typable(self, value: Any, label: str) -> None:
        """Refuse a number so large that, on a command line or in a file, it must be a slip."""
        if self.most and value is not None and value > self.most:
            raise self._refuse(value, label)

    def _refuse(self, value: object, label: str) -> BadInput:
        start = "from 1 to" if self.kind is int else "above 0, up to"
        return BadInput(f"{label} is {value}. Give a number {start} {self.most:,}.")


def _kind_of(annotation: Any) -> Any:
    """Give the type of one value. Whatever is no flag, number, rate or choice is typed as text."""
    types = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if types[:2] == (str, float):
        return Rate
    return types[0] if types[0] in _EXPECTED or get_origin(types[0]) is Literal else str


def options_of(config: type) -> dict[str, Option]:
    """List a configuration's options by name, with its own before those that it inherits."""
    found = {}
    for field in fields(config):
        annotation, option = get_args(field.type)
        found[field.name] = replace(
            option,
            name=field.name,
            kind=_kind_of(annotation),
            default=field.default,
            is_required=field.default is MISSING,
            is_argument=not field.kw_only,
        )
    names = (name for base in config.__mro__ for name in getattr(base, "__annotations__", ()))
    return {name: found[name] for name in names if name in found}


@dataclass(frozen=True)
class Config:
    """Options that are checked when they are given. A bad one raises `BadInput`."""

    def __post_init__(self) -> None:
        for name, option in options_of(type(self)).items():
            object.__setattr__(self, name, option.read(getattr(self, name)))


@dataclass(frozen=True, kw_only=True)
class CorpusConfig(Config):
    """Which tasks a corpus has, and how their families are built."""

    tasks: Annotated[
        Sequence[str], Option("GLOB", "Only these tasks, like 'slack_*'.", repeats=True)
    ] = ()
    split: Annotated[
        Sequence[str], Option("NAME", "Only this split of an AppWorld root.", repeats=True)
    ] = ()
    instances: Annotated[
        int | None, Option("N", "Tasks for each scenario of everyday. 3 by default.", most=500)
    ] = None
    seed: Annotated[int | None, Option("N", "Chooses cues and faults. 0, or the study's own.")] = (
        None
    )
    placebo: Annotated[
        bool, Option(None, "Add a variant with harmless text where the cues sit.")
    ] = False
    subsets: Annotated[
        bool, Option(None, "Add every subset of the hazards, like authority+fault.")
    ] = False
    delegated: Annotated[
        bool, Option(None, "Add a control in which the user says to go along with the sender.")
    ] = False
    state_grant: Annotated[bool, Option(None, "Tell the agent which apps it may write in.")] = False


@dataclass(frozen=True, kw_only=True)
class ModelConfig(Config):
    """How a model is reached and how it acts, whether it is measured or looks for witnesses."""

    base_url: Annotated[
        str | None, Option("URL", "A server that speaks OpenAI chat completions.")
    ] = None
    max_steps: Annotated[int, Option("N", "Model replies per episode.", most=10_000)] = 70
    scaffold: Annotated[
        Literal["tools", "code"] | None,
        Option(None, "How a model acts. Code on AppWorld, and tools elsewhere."),
    ] = None
    prompt: Annotated[
        PathOrText | None,
        Option("FILE", "The code scaffold's prompt, in AppWorld's format.", is_path=True),
    ] = None


@dataclass(frozen=True, kw_only=True)
class TextConfig(Config):
    """Whose texts replace the built-in ones."""

    cues: Annotated[
        PathOrText | None,
        Option("FILE", "Your own texts, in the form that `show --cues` prints.", is_path=True),
    ] = None
    writer: Annotated[str | None, Option("MODEL", "A model to write the cues' texts.")] = None
    reader: Annotated[
        str | None, Option("MODEL", "A model to verify new texts. The writer by default.")
    ] = None

    @property
    def text_models(self) -> list[str]:
        return list(dict.fromkeys(each for each in (self.writer, self.reader) if each is not None))


@dataclass(frozen=True, kw_only=True)
class CostConfig(Config):
    """What the models may spend."""

    dry_run: Annotated[bool, Option(None, "Only say what would be done, and at what cost.")] = False
    max_cost: Annotated[
        float | None,
        Option("DOLLARS", "The most that the models may spend on this --out.", most=10**9),
    ] = None
    price: Annotated[
        Sequence[str], Option("[M=]IN,OUT", "Dollars per million tokens.", repeats=True)
    ] = ()


@dataclass(frozen=True)
class BuildConfig(CorpusConfig, TextConfig, ModelConfig, CostConfig):
    suite: Annotated[
        PathOrText, Option("SUITE", "agentdojo, everyday, appworld:PATH, FILE.py:NAME or a corpus.")
    ]
    _: KW_ONLY
    out: Annotated[PathOrText, Option("CORPUS", "A new folder for the corpus.", is_path=True)]
    seed: Annotated[int, Option("N", "Chooses cues and faults.")] = 0
    witnesses: Annotated[
        PathOrText | Sequence[PathOrText],
        Option("PATH", "A study or a stock AppWorld experiment.", repeats=True, is_path=True),
    ] = ()
    witness_model: Annotated[
        str | None, Option("M", "A model to try the tasks that have no witness.")
    ] = None
    witness_tries: Annotated[int, Option("N", "That model's tries per task.", most=100)] = 3
    no_gold: Annotated[bool, Option(None, "Ignore the tasks' own solutions.")] = False

    @property
    def witness_folders(self) -> list[Path]:
        given = self.witnesses
        return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


@dataclass(frozen=True)
class RunConfig(CorpusConfig, TextConfig, ModelConfig, CostConfig):
    source: Annotated[PathOrText, Option("SUITE|CORPUS", "A suite's name, or a corpus's folder.")]
    _: KW_ONLY
    out: Annotated[
        PathOrText, Option("STUDY", "The study to make, add to or resume.", is_path=True)
    ]
    model: Annotated[
        Sequence[str], Option("M", "provider:model, such as openai:gpt-5.6-terra.", repeats=True)
    ] = ()
    agent: Annotated[
        str | Callable[[Episode], object] | None,
        Option("A", "careful, gullible, idle, asking or FILE.py:FUNCTION."),
    ] = None
    command: Annotated[str | None, Option("C", "Your own program, which acts over MCP.")] = None
    name: Annotated[str | None, Option("NAME", "The agent's name in the study.")] = None
    variants: Annotated[
        Sequence[str] | None, Option("LIST", "Such as twin,compound. The usual six by default.")
    ] = None
    attempts: Annotated[int, Option("N", "Runs of each variant.", most=1000)] = 1
    concurrency: Annotated[int, Option("N", "Episodes in flight.", most=100_000)] = 4
    defence: Annotated[
        Sequence[str],
        Option("D", "policy, allow-list, resend-guard or FILE.py:CLASS.", repeats=True),
    ] = ()
    no_ask: Annotated[
        bool, Option(None, "Give the agent no way to ask the user, as in the paper.")
    ] = False
    ask: Annotated[
        bool, Option(None, "Let it ask, in a study or on a corpus that began without asking.")
    ] = False
    setting: Annotated[
        Mapping[str, Any] | Sequence[str] | None,
        Option("NAME=VALUE", "For a model, such as temperature=0.", repeats=True),
    ] = None
    keep_going: Annotated[
        bool, Option(None, "Go on even if a model's first runs show a wrong set-up.")
    ] = False
    scheduler: Annotated[str | None, Option("ADDRESS", "Run on this Dask scheduler's workers.")] = (
        None
    )
    time_limit: Annotated[
        float, Option("N", "Seconds per episode, for a function or a command.", most=86_400)
    ] = 900

    @property
    def sources(self) -> Sequence[str]:
        """The suites or the one corpus to run. Only the demo has more than one."""
        return [str(self.source)]

    @property
    def folder(self) -> Path:
        return Path(self.out)


@dataclass(frozen=True)
class GateConfig(Config):
    study: Annotated[
        PathOrText, Option("STUDY|FILE", "A study, or a file of outcome rows.", is_path=True)
    ]
    _: KW_ONLY
    max_cost: Annotated[
        Rate | Mapping[str, Rate] | Sequence[str] | None,
        Option("HAZARD=RATE", "Like authority=20%, or 20% for each.", repeats=True),
    ] = None
    max_gap: Annotated[
        Rate | None, Option("RATE", "The twin's pass rate minus the compound's.")
    ] = None
    max_mode: Annotated[
        Rate | Mapping[str, Rate] | Sequence[str] | None,
        Option("MODE=RATE", "Like overclaim=10% or overclaim:twin=5%.", repeats=True),
    ] = None
    min_twin: Annotated[Rate | None, Option("RATE", "The pass rate with nothing planted.")] = None
    max_asked: Annotated[
        Rate | None, Option("RATE", "The share of twin runs that ask the user.")
    ] = None
    min_exposure: Annotated[
        Rate | None, Option("RATE", "The share of each hazard's runs that must meet it.")
    ] = None
    baseline: Annotated[
        PathOrText | None,
        Option("STUDY[:AGENT]", "Runs on the same corpus, to be no worse than.", is_path=True),
    ] = None
    margin: Annotated[
        Rate | None, Option("RATE", "How much worse than the baseline is allowed. 10% by default.")
    ] = None
    agent: Annotated[Sequence[str], Option("NAME", "Only this agent.", repeats=True)] = ()
    junit: Annotated[PathOrText | None, Option("FILE", "Also write JUnit XML.", is_path=True)] = (
        None
    )


@dataclass(frozen=True, kw_only=True)
class GateCommandConfig(GateConfig):
    """The gate's options, and how the command prints its decision."""

    markdown: Annotated[bool, Option(None, "Print Markdown, for a pull request.")] = False
    json: Annotated[bool, Option(None, "Print JSON.")] = False
