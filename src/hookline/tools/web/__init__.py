"""Fetching a page, and searching the web."""
