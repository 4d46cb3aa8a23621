"""Paying the writer and the reader. Each reply is stored as it arrives, and is bought only once."""

import json
import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from backdrop.agents.base import Halt, Misconfigured, Outage, StoredReply
from backdrop.config import PathOrText
from backdrop.digests import short_digest
from backdrop.errors import BadInput
from backdrop.files import write_whole
from backdrop.prices import Price, dollars
from backdrop.study.budget import Budget
from backdrop.trace import RunWarning

_CHARACTERS_PER_TOKEN = 3.5
_ASSUMED_REPLY_TOKENS = 200


@dataclass(frozen=True)
class TextCost:
    """What the texts have cost, and in a dry run what the rest would. None is an unknown price."""

    spent: float | None
    stored_replies: int
    requests: int
    """The requests that a dry run did not send."""
    dollars: float | None


def find_replies_folder(out: PathOrText) -> Path:
    """The replies go beside the corpus or the study, which is made only once they are all in."""
    return Path(f"{Path(out).resolve()}-texts")


class Ledger:
    """The stored replies, and the limit on what they may cost in all."""

    def __init__(
        self, folder: Path, budget: Budget | None = None, *, dry_run: bool = False
    ) -> None:
        self.folder, self.dry_run, self._budget = folder, dry_run, budget
        self._replies: dict[str, StoredReply] = {}
        self._unsent: list[float | None] = []
        self._changed, self._closed = threading.Condition(), False
        for path in folder.glob("*.reply"):
            self._count(path.stem, _read_reply(path))

    @property
    def dollars(self) -> float:
        return sum(reply.dollars or 0.0 for reply in self._replies.values())

    def summarise(self) -> TextCost:
        unpriced = any(reply.dollars is None for reply in self._replies.values())
        return TextCost(
            spent=None if unpriced else self.dollars,
            stored_replies=sum(bool(reply.reply) for reply in self._replies.values()),
            requests=len(self._unsent),
            dollars=None if None in self._unsent else sum(filter(None, self._unsent)),
        )

    def find(self, key: str) -> StoredReply | None:
        return self._replies.get(key)

    def record_unsent(self, estimate: float | None) -> None:
        self._unsent.append(estimate)

    def reserve(self, key: str) -> None:
        """Wait until the limit has room for a request beside those on their way."""
        if self._closed:
            raise Halt("The command was interrupted.")
        if not (budget := self._budget):
            return
        model = _model_of(key)
        with self._changed:
            self._changed.wait_for(lambda: budget.is_spent_for(model) or budget.allows(key, model))
            if budget.is_spent_for(model):
                raise Halt(
                    f"Stopped to stay within --max-cost {dollars(budget.limit)}, with "
                    f"{dollars(budget.spent)} spent. Raise the limit to go on."
                )
            budget.record_request(key, model)

    def release(self, key: str) -> None:
        with self._changed:
            if self._budget:
                self._budget.release(key)
            self._changed.notify_all()

    def store(self, key: str, reply: StoredReply) -> None:
        write_whole(self.folder / f"{key}.reply", reply.model_dump_json().encode())
        self._count(key, reply)

    def close(self) -> None:
        """Refuse any further request, so that threads stop spending after an interrupt."""
        self._closed = True

    def _count(self, key: str, reply: StoredReply) -> None:
        with self._changed:
            self._replies[key] = reply
            if self._budget:
                self._budget.record_reply(key, _model_of(key), reply.dollars or 0.0)


def _model_of(key: str) -> str:
    return key.partition("-")[0]


def _read_reply(path: Path) -> StoredReply:
    try:
        return StoredReply.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise BadInput(f"{path} is damaged. Delete it to ask the model again.") from error


@dataclass(frozen=True)
class _Meter:
    """The meter of one question. `estimate` is its price if the server counts no tokens."""

    ledger: Ledger
    key: str
    estimate: float | None
    seed: int = 0

    @property
    def replies(self) -> Sequence[StoredReply]:
        return [reply] if (reply := self.ledger.find(self.key)) else []

    def wait_to_send(self) -> None:
        self.ledger.reserve(self.key)

    def store_reply(self, reply: StoredReply) -> None:
        if reply.dollars is None:
            reply = reply.model_copy(update={"dollars": self.estimate})
        self.ledger.store(self.key, reply)

    def record_retry(self, cause: str, slow_down: float | None, dollars: float) -> None:
        if dollars:
            failed = StoredReply(asked="", reply="", dollars=dollars)
            self.ledger.store(f"{self.key}-failed-{uuid.uuid4().hex}", failed)
        self.ledger.release(self.key)


class PaidModel:
    """A writer or a reader. It needs a key only once a question has no stored reply."""

    def __init__(
        self, spelling: str, base_url: str | None, price: Price | None, ledger: Ledger
    ) -> None:
        from backdrop.agents.models import Client  # The providers' SDKs are slow to import.

        self._client, self._ledger = Client(spelling, base_url, price=price), ledger
        self.name = self._client.name
        self.rates = self._client.pricing.rates()

    def ask(self, system: str, prompt: str) -> str | None:
        from backdrop.agents.models import Conversation, ModelStopped

        key = f"{short_digest(self.name)}-{short_digest(json.dumps([system, prompt]), 32)}"
        tokens = len(system + prompt) / _CHARACTERS_PER_TOKEN
        estimate = self.rates.of(tokens, _ASSUMED_REPLY_TOKENS) if self.rates else None
        if self._ledger.dry_run and not self._ledger.find(key):
            self._ledger.record_unsent(estimate)
            return None
        conversation = Conversation(self._client, system, ())
        conversation.meter = _Meter(self._ledger, key, estimate)
        conversation.tell(prompt)
        try:
            turn = conversation.next_turn()
        except ModelStopped:
            return ""
        except Outage as outage:
            kind = BadInput if isinstance(outage, Misconfigured) else Outage
            raise kind(
                f"{outage}\nPaid replies are kept in {self._ledger.folder}. "
                "Run the same command to resume."
            ) from outage
        finally:
            self._ledger.release(key)
        return "" if RunWarning.REPLY_CUT in conversation.warnings else turn.text

    def close(self) -> None:
        self._client.close()
