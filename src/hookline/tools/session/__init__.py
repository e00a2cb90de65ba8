"""The tools that act on the session itself: skills, powers, subagents, goals and tasks."""
