"""Talking to models: one neutral request and reply, over several wire formats."""
