"""Represents patterns as regular languages, so that they can be compared exactly."""
