"""The embedded model: llama.cpp in a child process, on loopback, behind a random key."""
