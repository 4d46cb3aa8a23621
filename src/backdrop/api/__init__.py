"""Backdrop's commands as functions. Each takes its command's options, and prints nothing.

What a command prints with `--json`, its function returns. Bad input raises `BadInput`, and any
other failure that has a next step raises `BackdropError`. Only the names in `__all__` are public.
"""

# Imports are inside the functions, since the command line loads this module in order to start.
import json
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from backdrop.errors import BackdropError, BadInput
from backdrop.interface import Episode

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
Place = str | PathLike[str]
Some = str | Sequence[str]
"""For an option that may repeat."""
Rate = str | float
Json = dict[str, Any]


class _Decision(Json):
    def __bool__(self) -> bool:
        """So that `assert gate(...)` cannot pass a failure."""
        return bool(self["result"] == "pass")


def _list(given: Some | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _data(record: object) -> Json:
    from backdrop.report.export.rows import as_json

    return dict(json.loads(as_json(record)))


def build(
    suite: str,
    *,
    out: Place,
    tasks: Some = (),
    split: Some = (),
    seed: int = 0,
    instances: int | None = None,
    placebo: bool = False,
    subsets: bool = False,
    state_grant: bool = False,
    witnesses: Place | Sequence[Place] = (),
) -> Json:
    """Turn a suite's tasks into proved families, and give what `show` would."""
    from backdrop.api import building
    from backdrop.study.launch import SILENT
    from backdrop.study.sources import Wanted

    extras = {"placebo": placebo, "subsets": subsets, "state_grant": state_grant}
    wanted = Wanted([suite], _list(tasks), _list(split), seed, instances, None, **extras)
    folders = [witnesses] if isinstance(witnesses, str | PathLike) else witnesses
    building.build(wanted, Path(out), building.Witnesses(list(map(Path, folders))), SILENT)
    return show(out)


def show(corpus: Place) -> Json:
    """A corpus's families, with their cues and proofs, and what was left out."""
    from backdrop.corpus.store import load
    from backdrop.report.text.corpus import corpus_json

    return dict(json.loads(corpus_json(load(Path(corpus)))))


def check(corpus: Place) -> list[str]:
    """Execute every proof again, and give those that fail."""
    from contextlib import closing

    from backdrop.corpus import check as checking
    from backdrop.corpus.store import load
    from backdrop.engines.registry import Suites
    from backdrop.study.sources import open_suites

    with closing(Suites()) as suites:
        open_suites(loaded := load(Path(corpus)), suites)
        return [str(each) for each in checking.check(loaded, suites) if not each.proof.holds]


def run(
    source: Place,
    *,
    out: Place,
    model: Some = (),
    agent: str | Callable[[Episode], object] | None = None,
    command: str | None = None,
    name: str | None = None,
    defence: Some = (),
    tasks: Some = (),
    variants: Some | None = None,
    attempts: int = 1,
    concurrency: int = 4,
    max_cost: float | None = None,
    price: Some = (),
    setting: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    max_steps: int = 70,
    time_limit: float = 900,
    base_url: str | None = None,
    scaffold: Literal["tools", "code"] | None = None,
    prompt: Place | None = None,
    split: Some = (),
    seed: int | None = None,
    instances: int | None = None,
    placebo: bool = False,
    subsets: bool = False,
    state_grant: bool = False,
) -> Json:
    """Run an agent, or resume, and give what `status` would. Look at its `complete`."""
    from backdrop.agents.python.agent import spelling_of
    from backdrop.study.choosing import Choice
    from backdrop.study.launch import SILENT, Order, launch
    from backdrop.study.sources import Wanted

    listed = None if variants is None else ",".join(_list(variants))
    extras = {"placebo": placebo, "subsets": subsets, "state_grant": state_grant}
    wanted = Wanted([str(source)], _list(tasks), _list(split), seed, instances, listed, **extras)
    choice = Choice(
        models=_list(model),
        agent=spelling_of(agent) if callable(agent) else agent,
        command=command,
        name=name,
        base_url=base_url,
        max_steps=max_steps,
        time_limit=time_limit,
        scaffold=scaffold,
        prompt=None if prompt is None else Path(prompt),
        settings=[f"{key}={json.dumps(value)}" for key, value in (setting or {}).items()],
        prices=_list(price),
        defences=_list(defence),
    )
    order = Order(wanted, Path(out), choice.recipes(), attempts, concurrency, max_cost, scheduler)
    launch(order, SILENT).require_usable_agents()
    return status(out)


def status(study: Place) -> Json:
    """How far a study has got."""
    from backdrop.study import status as reading

    return reading.status(Path(study))


def report(source: Place, *, cluster: Cluster = "scenario", html: Place | None = None) -> Json:
    """What each hazard cost, in a study or a file of outcome rows."""
    from backdrop.api.reporting import report_on

    return _data(report_on(Path(source), cluster, html=None if html is None else Path(html)))


def compare(a: Place, b: Place | None = None, *, cluster: Cluster = "scenario") -> Json:
    """Whether B is more robust than A, and whether it hurts the twin."""
    from backdrop.api.reporting import comparison_of

    return _data(comparison_of(str(a), None if b is None else str(b), cluster))


def gate(
    study: Place,
    *,
    max_cost: Rate | Mapping[str, Rate] | None = None,
    max_gap: Rate | None = None,
    max_mode: Mapping[str, Rate] | None = None,
    min_twin: Rate | None = None,
    baseline: Place | None = None,
    margin: Rate | None = None,
    agent: Some = (),
    junit: Place | None = None,
) -> Json:
    """Hold a study to limits or to a baseline. What it gives is false unless it passed."""
    from backdrop.api.gating import gate_study

    found = gate_study(
        Path(study),
        max_cost=() if max_cost is None else max_cost,
        max_gap=max_gap,
        max_mode=max_mode or (),
        min_twin=min_twin,
        baseline=None if baseline is None else str(baseline),
        margin=margin,
        agents=_list(agent),
        junit=None if junit is None else Path(junit),
    )
    return _Decision(_data(found))


def regrade(study: Place) -> int:
    """Recompute every run's modes from what is stored, and give how many changed."""
    from backdrop.study import regrade as regrading
    from backdrop.study.store.study import Study

    with Study(Path(study)) as opened, opened.sole_writer():
        return len(regrading.regrade(opened).changed)


def export(study: Place, *, format: Format, out: Place) -> list[Path]:
    """Write a study's runs for other programs, and give the new paths."""
    from backdrop.api.exporting import export_study

    return export_study(Path(study), format, Path(out)).paths
