"""A running conversation: its services, its state, and the agents that are built for it."""
