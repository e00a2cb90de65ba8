"""The tools that find files by name or by content."""
