"""Runs the embedded model with llama.cpp in a child process, on loopback, behind a random key."""
