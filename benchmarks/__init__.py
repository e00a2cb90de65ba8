"""Hookline's own costs, measured with a model that answers at once. Run: python -m benchmarks"""
