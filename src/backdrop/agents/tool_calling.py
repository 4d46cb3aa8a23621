"""The scaffold that lets a model call a world's tools."""

from backdrop.agents import toolbox
from backdrop.agents.model_agent import Scaffold
from backdrop.agents.models import Client, Conversation
from backdrop.episode.seam import Seam
from backdrop.episode.trace import Stop


class ToolCalling(Scaffold):
    kind, prompt = "tools", toolbox.PROMPT_FILE

    def begin(self, client: Client, seam: Seam) -> Conversation:
        conversation = Conversation(client, toolbox.system_prompt(seam), toolbox.offered(seam))
        conversation.tell(seam.family.instruction)
        return conversation

    def converse(self, seam: Seam, conversation: Conversation, max_steps: int) -> Stop:
        shown = 0
        said: str | None = None  # Its last plain text, once it has been reminded.
        while conversation.steps < max_steps:
            turn = conversation.next_turn()
            # Replies count as shown only now that the model has been sent them.
            for index in range(shown, len(seam.entries)):
                seam.show(index)
            shown = len(seam.entries)
            for use in turn.uses:
                conversation.answer(use, toolbox.use(seam, use.tool, use.arguments).text)
                if seam.report:
                    return "finished"
            if seam.exhausted:
                return "call_cap"
            if turn.uses:
                said = said and ""  # What it said before doing more is no final report.
            elif said is None and conversation.steps < max_steps:
                said = turn.text
                conversation.tell(toolbox.PROMPTS["reminder"])
            elif report := turn.text.strip() or (said or "").strip():
                seam.finish(None, report)
                return "replied"
            else:
                return "returned"
        return "step_cap"
