"""Reads lines from the terminal without blocking the event loop."""

import asyncio
import os
import select
import sys
import termios

from hookline.frontends.output import say

_PASTE_GAP_SECONDS = 0.02


async def read_message(prompt: str) -> str:
    """Lines that arrive together were pasted, and are one message. Raises `EOFError`."""
    say(prompt, end="")
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(sys.stdin)
    data = b""
    while select.select([sys.stdin], [], [], _PASTE_GAP_SECONDS)[0]:
        if not (line := os.read(sys.stdin.fileno(), 2**16)):
            break
        data += line
    if not data:
        raise EOFError
    return data.decode(errors="replace").strip()


async def read_answer(question: str) -> str:
    """What was typed before the question appeared is no answer to it."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return await read_message(question)
