"""Stores sessions on disk, each as one append-only log."""
