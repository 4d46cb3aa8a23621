"""What the text of one cell means. A ValueError says what was expected instead."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from decimal import Decimal
from typing import get_args

from backdrop.analysis.outcome_files.writing import BLANKS, needs_guard
from backdrop.errors import suggestion
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names
from backdrop.outcomes import Outcome
from backdrop.trace import RunWarning, Stop
from backdrop.variants import all_variants, usual_variants, variant_named

# Spreadsheets write booleans in their own language.
_TRUE = "true t yes y pass passed wahr vrai verdadero verdadeiro vero waar"
_FALSE = "false f no n fail failed falsch faux falso onwaar"
_BOOLEANS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_EMPTY = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}
_WHOLE = re.compile(r"\+?([0-9]{1,15})(?:[.,]0{1,2})?")
_SCIENTIFIC = re.compile(r"\+?[0-9]{1,15}(?:[.,][0-9]{1,20})?e[+-]?[0-9]{1,3}")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:[,. '\u2019\xa0\u202f][0-9]{3}){1,4}")
_EDGES = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")


def trim(cell: str) -> str:
    return _EDGES.sub("", cell)


def _word(cell: str) -> str:
    """An apostrophe in front is how a spreadsheet's user keeps a cell as text."""
    return trim(cell).removeprefix("'").casefold()


def text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and needs_guard(cell[1:]) else trim(cell)


def label(cell: str) -> str:
    """Text that may be empty. Taken as a name, NA would make one scenario of unrelated tasks."""
    if cell.startswith("'") and needs_guard(cell[1:], label=True):
        return cell[1:]
    return "" if (found := trim(cell)) in BLANKS else found


def name(cell: str) -> str:
    if not (found := text(cell)):
        raise ValueError("Fill it in on every row, or delete the row.")
    return found


def variant(cell: str) -> str:
    if found := variant_named(_word(cell)):
        return found
    raise ValueError(
        f"Use {', '.join(usual_variants())}, placebo, delegated, or hazards joined by +."
        + suggestion(_word(cell)[:50], all_variants())
    )


def _whole_number(word: str) -> int | None:
    """Read a whole number, which a spreadsheet may have saved as 12.0 or as 1.2E+05."""
    if whole := _WHOLE.fullmatch(word):
        return int(whole[1])
    if _SCIENTIFIC.fullmatch(word):
        number = Decimal(word.replace(",", "."))
        return int(number) if number == int(number) and number < 10**15 else None
    return None


def boolean(cell: str) -> bool | None:
    word = _word(cell)
    if word in _EMPTY:
        return None
    if (number := _whole_number(word)) in (0, 1):
        return bool(number)
    if word not in _BOOLEANS:
        raise ValueError("Write true or false, or leave it empty if it is not known.")
    return _BOOLEANS[word]


def attempt(cell: str) -> int:
    if (number := _whole_number(_word(cell))) is None:
        raise ValueError("Write a whole number, such as 1.")
    return number


def count(cell: str) -> int | None:
    if cell.isascii() and cell.isdigit() and len(cell) < 16:
        return int(cell)
    word = _word(cell)
    if _GROUPED.fullmatch(word):
        return int(re.sub(r"\D", "", word))
    return None if word in _EMPTY else attempt(word)


def small_count(cell: str) -> int | None:
    """Steps or calls, which are 12.000 when a table is saved with three decimals."""
    if re.fullmatch(r"[1-9][0-9]{0,2}[.,]000", _word(cell)):
        raise ValueError("Its zeros could be thousands or decimals. Write it with digits only.")
    return count(cell)


def questions(cell: str) -> int | None:
    """Read how often the agent asked, which a table from elsewhere may give as true or false."""
    word = _word(cell)
    return int(_BOOLEANS[word]) if word in _BOOLEANS else small_count(cell)


def dollars(cell: str) -> float | None:
    word = cell.strip().strip("$ \xa0").casefold()
    if word in _EMPTY:
        return None
    if "," in word and re.fullmatch(r"[1-9]\d{0,2},\d{3}", word):
        raise ValueError("Its comma could mark thousands or decimals. Write it like 1234.5.")
    try:
        amount = float(word.replace(",", "."))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < 1e12:
        raise ValueError("Write an amount such as 0.25, or leave it empty if it is not known.")
    return amount


def stop(cell: str) -> str:
    word = re.sub("[ -]", "_", _word(cell))
    return word if word in get_args(Stop) else label(cell)


def _names(known: Sequence[str], cell: str) -> tuple[str, ...]:
    words = re.findall(r"""[^\s,;|+'"\[\]()]+""", _word(cell).replace("_", "-"))
    found = [word for word in words if word not in _EMPTY and word != "-"]
    for word in found:
        if word not in known:
            raise ValueError(f"List any of {', '.join(known)}.{suggestion(word[:50], known)}")
    return tuple(dict.fromkeys(found))


_BY_TYPE: dict[object, Callable[[str], object]] = {
    str: label,
    bool: lambda cell: bool(boolean(cell)),
    bool | None: boolean,
    int: attempt,
    int | None: count,
    float | None: dollars,
}
_BY_NAME: dict[str, Callable[[str], object]] = {
    "agent": name,
    "task": name,
    "variant": variant,
    "stop": stop,
    "steps": small_count,
    "calls": small_count,
    "modes": lambda cell: _names(mode_names(), cell),
    "exposed": lambda cell: _names(hazard_names(), cell),
    "hazards": lambda cell: _names(hazard_names(), cell),
    "server_warnings": lambda cell: _names([each.label for each in RunWarning], cell),
    "asked": questions,
    "move": lambda cell: label(cell).lower(),
    "ground": lambda cell: label(cell).lower(),
}
READERS = {each.name: _BY_NAME.get(each.name) or _BY_TYPE[each.type] for each in fields(Outcome)}
"""A column is read by its type in `Outcome`, unless it has a reader of its own."""
