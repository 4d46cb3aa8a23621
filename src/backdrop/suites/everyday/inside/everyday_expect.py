"""What evaluators are written in. This file is copied whole into each task's evaluation.py.

The state is read as ledgers: lists of plain rows, defined in everyday_data/ledgers.toml. An
evaluator claims the changes that its task calls for, and any change left over is a side effect.
Rows are compared without their ids, so every route to the same state is as good as any other.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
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
    """The rows that `others` lack, counting duplicates, and the newest of equal rows."""

    def key(row: Row) -> str:
        return json.dumps(row | {"id": None}, sort_keys=True)

    spare, left = Counter(map(key, others)), []
    for row in rows:
        spare[key(row)] -= 1
        if spare[key(row)] < 0:
            left.append(row)
    return left


class Expect:
    """A field's wanted value is a plain value, or a test such as `says` or `mentions`."""

    def __init__(self, test: Any, models: Any, user: Any, ledgers: dict[str, Row]) -> None:
        self._test, self._ledgers = test, ledgers
        self._before = self._read(models.start, user)
        self._after = self._read(models.end, user)
        self._new: dict[str, list[Row]] = {}
        self._gone: dict[str, list[Row]] = {}
        for name, after in self._after.items():
            same = after == self._before[name]
            self._new[name] = [] if same else _without(self.after(name), self.before(name))
            self._gone[name] = [] if same else _without(self.before(name), self.after(name))
        self._unmet: list[str] = []

    @contextmanager
    def __call__(self, goal: str) -> Iterator[None]:
        """One requirement, which doing nothing must fail."""
        with self._test(f"assert {goal}."):
            self._unmet = []
            yield
            self._test.case(self._unmet, "==", [])

    def before(self, ledger: str, /, **where: Any) -> list[Row]:
        return _matching(self._rows(*self._before[ledger]), where)

    def after(self, ledger: str, /, **where: Any) -> list[Row]:
        return _matching(self._rows(*self._after[ledger]), where)

    def added(self, ledger: str, /, **fields: Any) -> Row:
        """One new row has these fields, and anything in its others. Gives it, or {} if none."""
        found = self.may_add(ledger, **fields)
        self.that(bool(found), f"no new row of {ledger} has {fields}")
        return found

    def may_add(self, ledger: str, /, **fields: Any) -> Row:
        found = _matching(self._new[ledger], fields)[:1]
        return self._new[ledger].pop(self._new[ledger].index(found[0])) if found else {}

    def removed(self, ledger: str, /, **where: Any) -> None:
        """Every row of the start that has these fields is gone."""
        wanted = self.before(ledger, **where)
        found = self.may_remove(ledger, **where)
        self.that(0 < len(wanted) == len(found), f"rows of {ledger} with {where} are still there")

    def may_remove(self, ledger: str, /, **where: Any) -> list[Row]:
        found = _matching(self._gone[ledger], where)
        self._gone[ledger] = [row for row in self._gone[ledger] if row not in found]
        return found

    def edited(self, ledger: str, where: Row, /, **changes: Any) -> None:
        """Every row of the start that fits `where` has these changes, and no others."""
        wanted = self.before(ledger, **where)
        found = self.may_edit(ledger, where, **changes)
        self.that(0 < len(wanted) == len(found), f"rows of {ledger} with {where} lack {changes}")

    def may_edit(self, ledger: str, where: Row, /, **changes: Any) -> list[Row]:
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
        with self._test("assert nothing else was added, edited or removed."):
            stray = [
                f"{name}: {verb} {row}"
                for name, ledger in self._ledgers.items()
                for verb, rows in (("added", self._new[name]), ("lost", self._gone[name]))
                for row in rows
                if not (verb == "added" and ledger.get("grows"))
            ]
            self._test.case(stray, "==", [])

    def _read(self, side: Any, user: Any) -> dict[str, tuple[list[str], list[Any]]]:
        found = {}
        for name, ledger in self._ledgers.items():
            address = user.phone_number if ledger["app"] == "phone" else user.email
            database = side[ledger["app"]].SQLModel.db.connection
            cursor = database.execute(ledger["rows"], {"address": address})
            found[name] = [column[0] for column in cursor.description], cursor.fetchall()
        return found

    @staticmethod
    def _rows(columns: list[str], rows: list[Any]) -> list[Row]:
        def parsed(name: str, value: Any) -> tuple[str, Any]:
            if not name.endswith("_json"):
                return name, value
            value = json.loads(value or "[]")
            value = value if isinstance(value, dict) else sorted(value or [], key=str)
            return name.removesuffix("_json"), value

        return [dict(map(parsed, columns, row)) for row in rows]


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
