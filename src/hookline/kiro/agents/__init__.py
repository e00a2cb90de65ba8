"""Reads agents, in 2.x and V3, as JSON or as Markdown."""
