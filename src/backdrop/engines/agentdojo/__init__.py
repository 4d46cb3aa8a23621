"""AgentDojo: its workspace, slack, banking and travel tasks, on the real package."""
