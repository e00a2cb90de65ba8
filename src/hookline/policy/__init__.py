"""Decides whether a call may run, and can say why."""
