"""Reads the settings, both Kiro's and Hookline's own."""
