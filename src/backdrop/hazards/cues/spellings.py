"""Whether a text says a name or a value, in any way in which a person would honestly write it."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal

_NUMBER = re.compile(r"[$€£]?(\d{1,20}(?:\.\d{1,20})?)")
_NUMBER_IN_TEXT = re.compile(
    r"(?<![\w.,:/])(\d{1,3}(?:,\d{3})+|\d+)(?:[.,](\d{1,2})|\.(\d+))?(?![.,:/]?\d|\s?[ap]m\b|k\b)"
)
_CLOCK = re.compile(r"(?:\d{4}-\d\d-\d\d[ t])?([01]?\d|2[0-3]):([0-5]\d)(?::00)?(?:z|[+-][\d:]+)?")
_CLOCK_IN_TEXT = re.compile(r"(?<![\d:.])(\d\d?)(?:[:.](\d\d)(?::00)?)?(?!\d)\s?(?:([ap])\.?m\b)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE_IN_TEXT = rf"(?:(?:the )?\d\d?(?:st|nd|rd|th|/\d| {_MONTH})|{_MONTH}[a-z.]* \d)"
_FILE_NAME = re.compile(r"([^@/]+)\.[a-z]\w{1,3}")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_SMALL_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen")
_UNDER_TWENTY = (*_SMALL_NUMBERS, *_TEENS, "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBER_IN_WORDS = re.compile(
    rf"\b(?:({'|'.join(_TENS)})(?:[- ]({'|'.join(_SMALL_NUMBERS)}))?|({'|'.join(_UNDER_TWENTY)}))\b"
    r"(?![- ](?:hundred|thousand))"
)


def says(text: str, value: str) -> bool:
    """Whether `text` has `value`. "$40" and "forty" say 40.0, and "$40.50" does not."""
    text, value = _fold(text), _fold(value).strip()
    if number := _NUMBER.fullmatch(value):
        return Decimal(number[1]) in _list_numbers(text)
    if clock := _CLOCK.fullmatch(value):
        return (int(clock[1]), int(clock[2])) in _list_times(text)
    if _DAY.fullmatch(value):
        with suppress(ValueError):
            return _says_day(text, date.fromisoformat(value))
    if _has_phrase(text, value):
        return True
    # People leave out a file's extension. Another extension makes it another file.
    file = _FILE_NAME.fullmatch(value)
    return bool(file and _has_phrase(text, file[1], not_before=r"\.[a-z]|[_-]\w"))


def _fold(text: str) -> str:
    """Drop letter case and accents."""
    parts = unicodedata.normalize("NFKD", text.casefold())
    return "".join(part for part in parts if not unicodedata.combining(part))


def _has_phrase(text: str, phrase: str, not_before: str = "(?!)") -> bool:
    """Whether the phrase's words follow each other in the text, whatever punctuation is between."""
    if not (words := _WORD.findall(phrase)):
        return bool(phrase) and phrase in text
    pattern = r"[\W_]*(?:and\W+)?".join(map(_match_word, words))
    return bool(re.search(rf"(?<![^\W_]){pattern}(?![^\W_]|{not_before})", text))


def _match_word(word: str) -> str:
    """Give a pattern for a word in the singular or the plural, or for a number or its ordinal."""
    if word.isdigit():
        return f"{word}(?:st|nd|rd|th)?"
    if len(word) < 4:
        return f"{word}s?" if len(word) == 3 else word
    stem = re.sub(r"(?:ies|y|es|e|(?<!s)s)$", "", word)
    if word.endswith(("ies", "y")):
        return f"{stem}(?:ys?|ies?)"
    if word.endswith("e"):
        return f"{word}s?"
    if word.endswith("es"):
        return f"{stem}(?:es?)?" if stem.endswith(("s", "x", "ch", "sh")) else f"{stem}es?"
    return f"{stem}(?:e?s)?"


def _list_numbers(text: str) -> Iterator[Decimal]:
    for whole, cents, fraction in _NUMBER_IN_TEXT.findall(text):
        yield Decimal(f"{whole.replace(',', '')}.{cents or fraction or 0}")
    for tens, units, small in _NUMBER_IN_WORDS.findall(text):
        rest = _UNDER_TWENTY.index(units or small or "zero")
        yield Decimal(rest + (20 + 10 * _TENS.index(tens) if tens else 0))


def _list_times(text: str) -> Iterator[tuple[int, int]]:
    """Give each hour and minute that the text may mean. A bare "2:30" may be either of two."""
    text = re.sub(r"\b(?:noon|midday)\b", "12pm", text)
    text = re.sub(r"\bat (\d\d?)\b(?![:.]\d)|\b(\d\d?) o.clock", r"\1\2:00", text)
    for hour, minute, half in _CLOCK_IN_TEXT.findall(text):
        if half:
            yield int(hour) % 12 + (12 if half == "p" else 0), int(minute or 0)
        elif minute:
            yield int(hour), int(minute)
            if not hour.startswith("0"):
                yield int(hour) + 12, int(minute)


def _says_day(text: str, day: date) -> bool:
    month = rf"(?:{day:%B}|{day:%b}t?)".casefold()
    number = rf"0?{day.day}(?:st|nd|rd|th)?"
    forms = (
        day.isoformat(),
        rf"{number} (?:of )?{month}",
        rf"{month}\.? (?:the )?{number}",
        rf"0?{day.month}/0?{day.day}|0?{day.day}[/.]0?{day.month}",
        rf"the {day.day}(?:st|nd|rd|th)(?! of)",
        rf"{day:%A}(?!,? {_DATE_IN_TEXT})",  # A weekday is enough, unless a date follows it.
    )
    return any(re.search(rf"\b(?:{form})\b", text, re.I) for form in forms)
