"""The ways in which Kiro's engines talk to a hook: Classic, 2.x and V3."""
