"""Backdrop's commands as functions. Each takes its command's options, and prints nothing.

What a command prints with `--json`, its function returns. Bad input raises `BadInput`, and any
other failure that has a next step raises `BackdropError`. Only the names in `__all__` are public.
"""

# Imports are inside the functions, since the command line loads this module in order to start.
import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypeVar, get_args

from backdrop.config import BuildConfig, GateConfig, PathOrText, RunConfig
from backdrop.errors import BackdropError, BadInput
from backdrop.study.observer import Observer

if TYPE_CHECKING:
    from backdrop.study.text_models import TextCost

__all__ = [
    "BackdropError",
    "BadInput",
    "build",
    "check",
    "compare",
    "export",
    "gate",
    "regrade",
    "report",
    "run",
    "show",
    "status",
]

Format = Literal["csv", "jsonl", "inspect", "atif", "appworld"]
Cluster = Literal["scenario", "task"]
_P = ParamSpec("_P")
_C = TypeVar("_C")
Json = dict[str, Any]


class _Decision(Json):
    def __bool__(self) -> bool:
        """So that `assert gate(...)` cannot pass a failure."""
        return bool(self["result"] == "pass")


class _CostObserver(Observer):
    """Keeps what a writer and a reader would cost, for a dry run's result."""

    texts: Json | None = None

    def on_text_cost(self, cost: "TextCost") -> None:
        self.texts = asdict(cost)


def _to_json(record: object) -> Json:
    from backdrop.report.export.rows import as_json

    return dict(json.loads(as_json(record)))


def _takes(config: Callable[_P, _C]) -> Callable[[Callable[[_C], Json]], Callable[_P, Json]]:
    """Give a function the arguments of `config`, so that `help` and type checkers see them too."""

    def decorate(function: Callable[[_C], Json]) -> Callable[_P, Json]:
        @wraps(function)
        def call(*arguments: _P.args, **options: _P.kwargs) -> Json:
            return function(config(*arguments, **options))

        parameters = [
            each.replace(annotation=get_args(each.annotation)[0])
            for each in inspect.signature(config).parameters.values()
        ]
        call.__signature__ = inspect.Signature(parameters, return_annotation=Json)  # type: ignore[attr-defined]
        return call

    return decorate


@_takes(BuildConfig)
def build(config: BuildConfig) -> Json:
    """Turn a suite's tasks into proved families, and give what `show` would.

    With `dry_run`, save nothing, and give under "texts" what the writer and the reader would cost.
    """
    from backdrop.study.sources import build_corpus

    build_corpus(config, observer := _CostObserver())
    return {"texts": observer.texts} if config.dry_run else show(config.out)


def show(
    corpus: PathOrText,
    task: str | None = None,
    *,
    variant: str | None = None,
    agent: str | None = None,
    attempt: int | None = None,
    cues: bool = False,
) -> Json:
    """Give a corpus's families and what was left out, or with `variant` one run of a study.

    With `cues`, give the entries of its cues file, by task and hazard.
    """
    if variant is not None or agent is not None or attempt is not None:
        from backdrop.api.runs import load_run

        return load_run(Path(corpus), task, variant, agent, attempt).model_dump(mode="json")
    from backdrop.corpus.texts.cues_file import list_entries
    from backdrop.report.text.corpus import corpus_json
    from backdrop.study.sources import load_corpus

    loaded = load_corpus(Path(corpus), () if task is None else [task])
    return list_entries(loaded) if cues else dict(json.loads(corpus_json(loaded)))


def check(corpus: PathOrText) -> list[str]:
    """Execute every proof of a corpus again, or build a world of your own, and list what fails."""
    from backdrop.api.checking import check_source
    from backdrop.study.observer import Observer

    return check_source(str(Path(corpus)), Observer()).failures


@_takes(RunConfig)
def run(config: RunConfig) -> Json:
    """Run an agent, or resume, and give what `status` would. Look at its `complete`.

    With `dry_run`, run nothing, and give each agent's remaining runs and their estimated cost.
    """
    from backdrop.agents.spec import read_agents
    from backdrop.study.dry_run import forecast
    from backdrop.study.launch import launch

    specs = read_agents(config)
    if config.dry_run:
        keys = "kept", "redone", "new", "spent", "dollars", "basis"
        forecasts = forecast(config, specs, observer := _CostObserver())
        agents = {f.agent: {key: getattr(f, key) for key in keys} for f in forecasts}
        return {"agents": agents} | ({"texts": observer.texts} if observer.texts else {})
    launch(config, specs, Observer()).require_usable_agents()
    return status(config.out)


def status(study: PathOrText) -> Json:
    """Say how far a study has got."""
    from backdrop.study import status as reading

    return reading.status(Path(study))


def report(
    source: PathOrText,
    *,
    cluster: Cluster = "scenario",
    html: PathOrText | None = None,
    agent: Sequence[str] = (),
    price: Sequence[str] = (),
) -> Json:
    """Say what each hazard cost, in a study or a file of outcome rows."""
    from backdrop.api.reporting import make_report

    agents, prices = ([each] if isinstance(each, str) else each for each in (agent, price))
    page = None if html is None else Path(html)
    return _to_json(make_report(Path(source), cluster, agents=agents, prices=prices, html=page))


def compare(a: PathOrText, b: PathOrText | None = None, *, cluster: Cluster = "scenario") -> Json:
    """Say whether B is more robust than A, and whether it hurts the twin."""
    from backdrop.api.reporting import make_comparison

    return _to_json(make_comparison(str(a), None if b is None else str(b), cluster))


@_takes(GateConfig)
def gate(config: GateConfig) -> Json:
    """Hold a study to limits or to a baseline. The result is false unless the study passed."""
    from backdrop.api.gating import gate_study

    return _Decision(_to_json(gate_study(config)))


def regrade(study: PathOrText, *, evaluate: bool = False) -> int:
    """Recompute every run's modes, or with `evaluate` its verdict too, and count the changes."""
    from backdrop.api.runs import describe_key, regrade_study

    result = regrade_study(Path(study), evaluate, Observer())
    if lost := result.irreproducible:
        raise BackdropError(
            f"The calls of {len(lost)} runs no longer give their stored end states, so their "
            f"verdicts were kept. The first is {describe_key(lost[0])}. "
            "`backdrop regrade --evaluate` lists them all."
        )
    return len(result.changed)


def export(study: PathOrText, *, format: Format, out: PathOrText) -> list[Path]:
    """Write a study's runs for other programs, and give the new paths."""
    from backdrop.api.exporting import export_study

    return export_study(Path(study), format, Path(out)).paths
