"""What front ends call: open a workspace, and hold a conversation in it."""
