"""Runs the tasks of a spec."""
