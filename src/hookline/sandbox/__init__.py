"""Runs commands in a kernel sandbox that holds the file and network rules."""
