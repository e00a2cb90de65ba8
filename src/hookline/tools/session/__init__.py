"""The tools that act on the session itself: skills, powers, subagents and the task list."""
