"""Slash commands, the same for every front end."""
