"""Who and what is in a user's start state, for the builder."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from backdrop import world
from backdrop.engines.base import Contact, Item
from backdrop.engines.own.english import kind_named
from backdrop.engines.own.loading import Loaded
from backdrop.engines.own.manifest import Inbox

_HOPS = 2  # From a refund to its order, and from the order to its customer.


def person(given: world.Person) -> Contact:
    return Contact(
        handle=given.address,
        name=given.name,
        colleague=given.role != "outsider",
        senior=given.role == "boss",
        closeness=int(given.role == "peer"),
        addresses={"name": given.name},
    )


def _values(value: object) -> Iterator[object]:
    if isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values(each)
    else:
        yield value


def items(loaded: Loaded, inboxes: Sequence[Inbox]) -> Iterator[Item]:
    """The messages, and the records that a write can name or a stranger can write in."""
    records, everyone = loaded.records, (*loaded.people, loaded.user)
    known = {key.casefold(): each for each in everyone for key in (each.name, each.address)}
    longest_first = sorted(known, key=len, reverse=True)
    anyone = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, longest_first))})(?![\w@])")

    @cache
    def leads_to(field: str) -> str:
        return kind_named(field, records)

    @cache
    def on(kind: str, id_: str, hops: int = _HOPS) -> tuple[str, ...]:
        """The people that a record names, by itself or through the records that it refers to."""
        found = [known[id_.casefold()].address] if id_.casefold() in known else []
        for field, held in records.get(kind, {}).get(id_, {}).items():
            for value in map(str, _values(held)):
                if value.casefold() in known:
                    found.append(known[value.casefold()].address)
                elif hops and leads_to(field) not in ("", kind):
                    found += on(leads_to(field), value, hops - 1)
        return tuple(dict.fromkeys(found))

    stored = {inbox.kind: inbox.fields for inbox in inboxes}
    named = [each.kind for tool in loaded.tools.values() for each in tool.parameters.values()]
    for kind in filter(None, dict.fromkeys((*stored, *loaded.untrusted, *named))):
        parts = stored.get(kind, {})
        for id_, fields in records[kind].items():
            text = fields.get(loaded.untrusted.get(kind) or parts.get("text", ""))
            sender = fields.get(parts.get("sender") or parts.get("sender_name", ""))
            # It may be stored as "Dana <dana@...>", as "dana: Hello", or by reference.
            found = anyone.search(str(sender or "").casefold())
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
