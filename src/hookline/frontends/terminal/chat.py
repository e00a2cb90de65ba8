"""Runs the interactive session, one message after another."""

import re
from contextlib import AsyncExitStack, suppress

from msgspec.structs import replace

from hookline.commands.dispatch import QUIT, command_names, submit, warn_if_shadowing
from hookline.commands.server_prompts import find_server_prompt
from hookline.conversation.conversation import Conversation, start_conversation
from hookline.core.errors import HooklineError, closest
from hookline.core.events import Notice, Outcome, UserMessage
from hookline.core.files import short_path
from hookline.core.text import first_words
from hookline.frontends.signals import SignalError
from hookline.frontends.terminal.console import Console
from hookline.frontends.terminal.draft_commands import DRAFT_COMMANDS
from hookline.frontends.terminal.first_run import ask_for_model
from hookline.frontends.terminal.shell_escape import run_shell_escape
from hookline.frontends.terminal.title import TerminalTitle
from hookline.workspace.options import Options
from hookline.workspace.settings import SettingsEditor
from hookline.workspace.workspace import NoModelError, Workspace


class Chat:
    """The loop that reads a message from a console, runs it, and shows the result."""

    _conversation: Conversation
    _title: TerminalTitle

    def __init__(self, console: Console) -> None:
        self._console = console
        self._picked: str | None = None
        """The model of a first run, until it is saved as the default."""

    async def run(self, message: str, options: Options) -> None:
        async with AsyncExitStack() as stack:
            with suppress(EOFError):
                await self._console.interruptible(self._start(options, stack))
                stack.callback(self._say_how_to_resume)
                self._console.attach(self._conversation)
                self._title = TerminalTitle(self._conversation)
                stack.callback(self._title.restore)
                self._title.update()
                if message:
                    self._console.show(UserMessage(message))
                is_typed = False
                while message.lower().partition(" ")[0] not in QUIT:
                    if message:
                        await self._run_message(message, is_typed=is_typed)
                    self._save_picked_model()
                    self._title.update()
                    message, is_typed = (await self._console.read()).strip(), True

    async def _start(self, options: Options, stack: AsyncExitStack) -> None:
        """Start the conversation, and ask for a model if none is configured."""
        workspace, console = Workspace(), self._console
        options = replace(options, snapshots=True)
        while True:
            starting = start_conversation(
                workspace, replace(options, model=self._picked or options.model), console
            )
            try:
                self._conversation = await stack.enter_async_context(starting)
                return
            except HooklineError as error:
                if self._picked:
                    console.show(Notice(str(error), "error"))
                elif not isinstance(error, NoModelError):
                    raise
            self._picked = await ask_for_model(console, workspace)

    async def _run_message(self, message: str, *, is_typed: bool) -> None:
        console = self._console
        try:
            if is_typed and message.startswith("!"):
                console.finished(await run_shell_escape(self._conversation, console, message))
            else:
                console.finished(await console.interruptible(self._submit(message)))
        except SignalError:
            console.show(Notice("Interrupted.", "info"))
        except HooklineError as error:
            console.show(Notice(str(error), "error"))

    async def _submit(self, message: str) -> Outcome | str:
        word, rest = first_words(message)
        if word.lower() in (*DRAFT_COMMANDS, "/title"):
            warn_if_shadowing(self._conversation, word[1:].lower())
        if command := DRAFT_COMMANDS.get(word.lower()):
            return await command(self._conversation, self._console, rest)
        if word.lower() == "/title":
            return self._title.command(rest)
        if re.fullmatch(r"/[\w-]+", word):
            await self._refuse_typo(word[1:])
        return await submit(self._conversation, message)

    async def _refuse_typo(self, typed: str) -> None:
        """Raise `HooklineError` if `typed` names no command, but is close to one that exists."""
        names, wanted = command_names(self._conversation), typed.lower()
        if wanted in names or await find_server_prompt(self._conversation, wanted):
            return
        available = [name for name, about in names.items() if about]
        longer = (name for name in available if name.startswith(wanted))
        if meant := next(longer, None) or closest(typed, available):
            raise HooklineError(f"There is no command /{typed}. Did you mean /{meant}?")

    def _save_picked_model(self) -> None:
        """Save the first run's model as the default, once it has proved to work."""
        conversation = self._conversation
        if self._picked and (conversation.usage.total or conversation.model.provider == "local"):
            # The user may have corrected the pick with /model.
            picked, self._picked = str(conversation.model), None
            try:
                path = SettingsEditor(conversation.workspace).set("chat.defaultModel", picked)
            except HooklineError as error:
                notice = Notice(f"{picked} is not saved as your default. {error}")
            else:
                notice = Notice(f"Saved {picked} as your default in {short_path(path)}.", "info")
            self._console.show(notice)

    def _say_how_to_resume(self) -> None:
        if self._conversation.log.exists:
            with suppress(OSError):
                self._console.finished(
                    f"To go on later: hookline chat --resume-id {self._conversation.id}"
                )
