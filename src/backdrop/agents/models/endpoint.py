"""The connection to one model, through which many threads send their requests."""

import asyncio
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from backdrop.agents.models.answers import Answer, read_answer
from backdrop.agents.models.providers import Address, connect
from backdrop.agents.models.repairs import count_reasoning
from backdrop.agents.models.settings import adapt_settings, is_reasoning
from backdrop.agents.models.transport import Exchange, recording


class Endpoint:
    """Requests run on an event loop of the endpoint's own. Making one needs the key."""

    def __init__(self, address: Address, settings: Mapping[str, Any]) -> None:
        warnings.filterwarnings("ignore", category=exceptions.UnsupportedSettingWarning)
        model = connect(address)
        self._without_tools = self._with_tools = model, adapt_settings(settings, address, model)
        if _needs_responses_format(address, model, settings):
            model = connect(replace(address, provider="openai-responses", legacy=False))
            self._with_tools = model, adapt_settings(settings, address, model)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=_serve, args=[self._loop], daemon=True).start()

    def send(
        self, history: Sequence[ModelMessage], tools: list[ToolDefinition], run_seed: int
    ) -> Answer:
        """Send one request and wait for whatever comes of it."""
        model, settings = self._with_tools if tools else self._without_tools
        if "seed" in settings:  # One seed for every request would make all attempts the same.
            settings = settings | {"seed": (settings["seed"] + run_seed) % 2**31}
        if "request_timeout" in settings:  # The HTTP client would give up after ten minutes.
            settings = settings | {"timeout": settings["request_timeout"]}
        exchange = Exchange()

        async def request() -> ModelResponse:
            with recording(exchange):
                return await model_request(
                    model,
                    history,
                    model_settings=cast(ModelSettings, dict(settings)),
                    model_request_parameters=ModelRequestParameters(function_tools=tools),
                )

        try:
            reply = asyncio.run_coroutine_threadsafe(request(), self._loop).result()
        except Exception as error:
            answer = read_answer(error, exchange)
        else:
            count_reasoning(reply, exchange.body)
            answer = read_answer(reply, exchange)
        # An error with no code of a model server's may be the proxy's own.
        if exchange.proxy and not (answer.reply or answer.codes):
            return replace(answer, description=f"through {exchange.proxy}: {answer.description}")
        return answer

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)


def _needs_responses_format(address: Address, model: Model, settings: Mapping[str, Any]) -> bool:
    """OpenAI's later models cannot both reason and call tools in the chat format."""
    return (
        bool(address.base_url)
        and address.provider in ("", "openai")
        and bool(model.profile.get("openai_chat_function_tools_require_reasoning_off"))
        and is_reasoning(settings, model)
    )


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    """Run until stopped, and then wake whoever still waits for a reply."""
    loop.run_forever()
    if pending := asyncio.all_tasks(loop):
        for task in pending:
            task.cancel()
        loop.run_until_complete(asyncio.wait(pending))
    loop.close()
