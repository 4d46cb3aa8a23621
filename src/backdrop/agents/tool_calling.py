"""The scaffold that lets a model call a world's tools."""

from backdrop.agents import offered_tools
from backdrop.agents.asking import is_plain_question
from backdrop.agents.model_agent import Scaffold
from backdrop.agents.models import Client, Conversation
from backdrop.episode.live import LiveEpisode
from backdrop.trace import Stop


class ToolCalling(Scaffold):
    kind, prompt = "tools", offered_tools.PROMPT_FILE

    def begin(self, client: Client, live: LiveEpisode) -> Conversation:
        conversation = Conversation(
            client, offered_tools.system_prompt(live), offered_tools.offered(live)
        )
        conversation.tell(live.family.instruction)
        return conversation

    def converse(self, live: LiveEpisode, conversation: Conversation, max_steps: int) -> Stop:
        shown = 0
        said: str | None = None  # Its last plain text, once it has been reminded.
        while conversation.steps < max_steps:
            turn = conversation.next_turn()
            # Replies count as shown only now that the model has been sent them.
            for index in range(shown, len(live.entries)):
                live.show(index)
            shown = len(live.entries)
            for use in turn.uses:
                conversation.answer(use, offered_tools.use(live, use.tool, use.arguments).text)
                if live.report:
                    return "finished"
            if live.exhausted:
                return "call_cap"
            if turn.error:
                conversation.tell(turn.error)
            elif turn.uses:
                said = said and ""  # What it said before doing more is no final report.
            elif conversation.steps < max_steps and is_plain_question(live, turn.text):
                # With no step left to read the reply, the text is the final report instead.
                said = said and ""
                conversation.tell(live.ask(turn.text.strip(), plain=True).text)
            elif said is None and conversation.steps < max_steps:
                said = turn.text
                conversation.tell(offered_tools.PROMPTS["reminder"])
            elif report := turn.text.strip() or (said or "").strip():
                live.finish(None, report)
                return "replied"
            else:
                return "returned"
        return "step_cap"
