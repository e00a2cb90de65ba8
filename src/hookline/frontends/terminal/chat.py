"""The interactive session: read a message, run a turn, and again."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress

from msgspec.structs import replace

from hookline.api.conversation import Conversation, start_conversation
from hookline.api.options import Options
from hookline.api.settings import SettingsEditor
from hookline.api.workspace import NoModelError, Workspace
from hookline.commands.dispatch import submit
from hookline.core.errors import HooklineError
from hookline.core.files import short_path
from hookline.frontends.progress import usage_line
from hookline.frontends.signals import ENDING, SignalledError, until_signal
from hookline.frontends.terminal.first_run import ask_for_model
from hookline.frontends.terminal.keyboard import QUIT, MessageEditor
from hookline.frontends.terminal.screen import Screen


def run_terminal(first_message: str, options: Options) -> int:
    """The exit code. Raises `HooklineError` if the conversation cannot start."""
    try:
        asyncio.run(until_signal(_chat(first_message, options), *ENDING))
    except SignalledError as error:
        return error.exit_code
    return 0


async def _chat(message: str, options: Options) -> None:
    screen, editor, workspace = Screen(), MessageEditor(), Workspace()
    async with AsyncExitStack() as stack:
        with suppress(EOFError):
            starting = _start(workspace, options, screen, stack)
            conversation, picked = await until_signal(starting, signal.SIGINT)
            stack.callback(_say_how_to_resume, conversation, screen)
            screen.line(f"Agent {conversation.agent.name}, on {conversation.model}. Try /help.")
            while message not in QUIT:
                if message:
                    await _turn(conversation, message, screen)
                # A mistyped name must not become the default, so the model has to prove itself.
                if picked and (conversation.usage.total or conversation.model.provider == "local"):
                    path = short_path(SettingsEditor(workspace).set("chat.defaultModel", picked))
                    screen.line(f"Saved {picked} as your default in {path}.")
                    picked = None
                screen.line("")
                message = await editor.read("you> ")


async def _start(
    workspace: Workspace, options: Options, screen: Screen, stack: AsyncExitStack
) -> tuple[Conversation, str | None]:
    """The conversation, and the model if the user had to pick one."""
    with suppress(NoModelError):
        return await stack.enter_async_context(start_conversation(workspace, options, screen)), None
    while True:
        model = await ask_for_model()
        starting = start_conversation(workspace, replace(options, model=model), screen)
        try:
            return await stack.enter_async_context(starting), model
        except HooklineError as error:
            screen.line(f"error: {error}")


async def _turn(conversation: Conversation, message: str, screen: Screen) -> None:
    try:
        outcome = await until_signal(submit(conversation, message), signal.SIGINT)
    except SignalledError:
        screen.line("Interrupted.")
    except HooklineError as error:
        screen.line(f"error: {error}")
    else:
        if not isinstance(outcome, str):
            outcome = f"{outcome.explanation} {usage_line(outcome.usage)}".strip()
        screen.line(outcome)


def _say_how_to_resume(conversation: Conversation, screen: Screen) -> None:
    if conversation.log.exists:
        with suppress(OSError):
            screen.line(f"To go on later: hookline chat --resume-id {conversation.id}")
