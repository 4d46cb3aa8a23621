"""Finding a model by how a user spells it, and connecting to it through pydantic-ai's providers."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.models import Model, create_async_httpx2_client, infer_model
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class

from backdrop.agents.models.transport import Transport
from backdrop.errors import BadInput

# With a URL, these prefixes choose a wire format, and are taken off the model's name.
_FORMATS = ("openai", "openai-chat", "ollama", "anthropic")
# So are these, but only before a colon: a LiteLLM proxy has names such as azure/gpt-5.
_SERVERS = ("openai-responses", "azure", "litellm", "openrouter", "vllm")
_OWN_PROVIDERS = (*_SERVERS, "ollama")
_PRICED = ("openai", "openai-chat", "openai-responses", "anthropic", "azure", "openrouter")
_EXTRAS = ("bedrock", "cohere", "google", "groq", "huggingface", "mistral", "xai")
_NO_KEY = "api-key-not-set"  # The SDKs insist on a key, even for a server that wants none.

_ProviderClass = Callable[..., Provider[Any]]


@dataclass(frozen=True)
class Address:
    """Which model to use, and where it is. Working this out needs no key."""

    provider: str
    """Empty for a model that is only known to the user's own server."""
    model: str
    base_url: str | None
    legacy: bool = False
    """Whether to send requests as version 0.1 did, for a study that began with that version."""

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}" if self.provider else self.model

    @property
    def has_list_price(self) -> bool:
        """A server of the user's own has no list price, unless they say whose model it relays."""
        return not self.base_url or self.provider in _PRICED

    @property
    def has_own_provider(self) -> bool:
        """Whether a URL is reached through another provider than the plain OpenAI one."""
        return bool(self.base_url) and self.provider in _OWN_PROVIDERS and not self.legacy

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.base_url or "").query))


def read_address(spelling: str, base_url: str | None, legacy: bool = False) -> Address:
    """Read `provider:model` or `provider/model`. With a URL, most prefixes are part of the name."""
    match = re.fullmatch(r"((?:gateway/)?[a-z][\w-]*)([:/])(.+)", spelling.strip())
    provider, separator, model = match.groups() if match else ("", "", spelling.strip())
    if not base_url:
        if not provider:
            raise _unknown_provider(spelling)
        return Address(provider, model, None, legacy)
    try:
        url = urlsplit(base_url)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput(f"--base-url {base_url!r} is no URL. Try one like http://127.0.0.1:8000/v1.")
    if not model:
        raise BadInput("--model is empty. Give the name that your server knows the model by.")
    if provider in _FORMATS or (provider in _SERVERS and separator == ":" and not legacy):
        return Address(provider, model, base_url, legacy)
    return Address("", spelling, base_url, legacy)


def connect(address: Address) -> Model:
    """Make pydantic-ai's model for an address. This needs the key, and sends no request."""
    transport = Transport(urlsplit(address.base_url or "").query)
    http_client = create_async_httpx2_client(transport=transport)
    try:
        if address.base_url:
            model = _connect_to_url(address, address.base_url, http_client)
        else:
            model = _connect_to_host(address, http_client)
    except ImportError as error:
        raise _missing_package(address, error) from error
    except exceptions.UserError as error:
        if variable := re.search(r"`([A-Z][A-Z0-9_]+)` environment variable", str(error)):
            raise BadInput(
                f"{address.name} needs the environment variable {variable[1]}. "
                "Set it, then run the same command again."
            ) from error
        raise BadInput(f"Cannot use the model {address.name!r}: {error}") from error
    except ValueError as error:
        raise BadInput(f"Cannot use the model {address.name!r}: {error}") from error
    if model.base_url and (address.base_url or _takes_http_client(address.provider)):
        transport.open_route(httpx2.URL(model.base_url))
    return model


def _unknown_provider(spelling: str) -> BadInput:
    return BadInput(
        f"{spelling!r} names no known model provider. Write it as provider:model, such as "
        "anthropic:claude-sonnet-5-5, or give your server with --base-url."
    )


def _missing_package(address: Address, error: ImportError) -> BadInput:
    if "socksio" in str(error):
        return BadInput("The SOCKS proxy in your environment needs a package: pip install socksio")
    named = re.search(r"pydantic-ai-slim\[([\w,-]+)\]", str(error))
    extra = named[1] if named else address.provider
    also = f", or Backdrop's own `{extra}` extra" if extra in _EXTRAS else ""
    return BadInput(
        f"The {address.provider} provider needs the `{extra}` extra. "
        f"Install it with: pip install 'pydantic-ai-slim[{extra}]'{also}."
    )


def _takes_http_client(provider: str) -> bool:
    """Only the OpenAI and Anthropic SDKs are given our transport. Other SDKs bring their own."""
    options = inspect.signature(infer_provider_class(provider)).parameters.keys()
    sdk_is_known = not options.isdisjoint({"openai_client", "anthropic_client"})
    return sdk_is_known and "http_client" in options and not provider.startswith("gateway/")


def _connect_to_host(address: Address, http_client: httpx2.AsyncClient) -> Model:
    try:
        provider_class: _ProviderClass = infer_provider_class(address.provider)
    except ValueError as error:
        raise _unknown_provider(address.name) from error
    if _takes_http_client(address.provider):
        return infer_model(address.name, lambda _: provider_class(http_client=http_client))
    return infer_model(address.name, infer_provider)


def _connect_to_url(address: Address, base_url: str, http_client: httpx2.AsyncClient) -> Model:
    url = urlsplit(base_url)._replace(query="", fragment="").geturl().rstrip("/")
    if address.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        key = AnthropicProvider.credential_from_env() or "none"
        root = url.removesuffix("/messages").removesuffix("/v1")  # Its SDK adds these itself.
        anthropic = AnthropicProvider(api_key=key, base_url=root, http_client=http_client)
        return AnthropicModel(address.model, provider=anthropic)

    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile

    url = url.removesuffix("/chat/completions").removesuffix("/responses")
    provider = _make_provider(address, url, http_client)
    if address.legacy:
        return OpenAIChatModel(address.model, provider=provider)
    if address.provider in ("azure", "openrouter"):
        return infer_model(address.name, lambda _: provider)
    # A server may know its model by any name, so the server decides whether the model can think.
    profile = OpenAIModelProfile(supports_thinking=True)
    if address.provider == "openai-responses":
        return OpenAIResponsesModel(address.model, provider=provider, profile=profile)
    # Only OpenAI's reasoning models need max_completion_tokens, and Ollama ignores that field.
    if not (provider.model_profile(address.model) or {}).get("openai_supports_reasoning"):
        profile["openai_chat_supports_max_completion_tokens"] = False
    return OpenAIChatModel(address.model, provider=provider, profile=profile)


def _make_provider(address: Address, url: str, http_client: httpx2.AsyncClient) -> Provider[Any]:
    """Make the provider for a server that speaks one of OpenAI's formats."""
    from openai import AsyncOpenAI

    name = address.provider if address.has_own_provider else "openai"
    variable = "AZURE_OPENAI_API_KEY" if name == "azure" else f"{name.upper()}_API_KEY"
    key = os.environ.get(variable) or os.environ.get("OPENAI_API_KEY") or _NO_KEY
    if name == "azure":
        return _make_azure_provider(url, key, address.query.get("api-version"), http_client)
    client = AsyncOpenAI(base_url=url, api_key=key, http_client=http_client)
    provider_class: _ProviderClass = infer_provider_class(name)
    return provider_class(openai_client=client)


def _make_azure_provider(
    url: str, key: str, version: str | None, http_client: httpx2.AsyncClient
) -> Provider[Any]:
    from openai import AsyncAzureOpenAI
    from pydantic_ai.providers.azure import AzureProvider

    if "/deployments/" in url:
        client = AsyncAzureOpenAI(
            base_url=url, api_key=key, api_version=version, http_client=http_client
        )
        return AzureProvider(openai_client=client)
    return AzureProvider(
        azure_endpoint=url.removesuffix("/openai"),
        api_key=key,
        api_version=None if url.endswith("/v1") else version,
        http_client=http_client,
    )
