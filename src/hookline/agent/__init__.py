"""Runs an agent: the loop, its context and compaction, and the pipeline of its tool calls."""
