"""What the two scaffolds for a model share: their settings, and how an episode is accounted for."""

from abc import ABC, abstractmethod
from urllib.parse import urlsplit

from backdrop.agents.base import RequestMeter
from backdrop.agents.models import Client, Conversation, ModelStopped
from backdrop.digests import short_digest
from backdrop.episode.live import LiveEpisode
from backdrop.prices import Price
from backdrop.trace import Ending, Stop


class Scaffold(ABC):
    """One way for a model to act. `prompt` is all the text that it adds."""

    kind: str
    prompt: str

    @abstractmethod
    def begin(self, client: Client, live: LiveEpisode) -> Conversation: ...

    @abstractmethod
    def converse(self, live: LiveEpisode, conversation: Conversation, max_steps: int) -> Stop: ...


class ModelAgent:
    """A model, with the scaffold that it uses in each kind of world ("tools" or "code")."""

    def __init__(
        self, client: Client, base_url: str | None, max_steps: int, scaffolds: dict[str, Scaffold]
    ) -> None:
        self._client = client
        self._max_steps, self._scaffolds = max_steps, scaffolds
        self.name = self._client.name
        address = urlsplit(base_url or "")
        prompts = "".join(scaffold.prompt for scaffold in scaffolds.values())
        self.settings: dict[str, object] = {
            "kind": "model",
            "model": self._client.name,
            # A URL can hold credentials, and a restarted local server often has another port.
            "server": base_url and f"{address.hostname}{address.path.rstrip('/')}",
            "max_steps": max_steps,
            "requests": client.settings,
            "scaffold": " or ".join(dict.fromkeys(each.kind for each in scaffolds.values())),
            "prompts": short_digest(prompts),
        }
        if client.differs_from_legacy:
            self.settings["request_format"] = 2

    def rates(self) -> Price | None:
        return self._client.pricing.rates()

    def start(self) -> None:
        self._client.start()

    def act(self, live: LiveEpisode, meter: RequestMeter) -> Ending:
        scaffold = self._scaffolds[live.suite.table.scaffold]
        conversation, error = scaffold.begin(self._client, live), None
        conversation.meter = meter
        try:
            stop = scaffold.converse(live, conversation, self._max_steps)
        except ModelStopped as stopped:
            stop, error = stopped.stop, str(stopped)
        return Ending(
            stop=stop,
            error=error,
            steps=conversation.steps,
            input_tokens=conversation.input_tokens if conversation.measured else None,
            output_tokens=conversation.output_tokens if conversation.measured else None,
            dollars=conversation.dollars if conversation.steps or self.rates() else None,
            warnings=tuple(sorted(conversation.warnings)),
            transcript=conversation.transcript(),
        )

    def close(self) -> None:
        self._client.close()
