"""Finds the problems that span several files or layers, without running anything from them."""
