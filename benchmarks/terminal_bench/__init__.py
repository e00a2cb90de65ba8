"""Runs Hookline under Harbor, the harness of Terminal-Bench. See docs/task-success.md."""
