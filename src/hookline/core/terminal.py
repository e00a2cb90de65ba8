"""Obeys the control characters and escape sequences in a program's output, as a terminal does."""

import re
from collections.abc import Callable

from hookline.core.screen import Screen
from hookline.core.secrets import Secrets

_CONTROLS = b"\x1b\r\b\a\x0e\x0f"
_CONTROL = re.compile(
    rb"""( [\r\b\a\x0e\x0f]
         | \x1b\[ [0-?]* [ -/]* [@-~]
         | \x1b[]PX^_] [^\a\x1b\n]* (?:\a|\x1b\\)?  # A title, a link or an image.
         | \x1b [ -/]* [0-~]?
         )""",
    re.VERBOSE,
)
_COLOUR = re.compile(rb"\x1b\[[0-9;:]*m")
_UNFINISHED_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]{0,99}[ -/]{0,9}|[ -/]{0,9})\Z")
_UNFINISHED_STRING = re.compile(rb"(\x1b[]PX^_])[^\a\x1b\n]*(\x1b?)\Z")
_UNFINISHED_CHARACTER = re.compile(
    rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z"
)
_COMMAND = re.compile(rb"\x1b\[(\d{0,9})(?:;(\d{0,9}))?([@-~])")
_ALTERNATE_SCREEN = re.compile(rb"\x1b\[\?(?:\d*;)*(?:47|1047|1049)(?:;\d*)*([hl])")
_LONGEST_MOVE = 1000


def _is_plain(data: bytes) -> bool:
    """Tell whether `data` holds nothing for a terminal to obey, except tabs and line feeds."""
    return not any(control in data for control in _CONTROLS)


class Terminal:
    """Turns output into the text that a terminal would be left with. Lines are never wrapped.

    Text that has scrolled out of the cursor's reach goes to `sink`, and `contents` has the rest.
    A line feed also returns the carriage, as it does once a terminal's driver has seen it.
    """

    def __init__(self, sink: Callable[[bytes], None], height: int, secrets: Secrets) -> None:
        self._secrets = secrets
        self._main = self._screen = Screen(sink, height)
        self._unfinished = b""
        self._saved_cursor = 0, 0

    @property
    def passed_on(self) -> int:
        """How many bytes `sink` has been given."""
        return self._main.passed_on

    def contents(self) -> bytes:
        """Return the text that can still change, and the alternate screen while that is in use."""
        text = self._main.contents()
        if self._screen is self._main:
            return text
        return (text.removesuffix(b"\n") + b"\n" if text else b"") + self._screen.contents()

    def write(self, data: bytes) -> None:
        data = self._finished_part(self._unfinished + data)
        if _is_plain(data):
            self._screen.write(data)
            return
        # A key that is partly overwritten could not be recognised afterwards.
        data = self._secrets.mask_bytes(_COLOUR.sub(b"", data).replace(b"\r\n", b"\n"))
        for index, piece in enumerate([data] if _is_plain(data) else _CONTROL.split(data)):
            if index % 2:
                self._obey(piece)
            elif piece:
                self._screen.write(piece)

    def _finished_part(self, data: bytes) -> bytes:
        """Keep back a sequence or a character that the next read will finish. Return the rest."""
        if b"\x1b" in data and (match := _UNFINISHED_STRING.search(data)):
            self._unfinished = match[1] + match[2]  # Its text is never shown, and may be huge.
            return data[: match.start()]
        end = data[-120:]
        match = _UNFINISHED_ESCAPE.search(end) or _UNFINISHED_CHARACTER.search(end[-3:])
        self._unfinished = match[0] if match else b""
        return data.removesuffix(self._unfinished)

    def _obey(self, control: bytes) -> None:
        screen = self._screen
        match control:
            case b"\r":
                screen.column = 0
            case b"\b":
                screen.column -= 1
            case b"\x1b7" | b"\x1b[s":
                self._saved_cursor = screen.row, screen.column
            case b"\x1b8" | b"\x1b[u":
                screen.row, screen.column = self._saved_cursor
            case b"\x1bM" if screen.row == 0:
                screen.insert_rows(1)
            case b"\x1bM":
                screen.move_down(-1)
            case b"\x1bE":
                screen.write(b"\n")
            case b"\x1bc":
                _erase_in_display(screen, 2)
                screen.row = screen.column = 0
            case _ if command := _COMMAND.fullmatch(control):
                first, second = (min(int(n or 0), _LONGEST_MOVE) for n in command.group(1, 2))
                _move(screen, command[3], first or 1, second or 1)
                _edit(screen, command[3], first)
            case _ if switch := _ALTERNATE_SCREEN.fullmatch(control):
                is_entering = switch[1] == b"h"
                self._screen = Screen(lambda _: None, screen.height) if is_entering else self._main


def _move(screen: Screen, command: bytes, count: int, column: int) -> None:
    """Carry out `command` if it is one that moves the cursor."""
    match command:
        case b"A" | b"F":
            screen.move_down(-count)
        case b"B" | b"E" | b"e":
            screen.move_down(count)
        case b"C" | b"a":
            screen.column += count
        case b"D":
            screen.column -= count
        case b"G" | b"`":
            screen.column = count - 1
        case b"d":
            screen.row = count - 1
        case b"H" | b"f":
            screen.row, screen.column = count - 1, column - 1
    if command in b"EF":
        screen.column = 0


def _edit(screen: Screen, command: bytes, number: int) -> None:
    """Carry out `command` if it is one that erases, inserts or deletes."""
    count = number or 1
    match command:
        case b"K":
            _erase_in_line(screen, number)
        case b"J" if number <= 2:  # The scrollback, which 3 would erase, is always kept.
            _erase_in_display(screen, number)
        case b"X":
            screen.erase(screen.column, screen.column + count)
        case b"P":
            screen.splice(screen.column, screen.column + count, [])
        case b"@":
            screen.splice(screen.column, screen.column, [" "] * count)
        case b"L":
            screen.insert_rows(count)
            screen.column = 0
        case b"M":
            screen.delete_rows(count)
            screen.column = 0


def _erase_in_line(screen: Screen, part: int) -> None:
    """Erase from the cursor on (0), up to the cursor (1), or all (2)."""
    screen.erase(screen.column if part == 0 else 0, screen.column + 1 if part == 1 else None)


def _erase_in_display(screen: Screen, part: int) -> None:
    _erase_in_line(screen, part)
    if part != 0:
        screen.erase_above()
    if part != 1:
        screen.erase_beneath()
