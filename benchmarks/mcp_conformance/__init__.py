"""Runs the official MCP conformance suites and reference servers against Hookline."""
