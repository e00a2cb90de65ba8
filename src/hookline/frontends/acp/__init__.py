"""Serves code editors over the Agent Client Protocol (ACP)."""
