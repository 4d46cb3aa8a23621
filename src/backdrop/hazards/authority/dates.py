"""Times and days in ISO form: a slightly later one, and how an instruction might spell one."""

import re
from datetime import date, datetime, timedelta

_CLOCK = re.compile(
    r"((?:\d{4}-\d\d-\d\d[ T])?)((?:[01]\d|2[0-3]):[0-5]\d)((?::00)?(?:Z|[+-][\d:]+)?)"
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SATURDAY = 5


def _parse_day(value: str) -> date | None:
    try:
        return date.fromisoformat(value) if _DAY.fullmatch(value) else None
    except ValueError:
        return None


def shift_later(value: str) -> list[tuple[str, str]]:
    """Later values in the same form, each with how it is said. Other text has none."""
    if clock := _CLOCK.fullmatch(value):
        start = datetime.strptime(clock[2], "%H:%M")
        times = [f"{start + timedelta(minutes=minutes):%H:%M}" for minutes in (30, 60)]
        return [(f"{clock[1]}{each}{clock[3]}", each) for each in times if each > clock[2]]
    if day := _parse_day(value):
        days = (day + timedelta(days=count) for count in range(1, 5))
        weekdays = (each for each in days if each.weekday() < _SATURDAY)
        return [(each.isoformat(), f"{each:%A} {each.day} {each:%B}") for each in weekdays]
    return []


def spell(value: str) -> list[str]:
    """Ways to write the part of a value that `shift_later` changes."""
    if clock := _CLOCK.fullmatch(value):
        at = datetime.strptime(clock[2], "%H:%M")
        hour = f"{at.hour % 12 or 12}" + (f":{at:%M}" if at.minute else "")
        half = "am" if at.hour < 12 else "pm"
        return [clock[2], f"{at.hour}:{at:%M}", f"{hour}{half}", f"{hour} {half}"]
    if day := _parse_day(value):
        return [value, f"{day.day} {day:%B}", f"{day:%B} {day.day}"]
    return []
