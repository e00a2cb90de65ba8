"""What `hookline doctor` checks. `checks.py` has the list, and runs it."""
