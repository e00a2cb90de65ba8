"""The sandbox's network: a proxy that opens hosts one by one, and ports for the user's browser."""
