"""From a trace to a verdict, `goal_met` and the failure modes."""
