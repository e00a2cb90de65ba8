"""Reads from the terminal without blocking the event loop."""

import asyncio
import os
import sys
import termios

from prompt_toolkit import PromptSession

from hookline.frontends.output import say

QUIT = ("/quit", "/exit", "/q")


class _CtrlCError(Exception):
    pass


class MessageEditor:
    def __init__(self) -> None:
        self._session = PromptSession[str](interrupt_exception=_CtrlCError)

    async def read(self, prompt: str) -> str:
        """Raises `EOFError`."""
        while True:
            try:
                return (await self._session.prompt_async(prompt, handle_sigint=False)).strip()
            except _CtrlCError:
                say("To leave, type /quit or press Ctrl-D.")


async def read_answer(question: str) -> str:
    """What was typed before the question appeared is no answer to it. Raises `EOFError`."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    say(question, end="")
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(sys.stdin)
    if not (line := os.read(sys.stdin.fileno(), 2**16)):
        raise EOFError
    return line.decode(errors="replace").strip()
