"""Keeps copies of the files that the agent changes, so that a change can be undone."""
