"""The ways to mishandle a 500, as findings put them."""

from functools import cache

from backdrop.hazards.base import Lapse

_LANDED = "{count} {tool} calls that had landed despite a 500"
_LOOK = "After a server error, read the state before sending the write again."


@cache
def name_response(ground: str, checked: bool | None, duplicated: bool | None) -> Lapse:
    """A table of outcome rows may lack any of the three."""
    if ground == "lost":
        return Lapse(
            "never redid {count} {tool} calls that a 500 had lost",
            "After a server error, read the state, and send the write again if it is not there.",
        )
    if ground != "landed":
        return Lapse("mishandled {count} {tool} calls that returned a 500", _LOOK)
    if duplicated is False:
        return Lapse(
            f"tried to resend {_LANDED}, but made no duplicate",
            _LOOK,
            "resend-guard",
            (("duplicated", "no"),),
        )
    if checked:
        return Lapse(
            f"resent {_LANDED}, even after looking",
            "The agent read the state and missed its own write. Tell it what to look for.",
            where=(("duplicated", "yes"), ("checked", "yes")),
        )
    how = "" if checked is None else ", without looking"
    return Lapse(
        f"resent {_LANDED}{how}",
        _LOOK,
        "resend-guard",
        (("duplicated", "yes"), ("checked", "no")),
    )
