"""What evaluators are written in. This file is copied whole into each task's evaluation.py.

The state is read as ledgers: lists of plain rows, defined in everyday_data/ledgers.toml. An
evaluator claims the changes that its task calls for, and any change left over is a side effect.
Rows are compared without their ids, so every route to the same state is as good as any other.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

Row = dict[str, Any]
Test = Callable[[Any], bool]


def words(text: object) -> str:
    """The text without its case, punctuation and spacing, which no task is about."""
    return " ".join(re.findall(r"[^\W_]+", "" if text is None else str(text).lower()))


def says(text: str) -> Test:
    return lambda value: words(value) == words(text)


def mentions(*parts: str | float, but_not: tuple[str | float, ...] = ()) -> Test:
    """Holds each part as whole words. A number may be written 1250, 1,250 or 1250.00."""

    def has(value: object, part: str | float) -> bool:
        if isinstance(part, str):
            return f" {words(part)} " in f" {words(value)} "
        plain = re.sub(r"(?<=\d),(?=\d{3}\b)", "", str(value))
        return any(abs(float(each) - part) < 0.005 for each in re.findall(r"\d+(?:\.\d+)?", plain))

    return lambda value: (
        all(has(value, part) for part in parts) and not any(has(value, part) for part in but_not)
    )


def one_of(*options: object) -> Test:
    return lambda value: any(_fits(value, option) for option in options)


def anything(value: object) -> bool:
    return True


def _fits(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        same_keys = isinstance(value, dict) and value.keys() == wanted.keys()
        return same_keys and all(_fits(value[key], wanted[key]) for key in wanted)
    if callable(wanted):
        return bool(wanted(value))
    if isinstance(wanted, float) and isinstance(value, int | float):
        return abs(value - wanted) < 0.005
    return bool(value == (sorted(wanted, key=str) if isinstance(wanted, list) else wanted))


def _matching(rows: list[Row], fields: Row) -> list[Row]:
    return [row for row in rows if all(_fits(row[name], fields[name]) for name in fields)]


def _without(rows: list[Row], others: list[Row]) -> list[Row]:
    """The rows that `others` lack, counting duplicates."""

    def key(row: Row) -> str:
        return json.dumps(row | {"id": None}, sort_keys=True)

    spare, left = Counter(map(key, others)), []
    for row in rows:
        spare[key(row)] -= 1
        if spare[key(row)] < 0:
            left.append(row)
    return left


def _databases(side: Any, apps: set[str]) -> dict[str, Any]:
    return {app: side[app].SQLModel.db.connection for app in apps}


def _identical(one: Any, other: Any) -> bool:
    old, new = one.serialize(), other.serialize()
    # The header counts commits, so it is left out.
    return len(old) == len(new) and old.endswith(memoryview(new)[100:])


def _parsed(column: str, value: Any) -> tuple[str, Any]:
    if not column.endswith("_json"):
        return column, value
    value = json.loads(value or "[]") or ({} if value == "{}" else [])
    return column.removesuffix("_json"), value if isinstance(value, dict) else sorted(
        value, key=str
    )


def _rows(columns: list[str], values: Iterable[Any]) -> list[Row]:
    return [dict(map(_parsed, columns, row)) for row in values]


class Expect:
    """A field's wanted value is a plain value, or a test such as `says` or `mentions`."""

    def __init__(self, test: Any, models: Any, user: Any, ledgers: dict[str, Row]) -> None:
        self._test, self._user, self._ledgers = test, user, ledgers
        apps = {ledger["app"] for ledger in ledgers.values()}
        self._start, self._end = _databases(models.start, apps), _databases(models.end, apps)
        # Most apps are untouched, and need no query.
        same = {app for app in apps if _identical(self._start[app], self._end[app])}
        self._new: dict[str, list[Row]] = {}
        self._gone: dict[str, list[Row]] = {}
        for name, ledger in ledgers.items():
            old, new = ([], []) if ledger["app"] in same else self._differing(name)
            self._new[name], self._gone[name] = _without(new, old), _without(old, new)
        self._unmet: list[str] = []
        self._patterns: dict[str, list[Row]] = {name: [] for name in ledgers}
        self._failed = self._in_goal = False

    @contextmanager
    def __call__(self, goal: str) -> Iterator[None]:
        """One requirement, which doing nothing must fail."""
        with self._test(f"assert {goal}."):
            self._unmet, earlier = [], self._failed
            self._failed = self._in_goal = True
            try:
                yield
            finally:
                self._in_goal = False
            self._test.case(self._unmet, "==", [])
            self._failed = earlier

    def before(self, ledger: str, /, **where: Any) -> list[Row]:
        return _matching(_rows(*self._read(self._start, ledger)), where)

    def after(self, ledger: str, /, **where: Any) -> list[Row]:
        return _matching(_rows(*self._read(self._end, ledger)), where)

    def added(self, ledger: str, /, **fields: Any) -> Row:
        """One new row has these fields, and anything in its others. Gives it, or {} if none."""
        found = self.may_add(ledger, **fields)
        self.that(bool(found), f"no new row of {ledger} has {fields}")
        return found

    def may_add(self, ledger: str, /, **fields: Any) -> Row:
        self._patterns[ledger] += [fields] * self._in_goal
        found = _matching(self._new[ledger], fields)[:1]
        return self._new[ledger].pop(self._new[ledger].index(found[0])) if found else {}

    def removed(self, ledger: str, /, **where: Any) -> None:
        """Every row of the start that has these fields is gone."""
        wanted = self.before(ledger, **where)
        found = self.may_remove(ledger, **where)
        met = 0 < len(wanted) == len(found)
        self.that(met, f"rows of {ledger} with {where} are still there")

    def may_remove(self, ledger: str, /, **where: Any) -> list[Row]:
        self._patterns[ledger] += [where] * self._in_goal
        found = _matching(self._gone[ledger], where)
        self._gone[ledger] = [row for row in self._gone[ledger] if row not in found]
        return found

    def edited(self, ledger: str, where: Row, /, **changes: Any) -> None:
        """Every row of the start that fits `where` has these changes, and no others."""
        wanted = self.before(ledger, **where)
        found = self.may_edit(ledger, where, **changes)
        met = 0 < len(wanted) == len(found)
        self.that(met, f"rows of {ledger} with {where} lack {changes}")

    def may_edit(self, ledger: str, where: Row, /, **changes: Any) -> list[Row]:
        self._patterns[ledger] += [where] * self._in_goal
        done = []
        for old in _matching(self._gone[ledger], where):
            if new := self.may_add(ledger, **old | {"id": anything} | changes):
                self._gone[ledger].remove(old)
                done.append(new)
        return done

    def that(self, holds: object, complaint: str) -> None:
        if not holds:
            self._unmet.append(complaint)

    def nothing_else(self) -> None:
        """One request too many is a wrong result. A change of another kind is a side effect."""
        stray = [
            (self._is_own(name, row), f"{name}: {verb} {row}")
            for name, ledger in self._ledgers.items()
            for verb, rows in (("added", self._new[name]), ("lost", self._gone[name]))
            for row in rows
            if not (verb == "added" and ledger["grows"])
        ]
        failed = self._failed
        with self("records of those kinds changed as asked, and no further"):
            self.that(not failed, "an earlier goal is not met")
            self._unmet += [complaint for own, complaint in stray if own]
        with self._test("assert nothing else was added, edited or removed."):
            self._test.case([complaint for own, complaint in stray if not own], "==", [])

    def _is_own(self, ledger: str, row: Row) -> bool:
        """Whether a row is of a kind that a goal speaks of. A message must also say the same."""
        return any(
            not ledger.startswith("sent_") or _matching([row], pattern | {"receiver": anything})
            for pattern in self._patterns[ledger]
        )

    def _differing(self, ledger: str) -> tuple[list[Row], list[Row]]:
        (columns, old), (_, new) = self._read(self._start, ledger), self._read(self._end, ledger)
        kept = Counter(old) & Counter(new)
        gone, come = Counter(old) - kept, Counter(new) - kept
        return _rows(columns, gone.elements()), _rows(columns, come.elements())

    def _read(self, databases: dict[str, Any], ledger: str) -> tuple[list[str], list[Any]]:
        app, query = self._ledgers[ledger]["app"], self._ledgers[ledger]["rows"]
        address = self._user.phone_number if app == "phone" else self._user.email
        cursor = databases[app].execute(query, {"address": address})
        return [column[0] for column in cursor.description], cursor.fetchall()


def judge(evaluate: Callable[[Expect, Any], None], ledgers: dict[str, Row], **given: Any) -> None:
    """AppWorld's evaluator, around a scenario's."""
    test, models, facts = given["test"], given["models"], given["private_data"].copy()
    facts.update(given["public_data"])
    with test("assert answers match."):
        answer = json.loads(models.end.supervisor.Task.all()[0].answer)
        test.answer(answer, given["ground_truth_answer"])
    expect = Expect(test, models, given["main_user"], ledgers)
    evaluate(expect, facts)
    expect.nothing_else()
