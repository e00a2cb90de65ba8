"""Keeps a conversation within the model's context window by summarising its older part."""
