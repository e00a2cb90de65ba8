"""The interactive session: read a message, run a turn, and again."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress

from msgspec.structs import replace

from hookline.api.conversation import Conversation, start_conversation
from hookline.api.options import Options
from hookline.api.workspace import NoModelError, Workspace
from hookline.core.errors import HooklineError
from hookline.core.files import short_path
from hookline.frontends.progress import usage_line
from hookline.frontends.signals import ENDING, SignalledError, until_signal
from hookline.frontends.terminal.first_run import ask_for_model
from hookline.frontends.terminal.keyboard import read_message
from hookline.frontends.terminal.screen import Screen

_QUIT = ("/quit", "/exit", "/q")


def run_terminal(first_message: str, options: Options) -> int:
    """The exit code. Raises `HooklineError` if the conversation cannot start."""
    try:
        asyncio.run(until_signal(_chat(first_message, options), *ENDING))
    except SignalledError as error:
        return error.exit_code
    return 0


async def _chat(message: str, options: Options) -> None:
    screen = Screen()
    async with AsyncExitStack() as stack:
        with suppress(EOFError):
            conversation = await until_signal(_start(options, screen, stack), signal.SIGINT)
            screen.line(f"Hookline, on {conversation.model}. Ctrl-C stops a turn; /quit leaves.")
            while message not in _QUIT:
                if message:
                    await _turn(conversation, message, screen)
                message = await _next_message(screen)


async def _start(options: Options, screen: Screen, stack: AsyncExitStack) -> Conversation:
    workspace = Workspace()
    with suppress(NoModelError):
        return await stack.enter_async_context(start_conversation(workspace, options, screen))
    while True:
        model = await ask_for_model()
        try:
            conversation = await stack.enter_async_context(
                start_conversation(workspace, replace(options, model=model), screen)
            )
        except HooklineError as error:
            screen.line(f"error: {error}")
        else:
            screen.line(f"Saved as your default in {short_path(workspace.remember_model(model))}.")
            return conversation


async def _turn(conversation: Conversation, message: str, screen: Screen) -> None:
    try:
        outcome = await until_signal(conversation.send(message), signal.SIGINT)
    except SignalledError:
        screen.line("Interrupted.")
    except HooklineError as error:
        screen.line(f"error: {error}")
    else:
        screen.line(f"{outcome.explanation} {usage_line(outcome.usage)}".strip())


async def _next_message(screen: Screen) -> str:
    try:
        return await until_signal(read_message("\nyou> "), signal.SIGINT)
    except SignalledError:
        screen.line("\nTo leave, type /quit or press Ctrl-D.")
        return ""
