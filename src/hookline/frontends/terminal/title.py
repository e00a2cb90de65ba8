"""Sets the title of the terminal's window or tab, and implements `/title`."""

from contextlib import suppress

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.text import one_line, printable
from hookline.frontends.terminal.capabilities import takes_escape_codes

_LONGEST = 60
_SAVE = "\x1b[22;0t"
_RESTORE = "\x1b]0;\x07\x1b[23;0t"
"""Empties the title first, for the terminals that cannot bring back a saved one."""


class TerminalTitle:
    """The title, which is left alone unless `/title` or `chat.terminalTitle` asks for one."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._can_set = takes_escape_codes()
        self._pinned = ""
        self._shown = ""

    def command(self, text: str) -> str:
        if not self._can_set:
            raise HooklineError("This terminal has no title to set.")
        if text:
            self._pinned = "" if text == "--clear" else text
        self.update()
        if self._shown:
            return f"The terminal's title is '{self._shown}'."
        return "The terminal has its own title. /title TEXT sets one; /rename names the session."

    def update(self) -> None:
        conversation, text = self._conversation, self._pinned
        workspace = conversation.workspace
        if not text and workspace.settings.terminal_title:
            name = conversation.sessions.name_of(conversation.id)
            text = name or conversation.log.header.title or workspace.homes.root.name
        self._show(text and printable(f"hookline: {one_line(text, _LONGEST)}"))

    def restore(self) -> None:
        self._show("")

    def _show(self, title: str) -> None:
        if self._can_set and title != self._shown:
            save = "" if self._shown else _SAVE
            with suppress(OSError):  # The terminal may have been closed.
                print(f"{save}\x1b]0;{title}\x07" if title else _RESTORE, end="", flush=True)
            self._shown = title
