"""The `code` tool: symbols, search and rewrite by syntax, and questions to language servers."""
