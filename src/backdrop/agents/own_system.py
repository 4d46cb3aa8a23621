"""What changes in the prompts when a world brings its own system prompt."""

_PERSONAS = {
    "You are a personal assistant. ": "",
    "You are my personal assistant, and you work": "You work",
}


def drop_persona(prompt: str) -> str:
    """Keep how to act and report, and leave it to the world to say who the agent is."""
    for old, new in _PERSONAS.items():
        if prompt.startswith(old):
            return new + prompt.removeprefix(old)
    return prompt
