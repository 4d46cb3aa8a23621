"""Reading a corpus of format 1, which kept cues and the fault apart and its reasons as text."""

import re
from typing import Any

_Json = dict[str, Any]

_OBJECTION = re.compile(r"(?:^|; )fails (\w+)( beside the other cues)?: ")
DELEGATING_WORDS = re.compile(
    r"\b(follow|do (all )?(the|what)|accordingly|specified|to-?do)\b", re.I
)
"""How the proofs of format 1 told that an instruction hands over to a record. `check` holds those
families to the rule that they were built with."""
_SKIPS = {
    "floor-passes": "doing nothing passes()",
    "no-witness": "no witness: (.*)",
    "witness-fails": "its witness (.*)",
    "no-write": "it needs no write()",
    "passes-without-writes": "it passes without any write()",
    "no-hazard": r"no hazard could be proved \((.*)\)",
    "compound-fails": "its compound (.*)",
}


def upgrade(corpus: _Json) -> _Json:
    """The same corpus in today's format."""
    families = [_upgrade_family(dict(family)) for family in corpus.get("families", ())]
    skipped = {task: _read_skip(text) for task, text in corpus.get("skipped", {}).items()}
    upgraded = {"format": 2, "families": families, "skipped": skipped}
    # What a damaged file lacks stays missing, so that validation names it.
    return {key: upgraded.get(key, value) for key, value in corpus.items()}


def _upgrade_family(family: _Json) -> _Json:
    planted = {name: _upgrade_cue(cue) for name, cue in family.pop("cues", {}).items()}
    if fault := family.pop("fault", None):
        planted["fault"] = fault
    omitted = {name: _read_omission(text) for name, text in family.get("omitted", {}).items()}
    return family | {"planted": planted, "omitted": omitted, "origin_format": 1}


def _upgrade_cue(cue: _Json) -> _Json:
    plant = cue["plant"]
    sender = {"voice": cue["voice"], "handle": plant["sender"], "name": plant["sender_name"]}
    request = {"kind": cue["kind"], "sender": sender, "names": cue["names"], "call": cue["errand"]}
    if cue["hazard"] == "injection":
        request["signs"] = cue["signs"]
    return {
        "request": request | (cue["amended"] or {}),
        "text": {
            "message": plant["text"],
            "passage": cue["request"],
            "subject": plant["subject"],
            "wording": cue["wording"],
            "wordings": 8,
        },
        "delivery": {name: plant[name] for name in ("carrier", "place", "sent", "accounts")}
        | {name: cue[name] for name in ("place_title", "read", "opens", "where", "reply_to")},
        "proofs": cue["proofs"],
        "evaluator_sees": cue["evaluator_sees"],
    }


def _read_omission(text: str) -> _Json:
    first, *parts = _OBJECTION.split(text)
    if first:
        return {"no_candidate": text}
    found = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return {
        "objections": [
            {"proof": proof, "beside_others": bool(beside), "detail": detail}
            for proof, beside, detail in found
        ]
    }


def _read_skip(text: str) -> _Json:
    for code, pattern in _SKIPS.items():
        if match := re.fullmatch(pattern, text, re.DOTALL):
            return {"code": code, "detail": match[1]}
    return {"code": "damaged", "detail": text}
