"""Converts 2.x agents to V3, so that no rule allows more or denies less."""
