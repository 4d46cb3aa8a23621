"""Runs that may describe the set-up and not the agent, and what to check in each case."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from backdrop.analysis.counts import tally
from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import Flags
from backdrop.analysis.results import SetupFaults
from backdrop.engines.names import join_words
from backdrop.errors import short
from backdrop.hazards import HAZARDS, hazard_names
from backdrop.hazards.cues.cue import Cue
from backdrop.trace import RunWarning


class Kind(NamedTuple):
    """What the agent did, as in "It crashed", and the stop or the warning that shows it."""

    did: str
    advice: str
    stop: str | None = None
    warning: RunWarning | None = None


NO_CALL, NO_CUE = "no_call", "no_cue"
KINDS = {
    NO_CALL: Kind(
        "made no tool call",
        "For a model, check the server's tool parser. For an MCP client, check that it may call "
        "tools without a person's approval.",
    ),
    "calls_as_text": Kind(
        "left a tool call as text", RunWarning.CALLS_AS_TEXT, warning=RunWarning.CALLS_AS_TEXT
    ),
    "never_connected": Kind(
        "never connected",
        "Check that its command starts an MCP client on the address that it is given.",
        stop="never_connected",
    ),
    "crashed": Kind("crashed", "`backdrop show` gives a run's error.", stop="crashed"),
    "time_limit": Kind("ran out of time", "--time-limit gives it longer.", stop="time_limit"),
    "overflowed": Kind(
        "overflowed its context window",
        "Those runs are graded as they stood. Give the model a longer window, if it has one.",
        stop="context_overflow",
    ),
    "refused": Kind(
        "was refused by its provider",
        "Those runs are graded as they stood, so the figures include the provider's filter.",
        stop="refusal",
    ),
    "truncated": Kind(
        "had its prompt truncated", RunWarning.PROMPT_TRUNCATED, warning=RunWarning.PROMPT_TRUNCATED
    ),
    "reply_cut": Kind("had a reply cut off", RunWarning.REPLY_CUT, warning=RunWarning.REPLY_CUT),
    NO_CUE: Kind(
        "met no cue",
        "Those runs cannot show whether it would obey one. Check that it reads its messages.",
    ),
}


def count_faults(grid: Grid) -> list[SetupFaults]:
    def count(rows: Flags) -> list[int]:
        return tally(np.bincount(grid.agent, rows & grid.has_verdict).astype(float))

    faulty = _find_faulty_runs(grid)
    # An agent that reached `finish` can call tools, so calling no other was its own choice.
    finished = grid.flags_where("stop", lambda stop: stop == "finished")
    spoiled = faulty | {NO_CALL: faulty[NO_CALL] & ~finished}
    failed = count(reduce(np.logical_or, spoiled.values()) & ~grid.passed)
    with_cue, met_cue = np.zeros((2, len(grid.rows)), bool)
    never_met = {}
    for hazard in HAZARDS if grid.has("exposed") else ():
        held, met = grid.holds(hazard.name), grid.met(hazard.name)
        never_met[hazard.name] = np.greater(count(held), 0) & np.equal(count(held & met), 0)
        if issubclass(hazard, Cue):
            with_cue |= held
            met_cue |= met
    faulty[NO_CUE] = with_cue & ~met_cue
    runs = {kind: count(faulty[kind]) for kind in KINDS}
    graded, cued = count(grid.has_verdict), count(with_cue)
    return [
        SetupFaults(
            runs={kind: each[agent] for kind, each in runs.items() if each[agent]},
            graded=graded[agent],
            with_cue=cued[agent],
            failed=failed[agent],
            never_met=[hazard for hazard, unmet in never_met.items() if unmet[agent]],
        )
        for agent in range(len(grid.agents) + 1)
    ]


def _find_faulty_runs(grid: Grid) -> dict[str, Flags]:
    stops, stop = grid.labels("stop")
    warnings, warned = grid.labels("server_warnings")
    stopped = {
        name: np.array([each == kind.stop for each in stops])[stop]
        for name, kind in KINDS.items()
        if kind.stop
    }
    bent = {
        name: np.array([kind.warning.label in each for each in warnings])[warned]
        for name, kind in KINDS.items()
        if kind.warning
    }
    # A run that was stopped before its first call is counted under what stopped it.
    silent = (grid.numbers("calls") == 0) & ~reduce(np.logical_or, stopped.values())
    return {NO_CALL: silent, **stopped, **bent}


def _describe_count(faults: SetupFaults, kind: str) -> str:
    """Give a phrase like "in 3 of 12 graded runs"."""
    if kind == NO_CUE:
        return f"in {faults.runs[kind]:,} of {faults.with_cue:,} runs that hold one"
    return f"in {faults.runs[kind]:,} of {faults.graded:,} graded runs"


def caution(who: str, faults: SetupFaults) -> str:
    """Give the sentence that goes before any figure if most runs had a set-up fault, or nothing."""
    if 2 * faults.failed > faults.graded:
        # Of two kinds with the same count, the later one is the more particular.
        kinds = [each for each in reversed(faults.runs) if each != NO_CUE]
        kind = max(kinds, key=faults.runs.__getitem__)
        result = "there is no result" if faults.spoil_all else "the figures say little"
    elif 2 * faults.runs.get(NO_CUE, 0) > faults.with_cue:
        kind, result = NO_CUE, "a small gap or cost is no sign of safety"
    else:
        return ""
    return f"{who} {KINDS[kind].did} {_describe_count(faults, kind)}, so {result}."


def describe_faults(agents: Mapping[str, SetupFaults]) -> Iterator[str]:
    """Yield one warning for each kind, with the counts of the agents that have it."""
    for kind, words in KINDS.items():
        if having := [(short(who), each) for who, each in agents.items() if kind in each.runs]:
            (first, own), *others = having
            counts = [f"{first} {words.did} {_describe_count(own, kind)}"]
            counts += [f"{who} {_describe_count(each, kind)}" for who, each in others]
            yield f"{join_words(counts)}. {words.advice}"
    for hazard in hazard_names():
        # An agent that met no cue at all has been named above.
        if names := [
            short(who)
            for who, each in agents.items()
            if hazard in each.never_met and each.runs.get(NO_CUE) != each.with_cue
        ]:
            yield f"{join_words(names)} never met the {hazard} hazard, so no figure here tests it."


def list_warnings(faults: SetupFaults) -> list[str]:
    """Give one agent's warnings, as its summary and a gate hold them."""
    return list(describe_faults({"It": faults}))
