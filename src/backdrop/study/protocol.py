"""Decides whether an agent's runs have a way to ask the user.

The choice belongs to the agent, so one study can hold a model with asking and without it.
"""

from collections.abc import Mapping
from pathlib import Path

from backdrop.agents.spec import AgentSpec
from backdrop.config import RunConfig
from backdrop.corpus import store as corpora
from backdrop.engines.registry import names_a_suite
from backdrop.errors import BadInput, blame
from backdrop.study.observer import Observer
from backdrop.study.store.study import Study, is_study


def choose_asking(config: RunConfig, name: str, observer: Observer) -> bool:
    """Say whether the agent `name` can ask the user.

    An agent that has runs keeps their protocol. A new agent follows `--ask` or `--no-ask`, and
    otherwise the study's first agent. The first agent can ask, unless its corpus is of format 1.
    """
    if config.ask and config.no_ask:
        raise BadInput("Give only one of --ask and --no-ask.", "ask", "no_ask")
    wanted = config.ask if config.ask or config.no_ask else None
    stored = _read_protocols(config.folder)
    if name in stored and wanted not in (None, stored[name]):
        way, flag = ("a way", "--no-ask") if stored[name] else ("no way", "--ask")
        raise BadInput(
            f"The runs of {name!r} in {config.folder} had {way} to ask the user. Leave out {flag} "
            "to resume, or give this agent a new --name to compare the two.",
            "ask",
            "no_ask",
        )
    if wanted is not None:
        return wanted
    if name in stored:
        can_ask, reason = stored[name], "its earlier runs had none"
    elif stored:
        can_ask, reason = next(iter(stored.values())), "the study began with none"
    else:
        can_ask, reason = not _has_format_1(config), "its corpus is of format 1"
    if not can_ask:
        observer.note(f"{name} has no way to ask the user, since {reason}.")
    return can_ask


def apply_asking(
    config: RunConfig, specs: Mapping[str, AgentSpec], observer: Observer
) -> dict[str, AgentSpec]:
    """Give each agent its protocol."""
    chosen = {}
    for name, spec in specs.items():
        can_ask = choose_asking(config, name, observer)
        if not can_ask and (spec.kind, spec.spelling) == ("control", "asking"):
            step = "Leave out --no-ask" if config.no_ask else "Add --ask"
            raise BadInput(
                "The control `asking` puts each cue to the user, and these runs would have no way "
                f"to ask. {step}, or use --agent careful.",
                "agent",
                "no_ask",
            )
        chosen[name] = spec.model_copy(update={"can_ask": can_ask})
    return chosen


def _read_protocols(folder: Path) -> dict[str, bool]:
    """For each agent that has runs, in the order of joining, say whether it could ask."""
    if not is_study(folder):
        return {}
    with blame("out"), Study(folder) as study:
        agents = study.agents().items()
        return {name: "can_ask" in settings for name, settings in agents if study.has_runs(name)}


def _has_format_1(config: RunConfig) -> bool:
    """Say whether the study, or the corpus that it is run on, has families of format 1."""
    folders = [config.folder, *(Path(each) for each in config.sources if not names_a_suite(each))]
    with blame("source", "out"):
        found = (corpora.load(folder) for folder in folders if corpora.is_corpus(folder))
        return any(family.origin_format == 1 for corpus in found for family in corpus.families)
