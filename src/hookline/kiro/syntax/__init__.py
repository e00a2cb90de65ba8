"""Parses JSON, YAML and front matter into typed values that remember their file and line."""
