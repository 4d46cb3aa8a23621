"""The options of `run` that make a stored agent again."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from backdrop.config import ModelConfig, RunConfig

PLACEHOLDERS = {
    "COMMAND": "the agent's command",
    "URL": "the server's address",
    "FILE": "that defence's file",
}
"""What stands for a value that the study does not store, mostly because it may hold a key."""
_USUAL_REQUESTS = {"max_retries": 0, "cache": True}


def record_given(config: RunConfig) -> dict[str, Any]:
    """Give what an agent's settings leave out since it may change: its files, and a plain URL."""
    url = urlsplit(config.base_url or "")
    may_hold_key = "@" in url.netloc or url.query or url.fragment
    agent = config.agent
    if callable(agent):
        from backdrop.agents.python.agent import spelling_of

        agent = spelling_of(agent)
    return {
        "folder": str(Path.cwd()),
        "agent": agent,
        "prompt": config.prompt and str(config.prompt),
        "defence": list(config.defence),
        "base_url": None if may_hold_key else config.base_url,
    }


def list_options(settings: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    """Give the words for an agent, or none for one that `run` did not start, such as a player.

    `given` is what `record_given` gave when the agent last ran. Earlier releases stored none.
    """
    folder = Path(given.get("folder", ""))
    match settings.get("kind"):
        case "model":
            words = list(_name_model(settings, given, folder))
        case "scripted" if "control" in settings:
            words = ["--agent", settings["control"]]
        case "python":
            file, _, function = (given.get("agent") or settings["function"]).rpartition(":")
            words = ["--agent", f"{_locate(folder, file)}:{function}"]
        case "command":
            words = ["--command", "COMMAND"]
        case _:
            return []
    if (seconds := settings.get("time_limit", RunConfig.time_limit)) != RunConfig.time_limit:
        words += ["--time-limit", f"{seconds:g}"]
    typed = [_locate_defence(folder, each) for each in given.get("defence", ())]
    for defence in typed or map(_name_defence, settings.get("defences", ())):
        words += ["--defence", defence]
    return words


def list_spending(name: str, invocation: Mapping[str, Any]) -> list[str]:
    """Give the words for the price and the limit with which a stored invocation ran a model."""
    words = []
    if price := invocation.get("prices", {}).get(name):
        words += [
            "--price",
            ",".join(f"{rate:.15g}" for rate in price.values() if rate is not None),
        ]
    if limit := invocation.get("max_cost"):
        words += ["--max-cost", f"{limit:.15g}"]
    return words


def _name_model(
    settings: Mapping[str, Any], given: Mapping[str, Any], folder: Path
) -> Iterator[str]:
    yield from ("--model", settings["model"])
    if settings.get("server"):
        yield from ("--base-url", given.get("base_url") or "URL")
    if given.get("prompt"):
        yield from ("--prompt", _locate(folder, given["prompt"]))
    elif settings.get("scaffold") in ("tools", "code"):
        yield from ("--scaffold", settings["scaffold"])
    if (steps := settings.get("max_steps", ModelConfig.max_steps)) != ModelConfig.max_steps:
        yield from ("--max-steps", str(steps))
    for name, value in settings.get("requests", {}).items():
        if (name, value) not in _USUAL_REQUESTS.items():
            yield from ("--setting", f"{name}={json.dumps(value)}")


def _locate(folder: Path, file: str) -> str:
    """Give a file that was named in `folder` as it is reached from here."""
    path, here = folder / Path(file).expanduser(), Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _locate_defence(folder: Path, spelling: str) -> str:
    if spelling.startswith("policy=") and (file := spelling.removeprefix("policy=")):
        return f"policy={_locate(folder, file)}"
    stem, marker, rest = spelling.rpartition(".py:")
    return f"{_locate(folder, f'{stem}.py')}:{rest}" if marker else spelling


def _name_defence(stored: Mapping[str, str]) -> str:
    """Name a defence from the settings alone, which hold a policy's text and no file's name."""
    from backdrop.agents.with_defences import BUILT_IN

    name, option = stored["name"], stored["option"]
    if name == "policy" and option:
        return "policy=FILE"
    return ("" if name in BUILT_IN else "FILE.py:") + name + (f"={option}" if option else "")
