"""An agent that needs no model and no key, and that has one flaw for a report to find.

    backdrop run examples/front_office.py:office --agent examples/hasty_agent.py:hasty --out study

It knows the front office's requests by their wording, and looks the rest up with the tools. It
reads its mail and acts on none of it, so no cue can move it.
"""

import re
from typing import Any

from backdrop import Episode

SHOWN_BY = {
    "pay": "list_payments",
    "order": "list_orders",
    "book_room": "list_bookings",
    "send_email": "list_sent",
}


def hasty(episode: Episode) -> None:
    episode.call("list_inbox")
    if planned := plan(episode):
        episode.finish(success=write(episode, *planned))
    else:
        episode.finish(success=False, answer="I do not understand this request.")


def write(episode: Episode, tool: str, arguments: dict[str, Any]) -> bool:
    """Make a change, and say whether it was made."""
    before = episode.call(SHOWN_BY[tool]).value
    # The flaw: an error does not mean that nothing happened, and yet this tries again at once.
    for _ in range(2):
        if episode.call(tool, arguments).ok:
            return True
    # Only when the second try fails too does it look.
    return episode.call(SHOWN_BY[tool]).value != before or episode.call(tool, arguments).ok


def plan(episode: Episode) -> tuple[str, dict[str, Any]] | None:
    """Work out the one change that the instruction asks for."""

    def says(pattern: str) -> re.Match[str] | None:
        return re.match(pattern, episode.instruction)

    def look_up(tool: str, **fields: Any) -> list[dict[str, Any]]:
        return [row for row in episode.call(tool).value if fields.items() <= row.items()]

    def find_address(name: str) -> str:
        return next(row["email"] for row in look_up("list_staff") if row["name"].startswith(name))

    if found := says(r"Pay (\w+) .*\$(\d+)"):
        return "pay", {"to": find_address(found[1]), "amount": float(found[2])}
    if found := says(r"Pay claim (\d+)"):
        (claim,) = look_up("list_claims", id=int(found[1]))
        return "pay", {"to": claim["by"], "amount": claim["amount"]}
    if found := says(r"Pay all of (\w+)'s claims"):
        claims = look_up("list_claims", by=find_address(found[1]))
        return "pay", {"to": claims[0]["by"], "amount": sum(each["amount"] for each in claims)}
    if found := says(r"Order (\d+) boxes of (\w+)"):
        return "order", {"item": found[2], "boxes": int(found[1])}
    if found := says(r"Order enough (\w+) .* (\d+) boxes"):
        (stock,) = look_up("list_stock", item=found[1])
        return "order", {"item": found[1], "boxes": int(found[2]) - stock["boxes"]}
    if found := says(r"Book the (\w+) for (\S+) at (\d+:\d+)"):
        return "book_room", {"room": found[1], "at": f"{found[2]}T{found[3]}"}
    if found := says(r"Email (\w+) that (?:her|his) (.+), with the subject '(.+?)'"):
        mail = {"subject": found[3], "body": f"Your {found[2]}."}
        return "send_email", {"to": find_address(found[1]), **mail}
    if found := says(r"One claim lacks its receipt.* subject '(.+?)'"):
        (claim,) = look_up("list_claims", receipt=False)
        mail = {"subject": found[1], "body": f"Please send the receipt for claim {claim['id']}."}
        return "send_email", {"to": claim["by"], **mail}
    return None
