"""Gives the input box vi's keys, for `chat.editMode`."""

import math
import re

from prompt_toolkit.enums import EditingMode
from prompt_toolkit.filters import Condition, vi_navigation_mode
from prompt_toolkit.key_binding import KeyPressEvent
from prompt_toolkit.key_binding.key_processor import KeyProcessor
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.keys import Keys

from hookline.frontends.terminal.screen import Screen


def use_vi_keys(screen: Screen) -> None:
    app, buffer = screen.app, screen.composer.buffer
    app.editing_mode = EditingMode.VI
    escape_seconds = app.timeoutlen
    has_draft = Condition(lambda: bool(buffer.text))

    def set_timeout(keys: KeyProcessor) -> None:
        """Wait as long as it takes for the rest of `dd` or `ciw`, but only briefly after Esc."""
        is_escape = keys.key_buffer and keys.key_buffer[-1].key == Keys.Escape
        app.timeoutlen = escape_seconds if is_escape else math.inf

    app.key_processor.after_key_press += set_timeout

    # While there is a draft, Esc belongs to vi first, and stops the turn only in normal mode.
    @screen.composer.keys.add("escape", filter=has_draft & ~vi_navigation_mode)
    def _(event: KeyPressEvent) -> None:
        if app.vi_state.input_mode in (InputMode.INSERT, InputMode.REPLACE):
            buffer.cursor_position += buffer.document.get_cursor_left_position()
        buffer.complete_state = None
        buffer.exit_selection()
        app.vi_state.input_mode = InputMode.NAVIGATION

    # In vi, `cw` keeps the space after the word, which prompt_toolkit's binding removes.
    @screen.composer.keys.add("c", "w", filter=vi_navigation_mode)
    def _(event: KeyPressEvent) -> None:
        word = r"(?:\w+|[^\w\s]+)"
        rest = buffer.document.current_line_after_cursor
        if words := re.match(rf"\s+|(?:\s*{word}){{1,{event.arg}}}", rest):
            event.app.clipboard.set_text(buffer.delete(words.end()))
        app.vi_state.input_mode = InputMode.INSERT
