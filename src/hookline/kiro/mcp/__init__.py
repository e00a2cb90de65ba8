"""Reads the configuration of MCP servers."""
