"""MCP servers, and their tools. The SDK is slow to import, and only `client` needs it."""
