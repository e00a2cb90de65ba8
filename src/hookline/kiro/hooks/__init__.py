"""Reads hooks, in every shape that Kiro has had."""
