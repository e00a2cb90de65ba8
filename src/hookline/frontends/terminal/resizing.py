"""Keeps the live rows erasable when the terminal's size changes.

Most terminals rewrap their rows when they get narrower, and some cut them off. A program cannot ask
which kind it runs in, and so cannot be sure how far above the cursor its first row now is. Both
kinds keep the cursor on its own row, however, so during a reply it waits on the first live row.
"""

import asyncio
import os
from collections.abc import Callable, Sequence
from typing import Any

from prompt_toolkit.application import Application, get_app
from prompt_toolkit.data_structures import Point
from prompt_toolkit.layout import AnyContainer, HSplit
from prompt_toolkit.layout.containers import VerticalAlign
from prompt_toolkit.layout.screen import Char, Screen
from prompt_toolkit.output.vt100 import Vt100_Output

_REWRAPPING_TERMINAL_VARIABLES = (
    "ALACRITTY_WINDOW_ID",
    "KITTY_PID",
    "KONSOLE_VERSION",
    "TERM_PROGRAM",
    "TMUX",
    "VTE_VERSION",
    "WT_SESSION",
)
_SECONDS_TO_SETTLE = 0.3


class LiveRows(HSplit):
    """The live rows, which can keep the real cursor at their top and draw another in its place."""

    def __init__(self, rows: Sequence[AnyContainer], parks_cursor: Callable[[], bool]) -> None:
        super().__init__(rows, align=VerticalAlign.TOP)
        self._parks_cursor = parks_cursor

    def write_to_screen(self, screen: Screen, *args: Any, **kwargs: Any) -> None:
        super().write_to_screen(screen, *args, **kwargs)
        if self._parks_cursor():
            window = get_app().layout.current_window
            x, y = screen.get_cursor_position(window)
            screen.data_buffer[y][x] = Char(screen.data_buffer[y][x].char, "reverse")
            screen.set_cursor_position(window, Point(0, 0))
            screen.show_cursor = False


class InlineOutput(Vt100_Output):
    """An output that leaves no copy of the rows that it erases."""

    def erase_down(self) -> None:
        """Erase in two steps, since tmux saves a screen that is erased from its corner."""
        self.write_raw("\x1b[K\x1b[C\x1b[J\r")


class ResizingApplication(Application[None]):
    """An application that erases all its rows after a resize, even if they were rewrapped."""

    _settling: asyncio.TimerHandle | None = None

    @property
    def is_resizing(self) -> bool:
        """Whether the size has just changed. Each step of a drag would rewrap wide rows again."""
        return self._settling is not None

    def erase_if_resized(self) -> None:
        """Erase rows that were drawn for another size. A frame may come before the signal does."""
        renderer, size = self.renderer, self.output.get_size()
        drawn = renderer.last_rendered_screen
        if not drawn or size == renderer._last_size:
            return
        # Rows lie above the cursor only while the user writes or answers a question.
        if any(map(os.environ.get, _REWRAPPING_TERMINAL_VARIABLES)):
            for y in range(renderer._cursor_pos.y):
                used = (x for x, cell in drawn.data_buffer[y].items() if cell.char.strip())
                self.output.cursor_up(max(used, default=0) // size.columns)
            self.output.cursor_up(renderer._cursor_pos.x // size.columns)
        renderer.erase()
        if self._settling:
            self._settling.cancel()
        self._settling = asyncio.get_running_loop().call_later(_SECONDS_TO_SETTLE, self._settle)

    def has_grown(self) -> bool:
        """Tell whether the next frame has more rows than the last, which must then be erased.

        In tmux, a row that is drawn over keeps its old width, so even a blank one would rewrap.
        """
        rows, columns = self.output.get_size()
        needed = min(rows, self.layout.container.preferred_height(columns, rows).preferred)
        drawn = self.renderer.last_rendered_screen
        return drawn is not None and needed > drawn.height

    def _settle(self) -> None:
        self._settling = None
        self.invalidate()

    def _on_resize(self) -> None:
        """Draw a frame, unless another program has the terminal. Each frame checks the size."""
        self._redraw()
