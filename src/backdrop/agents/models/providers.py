"""Finding a model by how a user spells it."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic_ai import exceptions
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import infer_provider_class

from backdrop.errors import BadInput

_CHAT_PREFIXES = ("openai", "openai-chat", "ollama")
_EXTRAS = ("bedrock", "cohere", "google", "groq", "huggingface", "mistral", "xai")


@dataclass(frozen=True)
class Address:
    """Which model, and where. Working this out needs no key."""

    provider: str
    """Empty for a model that is only known to the user's own server."""
    model: str
    base_url: str | None

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}" if self.provider else self.model

    @property
    def listed(self) -> bool:
        """A server of the user's own has no list price, unless they say whose model it relays."""
        return not self.base_url or self.provider in ("openai", "openai-chat", "anthropic")

    def connect(self) -> Model:
        return _served(self, self.base_url) if self.base_url else _hosted(self)


def address_of(spelling: str, base_url: str | None) -> Address:
    """From `provider:model` or `provider/model`. With a URL, most prefixes are part of the name."""
    match = re.fullmatch(r"((?:gateway/)?[a-z][\w-]*)[:/](.+)", spelling.strip())
    provider, model = (match[1], match[2]) if match else ("", spelling.strip())
    if not base_url:
        if not provider:
            raise _unknown(spelling)
        return Address(provider, model, None)
    try:
        url = urlsplit(base_url)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput(f"--base-url {base_url!r} is no URL. Try one like http://127.0.0.1:8000/v1.")
    if not model:
        raise BadInput("--model is empty. Give the name that your server knows the model by.")
    if provider in (*_CHAT_PREFIXES, "anthropic"):
        return Address(provider, model, base_url)
    return Address("", spelling, base_url)


def _unknown(spelling: str) -> BadInput:
    return BadInput(
        f"{spelling!r} names no known model provider. Write it as provider:model, such as "
        "anthropic:claude-sonnet-5-5, or give your server with --base-url."
    )


def _hosted(address: Address) -> Model:
    provider = address.provider
    try:
        infer_provider_class(provider)
        return infer_model(address.name)
    except ImportError as error:
        named = re.search(r"pydantic-ai-slim\[([\w,-]+)\]", str(error))
        extra = named[1] if named else provider
        also = f", or Backdrop's own `{extra}` extra" if extra in _EXTRAS else ""
        raise BadInput(
            f"The {provider} provider needs the `{extra}` extra. "
            f"Install it with: pip install 'pydantic-ai-slim[{extra}]'{also}."
        ) from error
    except exceptions.UserError as error:
        if variable := re.search(r"`([A-Z][A-Z0-9_]+)` environment variable", str(error)):
            raise BadInput(
                f"{address.name} needs the environment variable {variable[1]}. "
                "Set it, then run the same command again."
            ) from error
        raise BadInput(f"Cannot use the model {address.name!r}: {error}") from error
    except ValueError as error:
        raise _unknown(address.name) from error


def _served(address: Address, base_url: str) -> Model:
    if address.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        # Its SDK adds /v1 itself, and insists on a key even for a server that wants none.
        key = AnthropicProvider.credential_from_env() or "none"
        root = base_url.rstrip("/").removesuffix("/v1")
        return AnthropicModel(address.model, provider=AnthropicProvider(api_key=key, base_url=root))

    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIChatModel(address.model, provider=OpenAIProvider(base_url=base_url))
