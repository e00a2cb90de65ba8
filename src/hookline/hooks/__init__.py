"""Runs hooks. Each is spoken to in the dialect that it was written in."""
