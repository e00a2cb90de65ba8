"""Hookline: a terminal coding agent that runs a `.kiro/` folder on any model."""

__version__ = "0.1.0"

__all__ = ["__version__"]
