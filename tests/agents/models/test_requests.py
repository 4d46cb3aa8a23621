"""Where a request goes, and in what form it carries the user's settings."""

import socket

import pytest

from backdrop.agents.base import Halt, Misconfigured, Outage
from backdrop.errors import BadInput
from tests.support.model_server import ModelServer, Raw, Say, use


@pytest.fixture
def send(talk, server):
    """Sends one request, and returns its body."""

    def once(*arguments, **options):
        server.script = [use("look")]
        talk(*arguments, **options).next_turn()
        return server.requests[-1]

    return once


@pytest.mark.parametrize(
    ("model", "settings", "sent"),
    [
        ("m", {"max_tokens": 9}, {"max_tokens": 9, "max_completion_tokens": None}),
        ("ollama:m", {"max_tokens": 9}, {"max_tokens": 9, "model": "m"}),
        (
            "openai:gpt-5.6-terra",
            {"max_tokens": 9, "thinking": False},
            {"max_completion_tokens": 9},
        ),
        ("openai-responses:m", {"max_tokens": 9}, {"max_output_tokens": 9}),
        ("m", {"request_timeout": 5, "stop_sequences": ["x"]}, {"stop": ["x"]}),
        ("m", {"thinking": "high"}, {"reasoning_effort": "high"}),
        ("ollama:qwen3", {"thinking": False}, {"reasoning_effort": "none"}),
        ("vllm:Qwen/Qwen3-8B", {"thinking": "low"}, {"reasoning_effort": "low"}),
        ("vllm:m", {"top_k": 5, "extra_body": {"min_p": 0.1}}, {"top_k": 5, "min_p": 0.1}),
        ("litellm:m", {"top_k": 5}, {"top_k": 5}),
        ("openrouter:a/b", {"top_k": 5}, {"top_k": 5}),
        ("anthropic:m", {"max_tokens": 9}, {"max_tokens": 9}),
        ("gpt-oss:20b", {"thinking": "low", "top_p": 0.5}, {"top_p": 0.5}),
        ("m", {"thinking": "low", "temperature": 0}, {"temperature": 0}),
        ("openai:gpt-5.4", {"thinking": False, "temperature": 0}, {"temperature": 0}),
    ],
)
def test_a_setting_is_sent_in_its_servers_form(send, model, settings, sent):
    request = send(model, settings=settings)
    assert {name: request.get(name) for name in sent} == sent


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("m", {"top_k": 5}, 'extra_body={"top_k": 5}'),
        ("ollama:m", {"top_k": 5}, "top_k"),
        ("anthropic:m", {"seed": 1}, "seed"),
        ("anthropic:claude-sonnet-4-5", {"thinking": "low", "temperature": 0}, "temperature"),
        ("openai:gpt-5.6-terra", {"temperature": 0}, "temperature"),
        ("anthropic:claude-sonnet-5-5", {"extra_body": {"top_k": 5}}, "extra_body"),
        ("openai:o3", {"thinking": False}, "thinking"),
        ("azure:gpt-4o", {"thinking": "high"}, "thinking"),
    ],
)
def test_a_setting_that_would_be_dropped_is_refused(send, server, model, settings, message):
    with pytest.raises(BadInput, match=message):
        send(model, settings=settings)
    assert not server.requests


def test_an_earlier_versions_study_goes_on_with_the_requests_that_it_began_with(send):
    request = send("vllm:m", settings={"max_tokens": 9, "top_k": 5, "thinking": "low"}, legacy=True)
    assert (request["model"], request["max_completion_tokens"]) == ("vllm:m", 9)
    assert not {"max_tokens", "top_k", "reasoning_effort"} & request.keys()


@pytest.mark.parametrize(
    ("model", "given", "path"),
    [
        ("openai:gpt-5.6-terra", "/v1", "/v1/responses"),
        ("gpt-5.6-terra", "/v1/", "/v1/responses"),
        ("openai-responses:m", "/v1?a=1", "/v1/responses?a=1"),
        ("azure/gpt-4o", "/v1/chat/completions", "/v1/chat/completions"),
        ("m", "/x/y?api-version=2024-10-21", "/x/y/chat/completions?api-version=2024-10-21"),
        ("anthropic:m", "/v1?a=1", "/v1/messages?a=1"),
        ("azure:m", "?api-version=1", "/openai/deployments/m/chat/completions?api-version=1"),
        (
            "azure:m",
            "/openai/deployments/d?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
        ),
    ],
)
def test_a_request_goes_to_its_formats_path_with_the_urls_query(send, server, model, given, path):
    request = send(model, server.url.removesuffix("/v1") + given)
    assert (server.paths, request["model"]) == ([path], model.rpartition(":")[2])


def test_a_key_in_the_urls_query_is_not_kept_in_an_error(talk, server):
    server.script = [Raw(400, "No route for /v1?key=a-secret-of-mine")]
    with pytest.raises(Outage, match=r"key=\[redacted\]"):
        talk(url=f"{server.url}?key=a-secret-of-mine").next_turn()


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.mark.parametrize("scheme", ["socks5", "socks", "http"])
@pytest.mark.parametrize("exempt", ["localhost, 127.0.0.1", "127.0.0.0/8", "*"])
def test_a_server_in_no_proxy_is_reached_whatever_the_proxy(
    send, monkeypatch, closed_port, scheme, exempt
):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{closed_port}")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert send()["model"] == "m"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_hosted_provider_follows_no_proxy_too(send, server, monkeypatch, closed_port, provider):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{closed_port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "key-for-loopback")
    assert send(f"{provider}:m", None)["model"] == "m"


@pytest.mark.parametrize(("scheme", "raised"), [("http", Halt), ("socks4", BadInput)])
def test_a_proxy_that_cannot_be_used_is_named(send, monkeypatch, closed_port, scheme, raised):
    monkeypatch.setenv("HTTP_PROXY", f"{scheme}://me:secret@127.0.0.1:{closed_port}")
    with pytest.raises(
        raised, match=rf"the proxy 127.0.0.1:{closed_port} \(HTTP_PROXY\)"
    ) as caught:
        send()
    assert "secret" not in str(caught.value)


def test_a_request_goes_through_the_proxy_which_is_named_for_its_own_page(talk, monkeypatch):
    with ModelServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        proxy.script, proxy.failures = [Say("Relayed.")], [Raw(403, "<html>Denied</html>")]
        with pytest.raises(Misconfigured, match=r"through the proxy .*Denied"):
            talk().next_turn()
        assert talk().next_turn().text == "Relayed."
