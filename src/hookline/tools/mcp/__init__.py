"""Connects to MCP servers and offers their tools. The slow SDK is imported on first use."""
