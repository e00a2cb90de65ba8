"""Draws the live rows at the bottom of the terminal, and prints finished output above them."""

import asyncio
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from prompt_toolkit.application import in_terminal
from prompt_toolkit.application.current import set_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.layout import DynamicContainer, FormattedTextControl, Layout, Window
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style

from hookline.frontends.terminal.composer import Composer
from hookline.frontends.terminal.dialogs import Dialog
from hookline.frontends.terminal.focus import FocusInput
from hookline.frontends.terminal.resizing import InlineOutput, LiveRows, ResizingApplication

T = TypeVar("T")

# Only the terminal's own colours are used, so that its theme decides, whether light or dark.
_STYLE = {
    "accent": "ansicyan bold",
    "quiet": "dim",
    "completion-menu": "noinherit",
    "completion-menu.completion.current": "noinherit ansicyan bold",
    "completion-menu.meta.completion": "noinherit dim",
    "completion-menu.meta.completion.current": "noinherit ansicyan",
    "scrollbar.background": "noinherit",
    "scrollbar.button": "noinherit reverse",
}
_VISIBLE_DRAFT_LINES = 10
_FRAME_SECONDS = 0.04
_SILENCE_SECONDS = 0.3
_SILENCE_IN_A_DRAFT_SECONDS = 1.0


class Screen:
    """Owns the terminal: the activity rows, the input box or a dialog, and the status line."""

    def __init__(self) -> None:
        self.activity: Callable[[], StyleAndTextTuples] = list
        self.status: Callable[[], str] = str
        self.stop: Callable[[], object] | None = None
        """The function that stops the running work, or None when there is none."""
        self.composer = Composer()
        self.keyboard = FocusInput()
        self.keys = self._keys()
        """The keys that apply unless the input box or a dialog takes them."""
        self._dialog: Dialog[Any] | None = None
        self._unprinted: list[str] = []
        self._last_key = 0.0
        self._is_suspended = False
        rows = [
            _text(self._top_rows),
            DynamicContainer(lambda: (self._dialog or self.composer).container),
            _text(self._bottom_row),
        ]
        depth = ColorDepth.from_env() or ColorDepth.DEPTH_4_BIT
        output = InlineOutput.from_pty(sys.stdout, default_color_depth=depth)
        # Asking for the cursor's position serves only to fill the screen, and replies can get lost.
        output.enable_cpr = False
        self.app: ResizingApplication = ResizingApplication(
            Layout(LiveRows(rows, self._is_only_watched), self.composer.buffer),
            Style.from_dict(_STYLE),
            include_default_pygments_style=False,
            key_bindings=self.keys,
            erase_when_done=True,
            min_redraw_interval=_FRAME_SECONDS,
            before_render=self._print_above,
            input=self.keyboard,
            output=output,
        )
        self.app.ttimeoutlen = self.app.timeoutlen = 0.05
        self.app.key_processor.before_key_press += self._note_key

    @property
    def size(self) -> tuple[int, int]:
        """Return the terminal's rows and columns."""
        return self.app.output.get_size()

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Screen"]:
        """Keep the screen drawn during the block, and cancel the caller if the terminal closes."""
        loop = asyncio.get_running_loop()
        drawn = asyncio.Event()
        caller = asyncio.current_task()
        self.app.after_render += lambda _: drawn.set()
        task = asyncio.create_task(
            self.app.run_async(handle_sigint=False, set_exception_handler=False)
        )

        def hung_up(_: object) -> None:
            assert caller
            caller.cancel()

        def interrupted() -> None:
            if self.stop and not self._is_suspended:
                self.stop()

        task.add_done_callback(hung_up)
        loop.add_signal_handler(signal.SIGINT, interrupted)
        try:
            await drawn.wait()
            with set_app(self.app):
                yield self
        finally:
            task.remove_done_callback(hung_up)
            if self.app.is_running and not self.app.is_done:
                self.app.exit()
            with suppress(EOFError, OSError):  # The terminal may be gone.
                await task
                self.app.output.disable_bracketed_paste()
                self._flush()

    def print(self, text: str) -> None:
        """Queue whole lines for the scrollback. They may hold only our own escape codes."""
        self._unprinted.append(text)
        self.app.invalidate()

    async def ask(self, dialog: Dialog[T], *, at_once: bool = False) -> T:
        """Show a dialog, and return its answer.

        It appears only once the keyboard is idle, so that no key typed ahead can answer it.
        """
        self._last_key = max(self._last_key, time.monotonic() - _SILENCE_SECONDS / 2)
        while not at_once and (wait := self._last_key + self._silence() - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        self._show(dialog)
        try:
            return await dialog.answer
        finally:
            self._show(None)

    @asynccontextmanager
    async def suspended(self) -> AsyncIterator[None]:
        """Let another program use the terminal during the block."""
        async with in_terminal():
            self._flush()
            self._is_suspended = True
            try:
                yield
            finally:
                await asyncio.sleep(0)  # A Ctrl-C that was meant for the program may still arrive.
                self._is_suspended = False
                # This reaches a new row only if the program left some text on its last one.
                self.print(" " * self.size[1] + "\r\x1b[K")
                self._flush()

    def _top_rows(self) -> StyleAndTextTuples:
        return [("", " ")] if self._dialog or self.app.is_resizing else self.activity()

    def _bottom_row(self) -> StyleAndTextTuples:
        if self.app.is_resizing:
            return []
        return [("class:quiet", self.composer.hint or self._draft_length_note() + self.status())]

    def _draft_length_note(self) -> str:
        """Return a note of a long draft's length, since only its end is in view."""
        lines = self.composer.buffer.document.line_count
        return f"Draft of {lines:,} lines · " if lines > _VISIBLE_DRAFT_LINES else ""

    def _is_only_watched(self) -> bool:
        """Tell whether work is running and the user is not writing. Input methods need a cursor."""
        is_in_the_box = self.app.layout.has_focus(self.composer.buffer)
        return self.stop is not None and is_in_the_box and not self.composer.buffer.text

    def _silence(self) -> float:
        return _SILENCE_IN_A_DRAFT_SECONDS if self.composer.buffer.text else _SILENCE_SECONDS

    def _show(self, dialog: Dialog[Any] | None) -> None:
        self._dialog = dialog
        self.app.vi_state.input_mode = InputMode.INSERT
        self.app.layout.focus((dialog or self.composer).container)
        self.app.invalidate()

    def _note_key(self, _: object) -> None:
        self._last_key = time.monotonic()
        self.composer.hint = ""

    def _print_above(self, _: object) -> None:
        self.app.erase_if_resized()
        if self._unprinted or (self._is_only_watched() and self.app.has_grown()):
            self.app.renderer.erase()
            self.app.output.enable_bracketed_paste()  # Erasing turns it off.
            self._flush()

    def _flush(self) -> None:
        text, self._unprinted = "".join(self._unprinted), []
        self.app.output.write_raw(text)
        self.app.output.flush()

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        is_busy = Condition(lambda: self.stop is not None)

        @keys.add("c-c")
        def _(event: KeyPressEvent) -> None:
            if self.stop:
                self.stop()
            else:
                self.composer.clear_or_leave()

        @keys.add("escape", filter=is_busy)
        def _(event: KeyPressEvent) -> None:
            assert self.stop
            self.stop()

        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        return keys


def _text(fragments: Callable[[], StyleAndTextTuples]) -> Window:
    def height() -> int:
        text = "".join(fragment[1] for fragment in fragments())
        return text.count("\n") + 1 if text else 0

    return Window(FormattedTextControl(fragments), height=height)
