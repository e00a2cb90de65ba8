"""Patterns as regular languages, which can be compared exactly."""
