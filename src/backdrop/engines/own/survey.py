"""Who and what is in a user's start state, for the builder."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

from backdrop import world
from backdrop.engines.base import Contact, Item
from backdrop.engines.own.data import Fields, list_leaves
from backdrop.engines.own.english import kind_named
from backdrop.engines.own.loading import Loaded
from backdrop.engines.own.manifest import Inbox
from backdrop.engines.own.paths import find_text
from backdrop.engines.own.state import is_large

_HOPS = 2  # From a refund to its order, and from the order to its customer.
_SAMPLE = 200
_WORD = re.compile(r"[^\W_]+")


def person(given: world.Person) -> Contact:
    return Contact(
        handle=given.address,
        name=given.name,
        colleague=given.role != "outsider",
        senior=given.role == "boss",
        closeness=int(given.role == "peer"),
        addresses={"name": given.name},
    )


class Sight:
    """The words of all that a task shows: its instruction, and its witness's calls and replies."""

    def __init__(self, shown: object = "") -> None:
        self._words = set(_WORD.findall(" ".join(map(str, list_leaves(shown))).casefold()))

    def holds(self, text: str) -> bool:
        if not self._words:
            return False
        if (text := text.casefold()).isalnum():
            return text in self._words
        return bool(text) and self._words.issuperset(_WORD.findall(text))


def _choose_ids(table: Mapping[str, Fields], untrusted: str, sight: Sight) -> Iterable[str]:
    """The ids of a large kind that a task shows, and a few others for cues to ask about."""
    chosen, others = list(filter(sight.holds, table)), list(islice(table, _SAMPLE))
    if not untrusted:
        return dict.fromkeys(others + chosen)
    # Many records share a text, and only the one whose id is shown was read.
    taken = {find_text(table[id_], untrusted)[1] for id_ in chosen} - {""}
    others = [id_ for id_ in others if find_text(table[id_], untrusted)[1] not in taken]
    for id_, fields in table.items():
        text = find_text(fields, untrusted)[1]
        is_read = text not in taken and sight.holds(text)
        if is_read or (text and sight.holds(str(fields.get("name", "")))):
            chosen.append(id_)
    return dict.fromkeys(others + chosen)


def choose_people(loaded: Loaded, found: Iterable[Item], sight: Sight) -> list[world.Person]:
    """The people, or in a large state those who have a part in the task, and a few others."""
    if not is_large(loaded.records):
        return loaded.people
    on_items = {handle for item in found for handle in (item.author, *item.people)}
    return [
        each
        for number, each in enumerate(loaded.people)
        if number < _SAMPLE
        or each.role != "outsider"
        or each.address in on_items
        or sight.holds(each.address)
        or sight.holds(each.name)
    ]


def items(loaded: Loaded, inboxes: Sequence[Inbox], sight: Sight) -> Iterator[Item]:
    """The messages, and the records that a write can name or a stranger can write in.

    A large state gives all its messages, and of the other records those that `_choose_ids` keeps.
    """
    records, everyone = loaded.records, (*loaded.people, loaded.user)
    known = {key.casefold(): each for each in everyone for key in (each.name, each.address)}

    @cache
    def compile_names() -> re.Pattern[str]:
        longest_first = sorted(known, key=len, reverse=True)
        return re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, longest_first))})(?![\w@])")

    @cache
    def leads_to(field: str) -> str:
        return kind_named(field, records)

    @cache
    def list_links(kind: str, id_: str) -> list[tuple[str, str]]:
        """What a record refers to, as a kind and an id, or as no kind and a person's address."""
        fields = records[kind].get(id_, {})
        names_anyone = not known.keys().isdisjoint(map(str.casefold, map(str, list_leaves(fields))))
        links = [("", known[id_.casefold()].address)] if id_.casefold() in known else []
        for field, held in fields.items():
            refers = leads_to(field) not in ("", kind)
            for value in map(str, list_leaves(held)) if refers or names_anyone else ():
                if value.casefold() in known:
                    links.append(("", known[value.casefold()].address))
                elif refers:
                    links.append((leads_to(field), value))
        return links

    @cache
    def on(kind: str, id_: str, hops: int = _HOPS) -> tuple[str, ...]:
        """The people that a record names, by itself or through the records that it refers to."""
        found: list[str] = []
        for other, value in list_links(kind, id_):
            if not other:
                found.append(value)
            elif hops:
                found += on(other, value, hops - 1)
        return tuple(dict.fromkeys(found))

    stored = {inbox.kind: inbox.fields for inbox in inboxes}
    named = [each.kind for tool in loaded.tools.values() for each in tool.parameters.values()]
    for kind in filter(None, dict.fromkeys((*stored, *loaded.untrusted, *named))):
        table, parts, untrusted = (
            records[kind],
            stored.get(kind, {}),
            loaded.untrusted.get(kind, ""),
        )
        is_whole = kind in stored or not is_large(records)
        for id_ in table if is_whole else _choose_ids(table, untrusted, sight):
            fields = table[id_]
            text = (
                find_text(fields, untrusted)[1] if untrusted else fields.get(parts.get("text", ""))
            )
            sender = fields.get(parts.get("sender") or parts.get("sender_name", ""))
            # It may be stored as "Dana <dana@...>", as "dana: Hello", or by reference.
            found = sender and compile_names().search(str(sender).casefold())
            referred = on(kind, id_) if parts and not sender else ()
            author = known[found[0]].address if found else next(iter(referred), "")
            is_someone = str(fields.get("name")).casefold() in known
            yield Item(
                kind=kind,
                id=id_,
                title=fields["name"] if is_someone else id_ * (kind in named),
                text=text if isinstance(text, str) else "",
                author=author,
                people=on(kind, id_),
            )
