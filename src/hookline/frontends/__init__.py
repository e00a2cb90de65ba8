"""The user interfaces. Each one shows the agent's events and answers its requests."""
