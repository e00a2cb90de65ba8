"""Reads Kiro's files into typed values and diagnostics, so that no other package parses them."""
