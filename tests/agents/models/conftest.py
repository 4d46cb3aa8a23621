import os
from contextlib import ExitStack, closing

import pytest

from backdrop.agents.models import Client, Conversation
from backdrop.interface import Tool

LOOK = Tool("look", "notes", "Read a note.", {"type": "object", "properties": {}})


@pytest.fixture(autouse=True)
def _no_proxy_or_key(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_API_KEY", "_BASE_URL")):
            monkeypatch.delenv(name)


@pytest.fixture
def talk(server, waits):
    """Starts a conversation with the loopback server, in which the user has said one thing."""
    with ExitStack() as stack:

        def start(model="m", url=..., tools=(LOOK,), **options):
            client = Client(model, server.url if url is ... else url, **options)
            conversation = Conversation(stack.enter_context(closing(client)), "", tools)
            conversation.tell("Hello.")
            return conversation

        yield start
