"""What kind of event a server's answer is. The rules are the rows of classification.toml."""

import re
import tomllib
from importlib.resources import files
from typing import Literal

from pydantic import Field

from backdrop.agents.models.answers import Answer, Content
from backdrop.records import Record

Kind = Literal[
    "usable",  # The scaffold acts on the reply.
    "bad_call",  # The model wrote a call that the server cannot parse. It is told so, as a step.
    "overflow",  # The run ends, and is graded as it stands.
    "refusal",  # The run ends, and is graded as it stands.
    "transient",  # The request is sent again.
    "unreachable",  # The request is sent again a few times, and then the model is stopped.
    "rate_limit",  # The request is sent again, and fewer are sent at once.
    "quota",  # The model is stopped until the user resumes.
    "setup",  # The model is stopped, and the command ends as it does for bad input.
    "outage",  # The run has no verdict, and a resume goes on with it.
]


class Rule(Record):
    """One row of the table. The table's opening comment explains the conditions."""

    kind: Kind
    source: str
    advice: str = ""
    status: tuple[int | Literal["5xx"], ...] = ()
    codes: frozenset[str] = frozenset()
    words: tuple[str, ...] = ()
    category: frozenset[str] = frozenset()
    finish: frozenset[str] = frozenset()
    content: frozenset[Content] = frozenset()
    is_json: bool | None = Field(default=None, alias="json")
    retry_after: bool | None = None
    first_contact: bool | None = None

    def fits(self, answer: Answer, first_contact: bool) -> bool:
        statuses = {answer.status, f"{answer.status // 100}xx"}
        lists = (
            (self.status, statuses),
            (self.codes, answer.codes),
            (self.category, answer.categories),
            (self.finish, answer.finish),
            (self.content, {answer.content}),
        )
        return (
            all(not wanted or not found.isdisjoint(wanted) for wanted, found in lists)
            and self.is_json in (None, answer.is_json)
            and self.retry_after in (None, answer.retry_after is not None)
            and self.first_contact in (None, first_contact)
            and (not self.words or bool(re.search("|".join(self.words), answer.text, re.I)))
        )


_TABLE = tomllib.loads((files(__package__) / "classification.toml").read_text("utf-8"))
RULES = {name: Rule.model_validate(row) for name, row in _TABLE.items()}
UNKNOWN = Rule(kind="outage", source="")


def classify(answer: Answer, first_contact: bool) -> Rule:
    """Return the first rule that fits, or `UNKNOWN`."""
    return next((rule for rule in RULES.values() if rule.fits(answer, first_contact)), UNKNOWN)
