"""The loop, and the one road that every tool call takes."""
