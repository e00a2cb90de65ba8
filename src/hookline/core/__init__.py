"""Holds the types and small utilities that every other package shares."""
