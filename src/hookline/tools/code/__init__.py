"""The `code` tool: symbols, and search and rewrite by syntax."""
