"""Provides the dialogs that replace the input box while a question is open."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeVar

from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, Container, FormattedTextControl, HSplit, Window

from hookline.core.text import one_line, printable
from hookline.frontends.terminal.cells import truncated, with_names_fitted

T = TypeVar("T")

_MAX_OPTIONS_SHOWN = 10
_LONE_KEY_SECONDS = 0.6
_CURRENT = " (current)"


class StillTypingError(Exception):
    """The keys that a dialog received were meant for the draft, and have been put there."""


class Dialog(Generic[T]):
    """The base of every dialog, with its key bindings and the future that gets its answer."""

    container: Container

    def __init__(self) -> None:
        self.answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self.keys = KeyBindings()
        self._consumed_keys = ""

    def close_with(self, answer: T) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def yield_to_draft(self, draft: Buffer, typed: str = "") -> None:
        """Close the dialog when a letter that is no choice is typed, and add it to the draft."""
        self._consumed_keys = typed

        def back_to_the_draft(event: KeyPressEvent) -> None:
            if event.data.isprintable():
                self._return_to_draft(draft, event.data)

        self.keys.add(Keys.Any)(back_to_the_draft)

    def _return_to_draft(self, draft: Buffer, key: str) -> None:
        draft.insert_text(self._consumed_keys + key)
        self._consumed_keys = ""
        if not self.answer.done():
            self.answer.set_exception(StillTypingError())

    def _window(self, rows: Callable[[], StyleAndTextTuples]) -> Window:
        # Without a binding of its own, a key or a paste would end up in no buffer.
        self.keys.add(Keys.BracketedPaste)(lambda _: None)
        control = FormattedTextControl(
            rows, focusable=True, key_bindings=self.keys, show_cursor=False
        )
        return Window(control, wrap_lines=True, dont_extend_height=True)


class KeyDialog(Dialog[str]):
    """A dialog that is answered by pressing a single key."""

    def __init__(self, question: str, choices: Mapping[str, str], draft: Buffer) -> None:
        super().__init__()
        self._draft = draft
        self.yield_to_draft(draft)
        row: StyleAndTextTuples = [("bold", question)]
        for key, meaning in choices.items():
            row += [("class:accent", f"  {key}"), ("", f" {meaning}")]
            for spelling in (key, key.upper()):
                self.keys.add(spelling)(lambda event: self._pressed(event.data))
        self.container = self._window(lambda: row)

    def _pressed(self, key: str) -> None:
        """Take a key as the answer. In a draft it counts only if no other key follows soon."""
        if self._consumed_keys or self.answer.done():
            self._return_to_draft(self._draft, key)
        elif self._draft.text:
            self._consumed_keys = key
            asyncio.get_running_loop().call_later(_LONE_KEY_SECONDS, self.close_with, key.lower())
        else:
            self.close_with(key.lower())


class TextDialog(Dialog[str | None]):
    """A dialog that is answered with a line of text."""

    def __init__(self, question: str) -> None:
        super().__init__()
        buffer = Buffer(multiline=False)
        self.keys.add("enter")(lambda _: self.close_with(buffer.text.strip()))
        self.keys.add("escape", eager=True)(lambda _: self.close_with(None))
        label = FormattedTextControl([("bold", question)])
        self.container = HSplit(
            [
                Window(label, wrap_lines=True, dont_extend_height=True),
                Window(
                    BufferControl(buffer, key_bindings=self.keys),
                    wrap_lines=True,
                    dont_extend_height=True,
                    get_line_prefix=lambda *_: "  ",
                ),
            ]
        )


class Picker(Dialog[int | None]):
    """A dialog whose answer is the index of an option in a list. Typing filters the list.

    The option `current` is marked as the one in force. In a decision, only the starts of words
    match, so that an "n" meant as "no" cannot select "Go on".
    """

    def __init__(
        self,
        options: Sequence[str],
        *,
        selected: int = 0,
        current: int | None = None,
        is_decision: bool = False,
        shortens_names: bool = False,
        subject: str = "",
        footer: Callable[[int], str] = lambda _: "",
    ) -> None:
        super().__init__()
        # A line break could pass for another option.
        self._options = [
            printable(option).replace("\n", "\\n").replace("\t", " ") for option in options
        ]
        self._title = f"Press (↑↓) to navigate (⏎) to select {subject}".strip()
        self._current = current
        self._shortens_names = shortens_names
        self._word_start = r"(?<!\w)" if is_decision else ""
        self._footer = footer
        self._typed = ""
        self._matching = list(range(len(options)))
        self._position = selected
        for key, step in {"up": -1, "c-p": -1, "s-tab": -1, "down": 1, "c-n": 1, "tab": 1}.items():
            self.keys.add(key)(lambda _, step=step: self._move(step))
        self.keys.add("enter")(self._choose)
        self.keys.add("escape", eager=True)(lambda _: self.close_with(None))
        self.container = self._window(self._rows)
        self.keys.add(Keys.Any)(lambda event: self._filter(self._typed + event.data))
        self.keys.add("backspace")(lambda _: self._filter(self._typed[:-1]))
        self.keys.add("c-u")(lambda _: self._filter(""))
        if not is_decision:
            self._title += ", or type to filter"
            self.keys.add(Keys.BracketedPaste)(
                lambda event: self._filter(self._typed + one_line(event.data))
            )

    @property
    def height(self) -> int:
        """The rows of its title and its options."""
        return 1 + min(len(self._options), _MAX_OPTIONS_SHOWN)

    def _move(self, step: int) -> None:
        self._position = (self._position + step) % (len(self._matching) or 1)

    def _filter(self, typed: str) -> None:
        """Keep the options that have every typed word. The selection stays if it is among them."""
        if not typed.isprintable():
            return
        selected = self._matching[self._position] if self._matching else None
        words = [re.compile(self._word_start + re.escape(word), re.I) for word in typed.split()]
        self._typed = typed
        self._matching = [
            index
            for index, text in enumerate(self._options)
            if all(word.search(text) for word in words)
        ]
        self._position = self._matching.index(selected) if selected in self._matching else 0

    def _choose(self, _: KeyPressEvent) -> None:
        if self._matching:
            self.close_with(self._matching[self._position])

    def _rows(self) -> StyleAndTextTuples:
        matching, width = self._matching, get_app().output.get_size().columns - 1
        first = max(
            0, min(self._position - _MAX_OPTIONS_SHOWN // 2, len(matching) - _MAX_OPTIONS_SHOWN)
        )
        options = self._options
        if self._shortens_names:
            options = with_names_fitted(options, width - len(f"> {_CURRENT}"))
        rows: StyleAndTextTuples = [("class:quiet", truncated(self._title, width))]
        for position, index in list(enumerate(matching))[first : first + _MAX_OPTIONS_SHOWN]:
            style, mark = ("class:accent", "> ") if position == self._position else ("", "  ")
            note = _CURRENT if index == self._current else ""
            rows.append((style, "\n" + truncated(mark + options[index], width - len(note))))
            rows.append(("class:quiet", note))
        if self._typed:
            count = f"  {len(matching)} of {len(self._options)} with '{self._typed}'"
            rows.append(("class:quiet", "\n" + truncated(count, width)))
        elif len(matching) > _MAX_OPTIONS_SHOWN:
            rows.append(("class:quiet", f"\n  {len(matching)} in all"))
        if matching and (footer := self._footer(matching[self._position])):
            rows.append(("", f"\n{printable(footer)}"))
        return rows
