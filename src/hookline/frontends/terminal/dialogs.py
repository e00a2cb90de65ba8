"""The questions that take the place of the prompt for a moment."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeVar

from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, Container, FormattedTextControl, HSplit, Window

from hookline.core.text import printable
from hookline.frontends.terminal.cells import fitted

T = TypeVar("T")

_MOST_OPTIONS_SHOWN = 10
_SECONDS_ALONE = 0.6


class StillTypingError(Exception):
    """The keys were meant for the draft, where they now are."""


class Dialog(Generic[T]):
    container: Container

    def __init__(self) -> None:
        self.answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self.keys = KeyBindings()
        self._typed_for_it = ""

    def close_with(self, answer: T) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def gives_way_to(self, draft: Buffer, typed: str = "") -> None:
        """A letter that is no choice shows that the user is writing, and not answering."""
        self._typed_for_it = typed

        def back_to_the_draft(event: KeyPressEvent) -> None:
            if event.data.isprintable():
                self._give_way(draft, event.data)

        self.keys.add(Keys.Any)(back_to_the_draft)

    def _give_way(self, draft: Buffer, key: str) -> None:
        draft.insert_text(self._typed_for_it + key)
        self._typed_for_it = ""
        if not self.answer.done():
            self.answer.set_exception(StillTypingError())

    def _window(self, rows: Callable[[], StyleAndTextTuples]) -> Window:
        # Without a binding of its own, a key or a paste would end up in no buffer.
        self.keys.add(Keys.BracketedPaste)(lambda _: None)
        control = FormattedTextControl(
            rows, focusable=True, key_bindings=self.keys, show_cursor=False
        )
        return Window(control, wrap_lines=True, dont_extend_height=True)


class OneKey(Dialog[str]):
    def __init__(self, question: str, choices: Mapping[str, str], draft: Buffer) -> None:
        super().__init__()
        self._draft = draft
        self.gives_way_to(draft)
        row: StyleAndTextTuples = [("bold", question)]
        for key, meaning in choices.items():
            row += [("class:accent", f"  {key}"), ("", f" {meaning}")]
            for spelling in (key, key.upper()):
                self.keys.add(spelling)(lambda event: self._pressed(event.data))
        self.container = self._window(lambda: row)

    def _pressed(self, key: str) -> None:
        """In the middle of a draft it counts only if no other follows, as in "you"."""
        if self._typed_for_it or self.answer.done():
            self._give_way(self._draft, key)
        elif self._draft.text:
            self._typed_for_it = key
            asyncio.get_running_loop().call_later(_SECONDS_ALONE, self.close_with, key.lower())
        else:
            self.close_with(key.lower())


class OneLine(Dialog[str | None]):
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
    """The index of the chosen option. Typing narrows a long list."""

    def __init__(
        self,
        options: Sequence[str],
        *,
        selected: int = 0,
        what: str = "",
        footer: Callable[[int], str] = lambda _: "",
    ) -> None:
        super().__init__()
        # A line break could pass for another option.
        self._options = [
            printable(option).replace("\n", "\\n").replace("\t", " ") for option in options
        ]
        self._title = f"Press (↑↓) to navigate (⏎) to select {what}".strip()
        self._footer = footer
        self._typed = ""
        self._position = selected
        for key, step in {"up": -1, "c-p": -1, "s-tab": -1, "down": 1, "c-n": 1, "tab": 1}.items():
            self.keys.add(key)(lambda _, step=step: self._move(step))
        self.keys.add("enter")(self._choose)
        self.keys.add("escape", eager=True)(lambda _: self.close_with(None))
        if len(options) > _MOST_OPTIONS_SHOWN:
            self.keys.add(Keys.Any)(lambda event: self._narrow(self._typed + event.data))
            self.keys.add("backspace")(lambda _: self._narrow(self._typed[:-1]))
        self.container = self._window(self._rows)

    @property
    def _matching(self) -> list[int]:
        return [i for i, text in enumerate(self._options) if self._typed.lower() in text.lower()]

    def _move(self, step: int) -> None:
        self._position = (self._position + step) % (len(self._matching) or 1)

    def _narrow(self, typed: str) -> None:
        if typed.isprintable():
            self._typed = typed
            self._position = 0

    def _choose(self, _: KeyPressEvent) -> None:
        if matching := self._matching:
            self.close_with(matching[self._position])

    def _rows(self) -> StyleAndTextTuples:
        matching, width = self._matching, get_app().output.get_size().columns - 1
        first = max(
            0, min(self._position - _MOST_OPTIONS_SHOWN // 2, len(matching) - _MOST_OPTIONS_SHOWN)
        )
        rows: StyleAndTextTuples = [("class:quiet", fitted(self._title, width))]
        for position, index in list(enumerate(matching))[first : first + _MOST_OPTIONS_SHOWN]:
            style, mark = ("class:accent", "> ") if position == self._position else ("", "  ")
            rows.append((style, "\n" + fitted(mark + self._options[index], width)))
        if len(self._options) > _MOST_OPTIONS_SHOWN:
            typed = f"with '{self._typed}'" if self._typed else "in all; type to search"
            rows.append(("class:quiet", f"\n  {len(matching)} {typed}"))
        if matching and (footer := self._footer(matching[self._position])):
            rows.append(("", f"\n{printable(footer)}"))
        return rows
