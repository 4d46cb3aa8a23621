"""A loop written for stock AppWorld. `World` is the whole port: it stands in for `AppWorld(...)`.

backdrop run everyday --out my-study --command 'python examples/appworld_loop.py gpt-5.6-terra'
"""

import asyncio
import os
import re
import sys
import traceback
from types import SimpleNamespace

from mcp import Client
from openai import APIError, OpenAI


class World:
    task = SimpleNamespace(instruction=os.environ["BACKDROP_INSTRUCTION"])
    finished = False

    def execute(self, code: str) -> str:
        async def step():
            async with Client(os.environ["BACKDROP_MCP_URL"]) as apps:
                return await apps.call_tool("execute", {"code": code})

        reply = asyncio.run(step())
        self.finished = reply.meta["finished"]
        return reply.content[0].text

    def task_completed(self) -> bool:
        return self.finished


PROMPT = """Do my task by writing Python, one ```python block in each reply. I will send you what \
it prints. `apis.api_docs` describes my apps, starting with `show_app_descriptions()`, and \
`apis.supervisor` has my profile and passwords. When you are done, call \
`apis.supervisor.complete_task()`, with an `answer` only if I asked a question.

Task: """


def solve(world, model: str) -> None:
    client, messages = OpenAI(), [{"role": "user", "content": PROMPT + world.task.instruction}]
    for _ in range(70):
        completion = client.chat.completions.create(model=model, messages=messages)
        reply = completion.choices[0].message.content or ""
        block = re.search(r"```python\n(.*?)```", reply, re.DOTALL)
        output = world.execute(block[1] if block else "")
        if world.task_completed():
            return
        messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": output}]


try:
    solve(World(), sys.argv[1])
except APIError as error:
    traceback.print_exc()
    # Unless the context overflowed, the provider failed, so the run is not graded.
    sys.exit(1 if error.code == "context_length_exceeded" else os.EX_TEMPFAIL)
