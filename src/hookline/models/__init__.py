"""Sends requests to models, with one request and reply type over several wire formats."""
