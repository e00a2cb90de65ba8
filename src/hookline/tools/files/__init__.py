"""The tools that read, list and change files."""
