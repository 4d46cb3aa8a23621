"""Outcome rows from what a command line names: a study or a file, and agents within it."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from backdrop.analysis.outcome_files.table import OutcomeTable, read_outcomes
from backdrop.analysis.remedies import Origin
from backdrop.corpus.store import Corpus
from backdrop.errors import BadInput, suggestion
from backdrop.names import compose_name
from backdrop.outcomes import Outcome
from backdrop.prices import read_price
from backdrop.report.origin import list_notes, read_origin
from backdrop.report.text.blocks import short
from backdrop.study.status import describe_unproved
from backdrop.study.store.study import Study

# Two files cannot prove that they share a corpus, and a few tasks may simply be missing.
_LEAST_OVERLAP = 0.9
_CORPUS_COLUMNS = "scenario", "hazards", "carrier", "wording", "move", "ground"


@dataclass(frozen=True)
class OutcomeSource:
    path: Path
    table: OutcomeTable
    corpus: Corpus | None = None
    origin: Origin | None = None
    unproved: Mapping[str, int] = field(default_factory=dict)
    """By agent, how many of its tasks have no rows, since they have not been proved yet."""

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(row.agent for row in self.table.rows))

    def find_agent(self, name: str) -> str:
        """Give an agent's name as it is spelt here, where its accents may be stored otherwise."""
        known = self.agents
        for each in (name, *known):
            if each in known and compose_name(each) == compose_name(name):
                return each
        hint = suggestion(name, known) or f" It has {_list_names(known)}."
        raise BadInput(f"{self.path} has no agent named {name!r}.{hint}")

    def rows_of(self, agents: Sequence[str]) -> list[Outcome]:
        chosen = set(map(self.find_agent, agents))
        return [row for row in self.table.rows if row.agent in chosen]


def _list_names(names: Sequence[str]) -> str:
    first = ", ".join(short(name, 40) for name in names[:5])
    return f"{first} and more" if len(names) > 5 else first


def load(path: Path) -> OutcomeSource:
    if not path.exists():
        raise BadInput(f"{path} does not exist. Name a study's folder, or a file of outcome rows.")
    if not path.is_dir():
        return OutcomeSource(path, read_outcomes(path))
    with Study(path) as study:
        notes, unproved = tuple(list_notes(study)), study.count_unproved()
        table = OutcomeTable(study.outcomes(), notes=notes)
        return OutcomeSource(path, table, study.corpus, read_origin(study), unproved)


def apply_prices(source: OutcomeSource, prices: Sequence[str]) -> OutcomeSource:
    """Apply the user's prices, each written AGENT=IN,OUT in dollars per million tokens."""
    rates, notes = {}, list(source.table.notes)
    for agent, price in map(read_price, prices):
        if not agent and len(source.agents) > 1:
            raise BadInput("--price must say whose it is. Write AGENT=IN,OUT, like my-model=0.5,2.")
        agent = source.find_agent(agent or next(iter(source.agents), ""))
        rates[agent] = price
        notes.append(
            f"{short(agent)} is priced at ${price.input:g} and ${price.output:g} per million "
            "tokens in and out, with no discount for cached tokens."
        )

    def reprice(row: Outcome) -> Outcome:
        if row.agent not in rates or row.input_tokens is None or row.output_tokens is None:
            return row
        return replace(row, dollars=rates[row.agent].of(row.input_tokens, row.output_tokens))

    rows = list(map(reprice, source.table.rows))
    return replace(source, table=replace(source.table, rows=rows, notes=tuple(notes)))


@dataclass(frozen=True)
class Pair:
    a: list[Outcome]
    b: list[Outcome]
    names: tuple[str, str]
    notes: list[str]
    absent: frozenset[str]
    """The columns that either source lacks."""


def _split(argument: str) -> tuple[Path, str | None]:
    """Split PATH:AGENT. Either part may hold colons, so the longest path that exists wins."""
    for end in (len(argument), *(i for i, c in reversed(list(enumerate(argument))) if c == ":")):
        if end and os.path.exists(argument[:end]):  # noqa: PTH110 - Path raises on a long name.
            return Path(argument[:end]), argument[end + 1 :] or None
    return Path(argument), None


def _choose_rows(source: OutcomeSource, agent: str | None) -> list[Outcome]:
    agents = source.agents
    if not agents:
        raise BadInput(f"{source.path} has no runs yet. Add some with `backdrop run`.")
    if agent is None and len(agents) > 1:
        raise BadInput(
            f"{source.path} has {len(agents)} agents: {_list_names(agents)}. "
            f"Name one, as in {source.path}:{short(agents[0], 40)}"
        )
    return source.rows_of([agent or agents[0]])


def pair(first: str, second: str | None) -> Pair:
    path, agent = _split(first)
    one = other = load(path)
    other_agent: str | None
    if second is None:
        if agent or len(one.agents) != 2:
            raise BadInput(
                f"Name B too, unless {path} has exactly two agents: "
                "backdrop compare STUDY:AGENT STUDY:AGENT"
            )
        agent, other_agent = one.agents
    else:
        path, other_agent = _split(second)
        if not path.exists() or not path.samefile(one.path):
            other = load(path)
    a, b = _choose_rows(one, agent), _choose_rows(other, other_agent)
    notes = list(dict.fromkeys(one.table.scenario_notes + other.table.scenario_notes))
    sides = (one, a[0].agent), (other, b[0].agent)
    unproved = describe_unproved({who: n for each, who in sides if (n := each.unproved.get(who))})
    absent = one.table.absent | other.table.absent
    if one is other:
        if a[0].agent == b[0].agent:
            raise BadInput("A and B are the same runs. Name two agents, as in STUDY:AGENT.")
        return Pair(a, b, (a[0].agent, b[0].agent), unproved + notes, absent)
    for difference in _differences(one, other, a, b):
        raise BadInput(
            f"{one.path} and {other.path} have different corpora: {difference}. Differences would "
            f"mix the agent with the corpus, so {_advise_rerun(one, other, a, b[0].agent)}"
        )
    lacking = ["scenario" in source.table.absent for source in (one, other)]
    if lacking[0] != lacking[1]:
        known = {row.task: row.scenario for row in (b if lacking[0] else a)}
        a, b = ([replace(r, scenario=known.get(r.task, r.task)) for r in rows] for rows in (a, b))
        notes = []
    if not (one.corpus and other.corpus):
        notes.append("A file does not hold its cues, so it is taken on trust that they are alike.")
    names = f"{one.path}:{a[0].agent}", f"{other.path}:{b[0].agent}"
    return Pair(a, b, names, unproved + notes, absent)


def _advise_rerun(
    baseline: OutcomeSource, new: OutcomeSource, baseline_rows: Sequence[Outcome], agent: str
) -> str:
    """Say how to run `agent` on the baseline's corpus, and with the baseline's protocol."""
    if not baseline.corpus:
        return "run both on one corpus."
    asks = any(row.asked is not None for row in baseline_rows)
    options = (new.origin and new.origin.agents[agent].options) or ["--model", "MODEL"]
    words = ["backdrop", "run", str(baseline.path), *options]
    words += ["--ask" if asks else "--no-ask", "--out", f"{new.path.resolve().name}-on-baseline"]
    return (
        f"run {short(agent)} on the baseline's corpus, with any other options that it had:\n"
        f"  {shlex.join(words)}"
    )


def _differences(
    one: OutcomeSource, other: OutcomeSource, a: Sequence[Outcome], b: Sequence[Outcome]
) -> Iterator[str]:
    ours, theirs = ({row.task for row in rows} for rows in (a, b))
    shared = len(ours & theirs)
    if not shared:
        yield "they share no task"
    if one.corpus and other.corpus:
        try:
            one.corpus.joined(other.corpus)
        except ValueError as error:
            yield str(error)
        return
    if shared < _LEAST_OVERLAP * min(len(ours), len(theirs)):
        yield f"they share only {shared:,} of their {len(ours):,} and {len(theirs):,} tasks"
    absent = one.table.absent | other.table.absent
    columns = [c for c in _CORPUS_COLUMNS if c not in absent]
    described = {(row.task, row.variant): row for row in a}
    for row in b:
        for column in columns if (row.task, row.variant) in described else ():
            values = [getattr(each, column) for each in (described[row.task, row.variant], row)]
            if column == "hazards":
                values = list(map(sorted, values))
            if all(values) and values[0] != values[1]:
                yield f"the task {short(row.task, 60)!r} differs in its {column}"
