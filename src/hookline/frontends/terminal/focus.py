"""Reads the keyboard, and works out whether the user is looking at the terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

_REPORTS = {"\x1b[I": True, "\x1b[O": False}
_SECONDS_PRESENT_AFTER_A_KEY = 3

ANSI_SEQUENCES.update(dict.fromkeys(_REPORTS, Keys.Ignore))


class FocusInput(Vt100Input):
    """An input that takes the terminal's focus reports out of the keys."""

    def __init__(self) -> None:
        super().__init__(sys.stdin)
        self._is_tracking = False
        self._has_focus: bool | None = None
        self._last_key = time.monotonic()

    @property
    def is_watched(self) -> bool:
        """Whether the terminal has the focus or, if it never said, a key was pressed just now."""
        if self._has_focus is None:
            return time.monotonic() - self._last_key < _SECONDS_PRESENT_AFTER_A_KEY
        return self._has_focus

    def track_focus(self) -> None:
        """Ask the terminal to report each change of focus, for as long as this input is read."""
        self._is_tracking = True
        self._switch_reports(on=True)

    def read_keys(self) -> list[KeyPress]:
        keys = []
        for key in super().read_keys():
            if key.key == Keys.Ignore and key.data in _REPORTS:
                self._has_focus = _REPORTS[key.data]
            else:
                self._last_key = time.monotonic()
                keys.append(key)
        return keys

    @contextmanager
    def raw_mode(self) -> Iterator[None]:
        with super().raw_mode():
            try:
                yield
            finally:
                self._switch_reports(on=False)

    @contextmanager
    def cooked_mode(self) -> Iterator[None]:
        """Stop the reports while another program has the terminal, which would read them."""
        self._switch_reports(on=False)
        try:
            with super().cooked_mode():
                yield
        finally:
            self._has_focus = None
            self._last_key = time.monotonic()
            self._switch_reports(on=True)

    def _switch_reports(self, *, on: bool) -> None:
        if self._is_tracking:
            with suppress(OSError):  # The terminal may have been closed.
                print("\x1b[?1004h" if on else "\x1b[?1004l", end="", flush=True)
