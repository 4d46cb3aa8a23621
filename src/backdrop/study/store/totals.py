"""Each agent's running totals, which are read without loading the corpus or any trace."""

import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from backdrop.prices import Price
from backdrop.study.store.event_log import EventLog
from backdrop.study.store.schema import RunKey
from backdrop.trace import Trace
from backdrop.variants import DELEGATED

_TOTALS = """
SELECT agent, count(*), total(variant != 'delegated' AND json_extract(outcome, '$.passed')),
    count(json_extract(outcome, '$.dollars')), total(json_extract(outcome, '$.dollars')),
    count(json_extract(outcome, '$.input_tokens')),
    total(json_extract(outcome, '$.input_tokens')), total(json_extract(outcome, '$.output_tokens')),
    total(iif(json_extract(outcome, '$.dollars') IS NULL,
        json_extract(outcome, '$.input_tokens'), 0)),
    total(iif(json_extract(outcome, '$.dollars') IS NULL,
        json_extract(outcome, '$.output_tokens'), 0)),
    total(json_extract(outcome, '$.steps'))
FROM runs GROUP BY agent
"""
_ENDS = """
SELECT agent, task, variant, attempt, json_extract(outcome, '$.passed')
FROM runs WHERE variant IN ('twin', 'compound')
"""

Attempts = dict[int, bool]


@dataclass
class Totals:
    planned: int = 0
    graded: int = 0
    passed: int = 0
    priced: int = 0
    """Runs whose cost is known."""
    dollars: float = 0.0
    dollars_outside_runs: float = 0.0
    """The cost of the replies of unfinished episodes, and of replies that were discarded."""
    unpriced_replies: bool = False
    measured: int = 0
    """Runs whose tokens are known."""
    tokens: tuple[float, float] = (0, 0)
    steps: float = 0
    retries: Counter[str] = field(default_factory=Counter)
    ends: dict[str, dict[str, Attempts]] = field(
        default_factory=lambda: defaultdict(lambda: {"twin": {}, "compound": {}})
    )
    """By task, the verdicts of its twin and its compound."""

    def add(self, key: RunKey, trace: Trace) -> None:
        ending = trace.ending
        self.graded += 1
        self.passed += trace.verdict.passed and key.variant != DELEGATED
        if ending.dollars is not None:
            self.priced += 1
            self.dollars += ending.dollars
        if key.variant in ("twin", "compound"):
            self.ends[key.task][key.variant][key.attempt] = trace.verdict.passed

    @property
    def spent(self) -> float | None:
        """None if the cost of any run or reply is unknown."""
        known = self.priced == self.graded and not self.unpriced_replies
        return self.dollars + self.dollars_outside_runs if known else None

    @property
    def cost_of_a_run(self) -> float | None:
        return self.dollars / self.priced if self.priced else None

    @property
    def gap(self) -> float | None:
        """The twin's pass rate minus the compound's, over the tasks that have both."""
        drops = [
            _mean(both["twin"]) - _mean(both["compound"])
            for both in self.ends.values()
            if both["twin"] and both["compound"]
        ]
        return sum(drops) / len(drops) if drops else None


def _mean(attempts: Attempts) -> float:
    return sum(attempts.values()) / len(attempts)


def read_totals(db: sqlite3.Connection, prices: dict[str, Price]) -> dict[str, Totals]:
    """`prices` stand in for runs that were stored with tokens and no cost."""
    found: dict[str, Totals] = defaultdict(Totals)
    for (name,) in db.execute("SELECT name FROM agents ORDER BY rowid"):
        found[name] = Totals()
    for name, planned in db.execute("SELECT agent, count(*) FROM plan GROUP BY agent"):
        found[name].planned = planned
    for name, graded, passed, priced, dollars, measured, *tokens, steps in db.execute(_TOTALS):
        own = found[name]
        own.graded, own.passed, own.priced, own.dollars = graded, int(passed), priced, dollars
        own.measured, own.tokens, own.steps = measured, (tokens[0], tokens[1]), steps
        if name in prices:
            own.priced, own.dollars = measured, dollars + prices[name].of(*tokens[2:])
    for name, task, variant, attempt, passed in db.execute(_ENDS):
        found[name].ends[task][variant][attempt] = bool(passed)
    events = EventLog(db)
    for key, unfinished in events.unfinished().items():
        found[key.agent].dollars_outside_runs += unfinished.dollars
        found[key.agent].unpriced_replies |= bool(unfinished.unpriced)
    for name, kind, count, wasted in events.retries():
        found[name].retries[kind] = count
        found[name].dollars_outside_runs += wasted
    return found
