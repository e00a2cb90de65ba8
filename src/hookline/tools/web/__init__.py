"""Holds the tools that fetch a page and search the web."""
