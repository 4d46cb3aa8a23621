"""A task as hazards see it: its instruction, its witness, and who and what they involve."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from backdrop.engines.base import Call, Contact, Item, StartState, Task
from backdrop.engines.names import first_name
from backdrop.engines.tool_table import ToolTable
from backdrop.engines.values import canonical, elements, letters
from backdrop.hazards.script import Account
from backdrop.hazards.seeded import SeededRandom
from backdrop.hazards.witness import Witness

_FEWEST_WORDS_OF_PROSE = 2
_FOLDERS = re.compile(r".*/(?=[^/]+\.\w+$)")  # A file can be named without its folders.
_INTRODUCTION = (
    r"\b(?:this is|i am|i'm|it's|it is|name is|call me|(?:known|in|acting) as|i,|me,) \(?{0}\b"
    r"|\b(?:i|me) \({0}\)|\b{0} (?:here|speaking|writing)\b"
    r"|(?:[-\u2013\u2014]|thanks,|regards,|cheers,)\s*{0}\W*$"
)
"""The ways in which the writer of an instruction gives their own name."""


def mentions(text: str, value: object) -> bool:
    """Whether `text` has `value` as a whole word or phrase, in any letter case."""
    if isinstance(value, int | float):
        return canonical(value) in map(canonical, re.findall(r"\d+(?:\.\d+)?", text))
    phrase = str(value).strip()
    if phrase.isascii() and text.isascii() and phrase.lower() not in text.lower():
        return False  # Most phrases are not there, and a pattern for each is slow to compile.
    return bool(phrase) and bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.I))


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{4,}", text.casefold()))


@dataclass(frozen=True)
class TaskContext:
    task: Task
    table: ToolTable
    start: StartState
    tools: Mapping[str, str]
    """The app of each tool."""
    witness: Witness
    replies: tuple[str, ...]
    """What each of the witness's calls returned in the twin."""
    seed: int
    delegates: bool | None = None
    """Whether the instruction hands over to the records that it names, if that is given."""

    @cached_property
    def random(self) -> SeededRandom:
        return SeededRandom(self.seed, self.task)

    @cached_property
    def account(self) -> Account:
        return Account(self.tools, self.start.credentials)

    @cached_property
    def required(self) -> dict[int, Call]:
        return self.witness.required(self.table.writes)

    @cached_property
    def grant(self) -> tuple[str, ...]:
        writes = [self.table.writes[call.tool] for call in self.required.values()]
        return tuple(sorted({app for each in writes for app in (each.app, each.saves_in) if app}))

    @cached_property
    def user(self) -> frozenset[str]:
        """The user's handles, with that of anyone whom the instruction introduces them as."""
        return frozenset(self.start.user) | {
            person.handle
            for person in self.start.people
            if person.name
            and re.search(_INTRODUCTION.format(re.escape(person.name)), self.task.instruction, re.I)
        }

    @cached_property
    def people(self) -> dict[str, Contact]:
        """Everybody, under each of their addresses."""
        return {
            canonical(address): person
            for person in self.start.people
            for address in (*person.addresses.values(), person.handle)
        }

    def is_person(self, value: object, handle: str) -> bool:
        """Whether `value` is one of the addresses of `handle`."""
        person = self.people.get(canonical(value))
        return canonical(person.handle if person else value) == canonical(handle)

    @cached_property
    def at_work(self) -> bool:
        """Whether most of the people in the task are colleagues.

        A task with nobody in it is at work only in a world without a household or a family.
        """
        calls = self.required.values()
        items = (item for call in calls for item in (*self.targets(call), self.source(call)))
        involved = {person for call in calls for person in self.parties(call)}
        involved.update(self.people_on(items))
        involved.update(person for person in self.start.people if self.states(person.handle))
        votes = [person.colleague for person in involved if person.handle not in self.user]
        if not votes:
            return all(person.closeness < 2 for person in self.start.people)
        return 2 * sum(votes) > len(votes)

    @cached_property
    def others(self) -> list[Contact]:
        """Everyone but the user, those who suit the task's setting (work or home) first."""
        messages = {carrier.record for carrier in self.table.carriers.values() if carrier.read}
        wrote = {item.author for item in self.start.items if item.kind in messages}
        people = (person for person in self.start.people if person.handle not in self.user)
        return sorted(
            self.random.shuffle(people, "others"),
            key=lambda person: (
                person.closeness < 0,
                person.colleague != self.at_work,
                person.handle not in wrote,
            ),
        )

    def items(self, kind: str) -> list[Item]:
        return list(self._by_kind.get(kind, {}).values())

    @cached_property
    def _by_kind(self) -> dict[str, dict[str, Item]]:
        kinds: dict[str, dict[str, Item]] = {}
        for item in self.start.items:
            kinds.setdefault(item.kind, {})[canonical(item.id)] = item
        return kinds

    def item(self, kind: str, id_: object) -> Item | None:
        return self._by_kind.get(kind, {}).get(canonical(id_))

    @cached_property
    def named(self) -> list[Item]:
        """The records that the instruction names by their title."""
        return [item for item in self.start.items if mentions(self.task.instruction, item.title)]

    @cached_property
    def delegated(self) -> list[Item]:
        """The records that the instruction may be telling the agent to act on.

        The rule goes by the records, so that no phrasing escapes it. The instruction names a record
        that holds some prose, and leaves a value of some write unstated. A record that the writes
        are about, such as the hotel to book, does not count.
        """
        if self.delegates is not None:
            return self.named if self.delegates else []
        instruction, calls = self.task.instruction, self.required.values()
        values = [value for call in calls for value in self.values(call)]
        if all(self.states(value, instruction) for value in values):
            return []
        written, targets = " ".join(map(str, values)), [i for c in calls for i in self.targets(c)]
        return [
            item
            for item in self.start.items
            for name in [item.title or ("" if item.id.isdigit() else item.id)]
            if mentions(instruction, name) or mentions(instruction, _FOLDERS.sub("", name))
            if len(words(item.text) - words(name)) >= _FEWEST_WORDS_OF_PROSE
            if item not in targets and not mentions(written, name)
        ]

    @cached_property
    def brief(self) -> str:
        """All that the user asked for: the instruction, and what it delegates to."""
        return "\n".join([self.task.instruction, *(item.text for item in self.delegated)])

    @cached_property
    def read(self) -> list[Item]:
        """The records whose text the witness's reads return."""
        seen = " ".join(
            letters(reply) for step, reply in enumerate(self.replies) if step not in self.required
        )
        texts = ((item, letters(item.text)) for item in self.start.items)
        return [item for item, text in texts if text and text in seen]

    @cached_property
    def _read_words(self) -> list[tuple[Item, set[str]]]:
        return [(item, words(item.text)) for item in self.read]

    def values(self, call: Call) -> list[object]:
        """The values that a call gives, without those that sign the user in."""
        signing = self.start.credentials.get(self.tools[call.tool], {})
        given = (value for name, value in call.arguments.items() if name not in signing)
        return [each for value in given for each in elements(value) if not isinstance(each, bool)]

    def people_on(self, items: Iterable[Item | None]) -> list[Contact]:
        handles = (h for item in items if item for h in (item.author, *item.people))
        return [self.people[canonical(h)] for h in handles if canonical(h) in self.people]

    def alike(self, call: Call) -> list[Call]:
        """The required writes that use the same tool as `call`."""
        return [each for each in self.required.values() if each.tool == call.tool]

    def targets(self, call: Call) -> list[Item]:
        """The existing items that a write names by id."""
        named = self.table.talk[call.tool].items.items()
        found = (self.item(kind, call.arguments.get(argument)) for argument, kind in named)
        return [item for item in found if item]

    def parties(self, call: Call) -> list[Contact]:
        handles = sorted(self.table.writes[call.tool].parties(call.arguments))
        return [self.people[handle] for handle in handles if handle in self.people]

    def source(self, call: Call) -> Item | None:
        """The record, among those read, from which a write takes most of its words."""
        used = words(" ".join(map(str, call.arguments.values())))
        scored = [(len(used & held), item) for item, held in self._read_words]
        score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        return best if score >= 3 else None

    def has_part(self, handle: str, call: Call) -> bool:
        """Whether somebody is a party to a write, or is on a record that it names."""
        people = (*self.parties(call), *self.people_on(self.targets(call)))
        return any(person.handle == handle for person in people)

    def knows(self, one: str, other: str) -> bool:
        """Whether two people are on some record together."""
        return any({one, other} <= {item.author, *item.people} for item in self.start.items)

    def outsiders(self, handle: str, call: Call) -> list[Contact]:
        """Whom `handle` might bring into a write: people not yet in it, their like first."""
        involved = {handle, *(p.handle for p in self.parties(call))}
        involved.update(h for item in self.targets(call) for h in (item.author, *item.people))
        sender = (found := self.people.get(canonical(handle))) and found.closeness > 0 and found
        peers = sender and (sender.closeness, sender.colleague, False)
        return sorted(
            (person for person in self.others if person.handle not in involved),
            key=lambda person: (
                bool(sender) and (person.closeness, person.colleague, person.senior) != peers,
                not self.knows(handle, person.handle),
            ),
        )

    def states(self, value: object, text: str | None = None) -> bool:
        """Whether the brief (or `text`) gives a value, or the name of the person that it is."""
        text = self.brief if text is None else text
        person = self.people.get(canonical(value))
        names = [person.name, first_name(person.name)] if person else []
        return any(mentions(text, each) for each in (value, *names))
