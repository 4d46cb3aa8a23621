"""How people are spoken of."""

from collections.abc import Iterable


def first_name(name: str) -> str:
    """What somebody is called: "Dana" for Dana Roth, and "Dr Shah" for Dr Anil Shah."""
    first, _, rest = name.partition(" ")
    titled = rest and first.rstrip(".") in (
        "Doctor",
        "Dr",
        "Mr",
        "Mrs",
        "Ms",
        "Mx",
        "Nurse",
        "Prof",
    )
    return f"{first} {rest.rpartition(' ')[2]}" if titled else first


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def join_words(words: Iterable[str]) -> str:
    """A list as in a sentence: "Ann, Bob and Cy"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
