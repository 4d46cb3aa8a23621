"""The four hazards: how each is proposed, and the rules that a candidate must meet."""
