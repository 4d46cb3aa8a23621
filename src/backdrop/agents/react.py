"""The scaffold in which a model acts by writing Python, as AppWorld's standard agent does."""

import re
import traceback
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from backdrop.agents import asking
from backdrop.agents.model_agent import Scaffold
from backdrop.agents.models import Client, Conversation
from backdrop.agents.own_system import drop_persona
from backdrop.episode.live import LiveEpisode
from backdrop.errors import BadInput
from backdrop.files import read_text
from backdrop.trace import Stop

_ROLE = re.compile(r"^(USER|ASSISTANT|SYSTEM):[ \t]*(?:\n|\Z)", re.MULTILINE)
# What is meant to start a message and would not: `SYSTEM: text`, `User:`, `**USER:**`, ` USER:`.
_ALMOST_ROLE = re.compile(
    r"(?i:(#+ *)?[*_]*(user|assistant|system)[*_ ]*:)|\s+(USER|ASSISTANT|SYSTEM):\s*$"
)
_CODE = re.compile(r"```python[ \t]*\r?\n(.*?)(?:```|\Z)", re.DOTALL)
_USER_FIELDS = ("first_name", "last_name", "email", "phone_number")
# Stands for the instruction while the prompt is split, so that its lines cannot start a message.
_INSTRUCTION = "\0instruction\0"
_LONGEST_PROMPT = 1_000_000


class React(Scaffold):
    kind = "code"

    def __init__(self, file: Path | None = None) -> None:
        own = files(__package__) / "react_prompt.txt"
        self.prompt = read_text(file, _LONGEST_PROMPT) if file else own.read_text("utf-8")
        self._file = file
        self._refuse_misread_roles()
        try:
            self._template = SandboxedEnvironment(undefined=StrictUndefined).from_string(
                self.prompt
            )
        except TemplateSyntaxError as error:
            raise BadInput(
                f"{file}, line {error.lineno}: {error.message} Fix the template."
            ) from error
        except (RecursionError, SyntaxError) as error:
            raise BadInput(f"{file} is nested too deeply. Simplify the template.") from error
        # A branch of the template may be taken only where a world gives these values.
        self._messages(dict.fromkeys(_USER_FIELDS, "text"), ["app"], "text", "text")
        messages = self._messages({}, [], "", "")
        if not any(_INSTRUCTION in text for _, text in messages) or messages[-1][0] != "USER":
            raise BadInput(
                f"{file} must hold {{{{ instruction }}}}, and its last message must be the user's. "
                "Start each message with a line that says only USER: or ASSISTANT:."
            )

    def _refuse_misread_roles(self) -> None:
        in_code = False
        for number, line in enumerate(self.prompt.split("\n"), 1):
            if _ROLE.match(line):
                in_code = False
            elif line.count("```") % 2:
                in_code = not in_code
            elif not in_code and _ALMOST_ROLE.match(line):
                raise BadInput(
                    f"{self._file}, line {number}: a message starts with a line that says only "
                    "SYSTEM:, USER: or ASSISTANT:, and its text goes on the lines below. If this "
                    "line is part of a message, put it in quotes."
                )

    def _render(self, variables: dict[str, Any]) -> str:
        try:
            return self._template.render(variables)
        except Exception as error:  # A template can raise whatever Python can.
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
            where = f"{self._file}, line {lines[-1]}" if lines else self._file
            raise BadInput(
                f"{where}: {str(error) or type(error).__name__}. A prompt can use: "
                f"{', '.join(variables)}. It cannot include other files."
            ) from error

    @staticmethod
    def _variables(
        user: dict[str, str], apps: list[str], guidance: str, rule: str
    ) -> dict[str, Any]:
        person = dict.fromkeys(_USER_FIELDS, "") | user
        return {
            # AppWorld's own prompts have used both names for each of these.
            **dict.fromkeys(("instruction", "input_str"), _INSTRUCTION),
            **dict.fromkeys(("supervisor", "main_user"), person),
            "app_descriptions": ", ".join(apps),
            "guidance": guidance,
            "answer_rule": rule,
        }

    def _messages(
        self, user: dict[str, str], apps: list[str], guidance: str, rule: str
    ) -> list[tuple[str, str]]:
        before, *parts = _ROLE.split(self._render(self._variables(user, apps, guidance, rule)))
        pairs = [("USER", before), *zip(parts[::2], parts[1::2], strict=True)]
        return [(role, text.strip()) for role, text in pairs if text.strip()]

    def begin(self, client: Client, live: LiveEpisode) -> Conversation:
        table, apps = live.suite.table, sorted({tool.app for tool in live.tools})
        setting = live.suite.setting(live.family.task)
        guidance = setting.guidance or table.guidance
        messages = self._messages(setting.user, apps, guidance, table.answer_rule)
        if table.system and not self._file:
            messages = [(role, drop_persona(text)) for role, text in messages]
        system = [live.policy]
        if live.can_ask:
            old, new = asking.PROMPTS["code"]["unavailable"], asking.PROMPTS["code"]["reachable"]
            if any(old in text for _, text in messages):
                messages = [(role, text.replace(old, new)) for role, text in messages]
            else:  # A user's own prompt knows nothing of `ask_user`.
                system.insert(0, asking.PROMPTS["code"]["own_prompt"])
        conversation = Conversation(client, "\n\n".join(filter(None, system)), ())
        add = {
            "USER": conversation.tell,
            "ASSISTANT": conversation.suppose,
            "SYSTEM": conversation.instruct,
        }
        for role, text in messages:
            add[role](text.replace(_INSTRUCTION, live.family.instruction))
        return conversation

    def converse(self, live: LiveEpisode, conversation: Conversation, max_steps: int) -> Stop:
        while conversation.steps < max_steps:
            turn = conversation.next_turn()
            if live.steps:  # An output counts as shown only now that the model has been sent it.
                live.show_step(len(live.steps) - 1)
            if block := _CODE.search(turn.text):
                # What follows the block is often an output that the model made up.
                closing = "" if block[0].endswith("```") else "\n```"
                conversation.cut_reply(turn.text[: block.end()] + closing)
            elif not turn.error and asking.is_plain_question(live, turn.text):
                conversation.tell(live.ask(turn.text.strip(), plain=True).text)
                continue
            output = live.execute(block[1] if block else "", shown=False)
            if live.report:
                return "finished"
            if live.exhausted:
                return "call_cap"
            shown = f"Output:\n```\n{output.removesuffix(chr(10))}\n```"
            conversation.tell(f"{turn.error}\n\n{shown}" if turn.error else shown)
        return "step_cap"
