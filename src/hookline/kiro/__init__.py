"""Reads Kiro's files into typed values and diagnostics. Dialects go no further than this."""
