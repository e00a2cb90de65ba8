"""A folder as it was read, and what can be asked of it without a conversation."""
