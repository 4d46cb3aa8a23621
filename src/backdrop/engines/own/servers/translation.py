"""Hiding what differs from one copy of a world to the next: its path, the clock and random ids.

Replies and records are rewritten, so that the same calls always give the same replies and nothing
tells one episode from another. An agent's arguments are rewritten back.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import UUID

from backdrop.digests import short_digest
from backdrop.engines.base import RecordChange
from backdrop.engines.own.servers.file_records import KEYLESS
from backdrop.engines.own.state import digest
from backdrop.records import Record

_TOKEN = re.compile(r"[\w-]+")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_LOOKS_RANDOM = re.compile(r"\d|.[A-Z]")
_NAMES_AN_ID = re.compile(r"(id|key|token|ref|code|hash)$", re.I)
_SHORTEST_ID = 5
_EPOCH = re.compile(r"(?<![\d.])(\d{10})(\d{3}|\d{6}|\d{9}|\.\d+)?(?!\d)")
_CLOCK = r"\d\d?[:-]?\d\d(?:[:-]?\d\d(?:[.,-]\d+)?)?(?:\s[AP]M)?"
# How ISO, SQL, JavaScript, HTTP, C and American programs write a day. "@" is the time of day.
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%a %b %d %Y", "%a, %d %b %Y", "%B %-d, %Y", "%-m/%-d/%Y")
_MOMENTS = (
    *(f"%Y-%m-%d{between}@" for between in "T_-"),
    *(f"%Y%m%d{between}@" for between in "T_-"),
    *(f"{day}{between}@" for day in _DAYS for between in (" ", ", ")),
    *(f"%a %b {day} @ %Y" for day in ("%e", "%-d")),
    *_DAYS,
)


class Noise(Record):
    """What was seen to differ between two copies of a world, besides paths, times and UUIDs."""

    ids: tuple[tuple[str, int], ...] = ()
    """The fixed start and the usual length of each form of random id."""
    numbers: tuple[str, ...] = ()
    """The text before each number that varies, such as a duration."""

    def learn(self, one: str, other: str) -> "Noise":
        """Add whatever explains the difference between two texts that should be the same."""
        ids, numbers = set(self.ids), set(self.numbers)
        pairs = zip(_TOKEN.finditer(one), _TOKEN.finditer(other), strict=False)
        for first, second in (pair for pair in pairs if pair[0][0] != pair[1][0]):
            if all(re.fullmatch(r"\d{1,5}(m?s)?", each[0]) for each in (first, second)):
                numbers.update(
                    re.findall(r"([^\W\d]+[^\w\n]{1,4})(?:\d+\.)?$", one[: first.start()])
                )
            elif min(len(first[0]), len(second[0])) >= _SHORTEST_ID:
                starts = re.findall(r"^[A-Za-z]+[_-]", first[0])
                shared = next((each for each in starts if second[0].startswith(each)), "")
                ids.add((shared, len(first[0])))
        return Noise(ids=tuple(sorted(ids)), numbers=tuple(sorted(numbers)))


def map_values(data: Any, change: Callable[[str, Any], Any], name: str = "") -> Any:
    """Apply `change(field name, value)` to every text and number in JSON data, and to its keys."""
    if isinstance(data, dict):
        return {change("", key): map_values(each, change, key) for key, each in data.items()}
    if isinstance(data, list):
        return [map_values(each, change, name) for each in data]
    return data if data is None or isinstance(data, bool) else change(name, data)


class Translator:
    """For one episode. `paths` maps real paths to those shown, the longest first.

    `is_original` tells whether the start state has a text, which is then never rewritten.
    """

    def __init__(
        self,
        paths: Mapping[str, str],
        now: datetime,
        noise: Noise,
        is_original: Callable[[str], bool],
    ) -> None:
        self._paths, self._now, self._noise, self._is_original = paths, now, noise, is_original
        self._calls = [time.time() - 1]
        """When the copy was made, and when each call that changed it ended."""
        self._given = ""
        self._ids: dict[str, str] = {}
        self._real: dict[str, str] = {}

    @property
    def made_up(self) -> frozenset[str]:
        """The values that stand in for random ones. They depend on the order of the calls."""
        return frozenset(self._real)

    def to_server(self, arguments: dict[str, Any], texts: Iterable[str]) -> dict[str, Any]:
        """A path inside one of the `texts`, such as a file's content, stays as it was written."""
        self._given += repr(arguments)

        def restore(_: str, value: Any) -> Any:
            text = str(value)
            for shown in sorted(self._real, key=len, reverse=True):
                text = text.replace(shown, self._real[shown])
            return _retype(text, value)

        def relocate(_: str, value: Any) -> Any:
            for real, shown in self._paths.items() if isinstance(value, str) else ():
                value = re.sub(rf"(?<![\w.]){shown}(?![\w.-])", real.replace("\\", r"\\"), value)
            return value

        restored = {name: map_values(value, restore) for name, value in arguments.items()}
        return {k: v if k in texts else map_values(v, relocate) for k, v in restored.items()}

    def show_changes(self, changes: list[RecordChange]) -> list[RecordChange]:
        """Rewrite one call's changes. Do so before its reply, which may name a new id."""
        old = str([change.before for change in changes])

        def note(name: str, value: Any) -> None:
            for token in self._find_random(str(value), bool(_NAMES_AN_ID.search(name))):
                if token not in old:
                    stand_in = self._make_up(token, len(self._ids), isinstance(value, int))
                    self._ids[token], self._real[stand_in] = stand_in, token

        for change in changes:
            map_values(change.after, note)
            if change.before is None and KEYLESS not in change.id:
                note("", change.id)
        shown = list(map(self._show_change, changes))
        if changes:
            self._calls.append(time.time())
        return sorted(shown, key=lambda change: change.key)

    def show_reply(self, text: str) -> str:
        """Rewrite a reply. An id that only a reply holds, such as a request's, is numbered."""
        for number, token in enumerate(dict.fromkeys(self._find_random(text, False))):
            if token not in self._ids:
                stand_in = self._make_up(token, (len(self._calls), number), token.isdigit())
                self._real[stand_in] = token
                text = text.replace(token, stand_in)
        for lead in self._noise.numbers:
            text = re.sub(rf"(?<={re.escape(lead)})\d+(\.\d+)?", "1", text)
        return self._show(text)

    def _show_change(self, change: RecordChange) -> RecordChange:
        def show(_: str, value: Any) -> Any:
            return _retype(self._show(str(value)), value)

        before, after = map_values(change.before, show), map_values(change.after, show)
        id_ = self._show(change.id)
        for real, shown in zip(change.id.split("/"), id_.split("/"), strict=False):
            if real != shown:  # Such as a file that is named for the day.
                self._real[shown] = real
        id_ = re.sub(rf"(?<=/{KEYLESS})[0-9a-f]{{16}}", digest(after or before), id_)
        return RecordChange(kind=change.kind, id=id_, before=before, after=after)

    def _find_random(self, text: str, names_an_id: bool) -> Iterator[str]:
        for real in self._paths:
            text = text.replace(real, "")
        tokens = [match[0] for match in _UUID.finditer(text)]
        tokens += [
            token
            for token in (_TOKEN.findall(_UUID.sub(" ", text)) if self._noise.ids else ())
            if (names_an_id or _LOOKS_RANDOM.search(token)) and self._find_start(token) is not None
        ]
        for token in tokens:
            is_known = token in self._ids or token in self._given
            if not is_known and not self._is_dated(token) and not self._is_original(token):
                yield token

    def _find_start(self, token: str) -> str | None:
        """The fixed start of the form of id that `token` has. Some forms drop leading zeros."""
        forms = (start for start, length in self._noise.ids if abs(len(token) - length) <= 2)
        starts = (start for start in forms if token.startswith(start))
        return max(starts, key=len, default=None) if len(token) >= _SHORTEST_ID else None

    def _is_dated(self, token: str) -> bool:
        return bool(re.match(r"\d{4}-\d\d-\d\d|\d+Z$", token))

    def _make_up(self, token: str, number: object, is_number: bool) -> str:
        digits = short_digest(f"id {number}", 32)
        if _UUID.fullmatch(token):
            return str(UUID(digits, version=4))
        if is_number:
            return str(10**8 + int(digits, 16) % (9 * 10**8))
        return f"{self._find_start(token)}{digits[:12]}"

    def _show(self, text: str) -> str:
        for real, shown in self._paths.items():
            text = text.replace(real, shown)
        if self._ids:
            text = _UUID.sub(lambda found: self._ids.get(found[0], found[0]), text)
            text = _TOKEN.sub(lambda found: self._ids.get(found[0], found[0]), text)
        return self._show_days(_EPOCH.sub(self._show_epoch, text))

    def _show_epoch(self, found: re.Match[str]) -> str:
        """Each call that writes is a second later than the last, since ids are made from these."""
        fraction = found[2] or ""
        moment = float(f"{found[1]}.{fraction.lstrip('.')}")
        if not self._calls[0] - 1 <= moment <= time.time() + 1:
            return found[0]
        later = sum(moment > ended for ended in self._calls[1:]) if fraction else 0
        zeros = ".0" if "." in fraction else "0" * len(fraction)
        shown = f"{int(self._now.timestamp()) + later}{zeros}"
        self._real.setdefault(shown, found[0])
        return shown

    def _show_days(self, text: str) -> str:
        days = {datetime.fromtimestamp(each, UTC).date() for each in (self._calls[0], time.time())}
        for day in (each for each in days if str(each.year) in text):
            forms = {re.escape(day.strftime(form)).replace("@", _CLOCK): form for form in _MOMENTS}
            pattern = "|".join(f"({each})" for each in forms)

            show = partial(self._show_day, list(forms.values()))
            text = re.sub(rf"(?<!\d)(?:{pattern})(?!\d)", show, text)
        return text

    def _show_day(self, forms: list[str], found: re.Match[str]) -> str:
        if found[0] in self._given or self._is_original(found[0]):
            return found[0]
        form = forms[(found.lastindex or 1) - 1]
        return self._now.strftime(form.replace("@", _write_clock(found[0])))


def _write_clock(moment: str) -> str:
    """The format of the time of day in `moment`, to the second."""
    if moment.endswith("M"):
        return "%-I:%M:%S %p"
    return "%H:%M:%S" if ":" in moment else "%H-%M-%S"


def _retype(text: str, like: Any) -> Any:
    """`text` as a number again, if it was made from one."""
    if text == str(like):
        return like
    try:
        return type(like)(text)
    except ValueError:
        return text
