"""Findings that need more than one file or layer. Nothing here runs anything from the folder."""
