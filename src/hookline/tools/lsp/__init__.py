"""The client for language servers. Start reading at `pool.py`, and then `server.py`."""
