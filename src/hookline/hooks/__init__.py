"""Runs hooks, sending each the payload of the Kiro dialect that it was written for."""
