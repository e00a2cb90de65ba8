"""The pipeline that every tool call goes through, and its steps."""
