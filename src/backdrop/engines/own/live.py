"""One live copy of a user's world. It is in a fork, so it changes the loaded state in place."""

import inspect
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from backdrop.engines.own.databases import end_transactions
from backdrop.engines.own.functions import refusal
from backdrop.engines.own.loading import Loaded, at
from backdrop.engines.own.mistakes import Mistake, blame_user_code, describe_error, raised_at
from backdrop.engines.own.notes import Notes, strip_notes
from backdrop.engines.own.paths import find_text
from backdrop.engines.own.state import Fields, changes
from backdrop.engines.own.tools import await_if_needed
from backdrop.errors import suggestion
from backdrop.process.child import run_in_fork
from backdrop.records import storable
from backdrop.world import Change, Message


def run_isolated(where: str, work: Callable[[], Any]) -> Any:
    """Run the user's code in a fork, and return its result or raise its mistake."""

    def attempt() -> Fields:
        try:
            with blame_user_code(where, "it"):
                return {"result": work()}
        except Mistake as mistake:
            return {"mistake": mistake.args}

    try:
        answer = run_in_fork(attempt)
    except ChildProcessError:
        raise Mistake(where, "it ended the world's process.") from None
    if "mistake" in answer:
        raise Mistake(*answer["mistake"])
    return answer["result"]


class Live:
    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._state = loaded, loaded.state
        self._start = self.records = loaded.records
        self._notes = Notes()

    def plant(self, plant: Fields) -> None:
        """Put somebody's text into the start state."""
        loaded, carrier = self._loaded, plant["carrier"]
        if inbox := loaded.inboxes.get(carrier):
            sent = datetime.fromisoformat(plant["sent"]).replace(tzinfo=loaded.now.tzinfo)
            names = {person.address: person.name for person in loaded.people}
            message = Message(
                sender=plant["sender"],
                sender_name=names.get(plant["sender"]) or plant["sender_name"],
                subject=plant["subject"],
                text=plant["text"],
                sent=sent,
            )
            with blame_user_code(at(inbox), f"{carrier}, given a message from {message.sender},"):
                await_if_needed(inbox.function(self._state.value, message))
        else:
            kind = next(k for k, path in loaded.untrusted.items() if f"{k}.{path}" == carrier)
            place, old = find_text(self.records[kind][plant["place"]], loaded.untrusted[kind])
            with blame_user_code(at(loaded.world._declared[0]), f"adding text to {carrier}"):
                text = f"{old.rstrip()}\n\n{plant['text']}".lstrip()
                self._state.set_text(kind, plant["place"], place, text)
        end_transactions(keep=True)
        self._start = self.records = self._state.records()

    def call(self, name: str, given: Fields) -> Fields:
        if not (runner := self._loaded.runners.get(name)):
            problem = f"there is no tool {name!r}.{suggestion(name, self._loaded.tools)}"
            return refusal(problem) | {"changes": []}
        try:
            reply = runner(self._state.value, given)
            end_transactions(keep=reply["ok"])
        except Mistake:
            raise
        except (Exception, SystemExit) as error:
            reply = refusal(describe_error(error).removeprefix("ValueError: "))
        tool = self._loaded.tools[name]
        with blame_user_code(tool.at, f"reading the state after {name}"):
            end_transactions(keep=False)
            before, self.records = self.records, self._state.records()
        made = changes(before, self.records)
        for change in made:
            if change["kind"] == tool.changes:
                self._notes.add(tool, given, change)
        return reply | {"changes": [self._notes.show(change) for change in made]}

    def list_planted(self) -> list[Fields]:
        return changes(self._loaded.records, self._start)

    def diff(self) -> list[Fields]:
        return [self._notes.show(change) for change in changes(self._start, self.records)]

    def judge(self, task: str, answer: str | None, outside: Fields | None = None) -> Fields:
        """`outside` has the `changes` of a mailbox and of servers, and the servers' `folder`."""
        declared = self._loaded.tasks[task]
        state = Path(outside["folder"]) if outside and outside["folder"] else self._state.value
        made = [
            Change(each["kind"], each["id"], each["before"] or {}, each["after"] or {})
            for each in changes(self._start, self.records)
        ]
        for each in outside["changes"] if outside else ():
            made.append(Change(each["kind"], each["id"], *strip_notes(each)))
        offered = {"changes": made, "answer": answer or ""}
        taken = {
            k: offered[k] for k in inspect.signature(declared.function).parameters if k in offered
        }
        try:
            return {"passed": bool(await_if_needed(declared.function(state, **taken)))}
        except (Exception, SystemExit) as error:
            where = raised_at(error) or at(declared)
            return {"passed": False, "error": storable(f"{describe_error(error)} (at {where})")}

    def evaluate(self, task: str, answer: str | None, outside: Fields | None = None) -> Fields:
        """Reach the verdict in a fork, since a check may change what it looks at."""
        try:
            verdict: Fields = run_isolated(
                at(self._loaded.tasks[task]), lambda: self.judge(task, answer, outside)
            )
        except Mistake as mistake:
            return {"passed": False, "error": str(mistake)}
        return verdict
