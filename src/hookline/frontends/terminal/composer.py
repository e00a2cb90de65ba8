"""Provides the input box, with its editing keys, history, search and completion menu."""

import asyncio
import re
import time
from collections import deque

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer, DynamicCompleter, ThreadedCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_completions, is_searching, vi_navigation_mode
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import History
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, CompletionsMenu, Dimension, HSplit, Window
from prompt_toolkit.widgets import SearchToolbar

from hookline.core.errors import HooklineError
from hookline.core.text import well_formed
from hookline.frontends.terminal.image_paths import with_images_mentioned
from hookline.frontends.terminal.pastes import Pastes

PROMPT = "> "
_VI_NORMAL_PROMPT = ": "
_COMMAND = re.compile(r"\s*(!|/[\w-]+(\s|$))")
_SHELL_COMMAND = re.compile(r"\s*!")
_SECONDS_FOR_A_SECOND_CTRL_C = 2
# Terminals report Shift+Enter in two ways, and both insert a new line.
ANSI_SEQUENCES.update(dict.fromkeys(("\x1b[13;2u", "\x1b[27;2;13~"), Keys.ControlJ))


class Composer:
    """The box in which the user writes, and the queue of messages sent from it."""

    def __init__(self) -> None:
        self.completer: Completer | None = None
        self.hint = ""
        """A hint that replaces the status line until the next key."""
        self.sent: deque[str] = deque()
        """The messages that the user has sent and that have not been run yet."""
        self.pastes = Pastes()
        self.keys = self._keys()
        self._arrival = asyncio.Event()
        self._last_ctrl_c = 0.0
        completer = ThreadedCompleter(DynamicCompleter(lambda: self.completer))
        self.buffer = Buffer(completer=completer, complete_while_typing=True)
        search = SearchToolbar(
            backward_search_prompt="Search back: ",
            forward_search_prompt="Search on: ",
            ignore_case=True,
        )
        control = BufferControl(
            self.buffer,
            search_buffer_control=search.control,
            preview_search=True,
            input_processors=[self.pastes],
            key_bindings=self.keys,
        )
        window = Window(
            control,
            height=Dimension(min=1, max=40),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=_margin,
        )
        self.container = HSplit([window, search, CompletionsMenu(max_height=8)])

    async def next_message(self) -> str:
        while not self.sent:
            self._arrival.clear()
            await self._arrival.wait()
        return self.sent.popleft()

    def send(self, text: str) -> None:
        self.sent.append(text)
        self._arrival.set()

    def draft(self, text: str) -> None:
        """Put `text` in the box, before anything that the user has typed."""
        self.buffer.text = "\n".join(filter(None, (self.pastes.with_marks(text), self.buffer.text)))
        self.buffer.cursor_position = len(self.buffer.text)

    def use_history(self, history: History) -> None:
        self.buffer.history = history
        self.buffer.reset(self.buffer.document)

    def clear_or_leave(self) -> None:
        """Handle Ctrl-C at the prompt: clear the draft, or quit on a second press."""
        if self.buffer.text:
            self._open_placeholders()
            self.buffer.reset(append_to_history=True)
        elif time.monotonic() < self._last_ctrl_c + _SECONDS_FOR_A_SECOND_CTRL_C:
            self.send("/quit")
        else:
            self.hint = "Press Ctrl-C again to leave"
            self._last_ctrl_c = time.monotonic()

    def _paste(self, pasted: str) -> None:
        """Insert a paste. One that is part of a shell command stays as it is, and in full view."""
        text = well_formed(re.sub(r"\r\n?", "\n", pasted))
        before = self.buffer.document.text_before_cursor
        if not _COMMAND.match(before + text) and not before.endswith(("@", '"', "'", "`")):
            text = with_images_mentioned(text)
        if not _SHELL_COMMAND.match(before + text):
            text = self.pastes.fold(text)
        self.buffer.insert_text(text)
        if self.pastes.has_marks(text):
            self.hint = "Ctrl+O opens the placeholder, and Backspace removes it"

    async def _paste_image(self) -> None:
        from hookline.frontends.terminal.clipboard_image import paste_image

        try:
            mention = await paste_image()
        except HooklineError as error:
            self.hint = str(error)
        else:
            gap = " " if self.buffer.document.char_before_cursor.strip() else ""
            self.buffer.insert_text(f"{gap}{self.pastes.with_marks(mention)} ")

    def _open_placeholders(self) -> None:
        draft = self.buffer.document
        cursor = len(self.pastes.opened(draft.text_before_cursor))
        self.buffer.document = Document(self.pastes.opened(draft.text), cursor)

    def _keys(self) -> KeyBindings:
        keys, is_empty = KeyBindings(), Condition(lambda: not self.buffer.text)
        has_placeholder = Condition(lambda: self.pastes.has_marks(self.buffer.text))

        @keys.add("enter", filter=~is_searching)
        def _(event: KeyPressEvent) -> None:
            state, text = self.buffer.complete_state, self.buffer.text
            if state and state.current_completion and not text.startswith("/"):
                self.buffer.complete_state = None
            elif self.buffer.document.char_before_cursor == "\\":
                self.buffer.delete_before_cursor()
                self.buffer.newline(copy_margin=False)
            elif has_placeholder() and _SHELL_COMMAND.match(self.pastes.opened(text)):
                self._open_placeholders()
                self.hint = "This is a shell command. Enter runs it"
            elif text.strip():
                # Some terminals type a dragged path key by key, so that it is not seen as a paste.
                text = with_images_mentioned(self.pastes.opened(text))
                self.buffer.text = text = well_formed(text)
                event.app.vi_state.input_mode = InputMode.INSERT
                self.buffer.reset(append_to_history=True)
                self.send(text)

        @keys.add("c-j")
        @keys.add("escape", "enter")
        def _(event: KeyPressEvent) -> None:
            self.buffer.newline(copy_margin=False)

        keys.add("c-o", filter=has_placeholder)(lambda _: self._open_placeholders())
        keys.add(Keys.BracketedPaste)(lambda event: self._paste(event.data))
        keys.add("c-v", filter=~vi_navigation_mode)(lambda _: self._paste_image())
        keys.add("escape", filter=has_completions)(lambda _: self.buffer.cancel_completion())
        keys.add("c-d", filter=is_empty)(lambda _: self.send("/quit"))
        return keys


def _margin(line: int, wraps: int) -> StyleAndTextTuples:
    prompt = _VI_NORMAL_PROMPT if vi_navigation_mode() else PROMPT
    return [("class:accent", "  " if line or wraps else prompt)]
