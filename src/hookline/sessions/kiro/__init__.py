"""Reads the conversations that Kiro stored, and never writes to them."""
