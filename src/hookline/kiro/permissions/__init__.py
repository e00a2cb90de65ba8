"""Reads and writes V3 permissions and saved folder trust."""
