"""Works out which command the keys that are typed into a job amount to, for rules and guards."""

import os
import re
import shlex
from pathlib import Path

from hookline.core.errors import ToolError
from hookline.core.lazy_pattern import LazyPattern

_CTRL_C = "\x03"
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07|O.|.)?"
_KEY = LazyPattern(rf"{_ESCAPE_SEQUENCE}|[\x00-\x08\x0b-\x1f\x7f]")
_SIGNAL_KEYS_ON_AN_EMPTY_LINE = LazyPattern(r"(?:^|(?<=[\n\x03]))[\x04\x1a\x1c]+")
_EDITING_KEY = LazyPattern(r"[\x00-\x02\x04-\x09\x0b-\x1f\x7f]")
_ESCAPED_OR_QUOTED = LazyPattern(r"""\\.|'[^']*'|("(?:\\.|[^"\\])*")""", re.DOTALL)
_HISTORY_EXPANSION = LazyPattern(r"""(?<![\\$\[{])![^\s=("]|^\^""", re.MULTILINE)
_CONTINUED = LazyPattern(r"(?:\\\n|(?:\||&&)\s*)\Z")
_CD = LazyPattern(r"(?:^|[;&|\n])\s*(?:cd|pushd) +([^;&|\n]+)")
_SHELL = LazyPattern(
    r"""(?:^|[\s/;&|("'])(?:
        (?:-?(?:ba|da|a|z|k|mk|c|tc|fi)?sh|\$\{?SHELL\}?)["']?  # A shell that is given no script.
        (?:\ +(?:--(?:rcfile|init-file)\ +\S+|[-+]o\ +\w+|[-+][\w-]*))*\ *(?:$|[;&|)<>"'\n]|\d>)
        | (?:ssh|su|tmux|screen|sudo\ +-[is])(?:\s|$)
    )""",
    re.VERBOSE,
)


def is_a_shell(command: str) -> bool:
    """Tell whether a command seems to start a shell that takes its commands from the keyboard."""
    return bool(_SHELL.search(command))


def without_keys(text: str) -> str:
    """Return `text` without escape sequences and control characters, other than Enter and Tab."""
    return _KEY.sub("", text)


def as_sent(keys: str) -> bytes:
    """Return the bytes that a keyboard sends. Enter is a carriage return, which menus insist on."""
    return _with_newlines(keys).replace("\n", "\r").encode(errors="replace")


class Keyboard:
    """What has been typed into one job, as far as it bears on what is typed next."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        """Where the `cd` commands that were typed lead, even if they have not run yet."""
        self.unfinished = ""
        """The start of a command that the next input will continue."""

    def command(self, keys: str) -> str:
        """Return the text that `keys` come to, with the unfinished command that they continue."""
        text = _edited(self.unfinished + _with_newlines(keys))
        return text if text.endswith("\\\n") else text.rstrip("\n")

    def check_for_a_shell(self, keys: str) -> None:
        """Raise `ToolError` if a shell would run something other than the text that was typed."""
        typed = self.unfinished + _with_newlines(keys)
        if _EDITING_KEY.search(_SIGNAL_KEYS_ON_AN_EMPTY_LINE.sub("", typed)):
            raise ToolError(
                "This job runs a shell, so Tab, arrows and other editing keys would hide the "
                "command from the rules. Type it plainly; Ctrl-C drops an unfinished line. "
                "Start a program that needs such keys as a job of its own."
            )
        if _HISTORY_EXPANSION.search(_ESCAPED_OR_QUOTED.sub(lambda m: m[1] or "_", typed)):
            raise ToolError(
                "This job runs a shell, whose history expansion would hide the command from "
                "the rules. Write the command out, with any ! in single quotes."
            )

    def record(self, keys: str, *, to_a_shell: bool) -> None:
        """Note that `keys` were sent."""
        typed = _edited((self.unfinished + _with_newlines(keys)).rpartition(_CTRL_C)[2])
        lines, newline, rest = typed.rpartition("\n")
        if _CONTINUED.search(lines + newline) or (to_a_shell and _words(lines) is None):
            self.unfinished = typed
            return
        self.unfinished = rest
        for target in _CD.compiled.findall(lines):
            if words := _words(target):
                folder = os.path.normpath(self.folder / os.path.expanduser(words[-1]))
                self.folder = Path(folder) if os.path.isdir(folder) else self.folder


class Echo:
    """Tells a job's answer from the terminal's echo of what was typed."""

    def __init__(self, keys: str) -> None:
        self._expected = _visible(keys)
        self.is_answered = False

    def read(self, data: bytes) -> None:
        if not self.is_answered:
            seen = _visible(data.decode(errors="ignore"))
            self.is_answered = not self._expected.startswith(seen)
            self._expected = self._expected[len(seen) :]


def _visible(text: str) -> str:
    return "".join(without_keys(text).split())


def _with_newlines(keys: str) -> str:
    return re.sub(r"\r\n?", "\n", keys)


def _edited(typed: str) -> str:
    """Apply Backspace, Ctrl-U and Ctrl-W as a terminal does, and drop the other keys."""
    lines = []
    for line in re.split(f"[\n{_CTRL_C}]", typed):
        text = ""
        for piece in re.split(r"([\x08\x7f\x17])", line.rpartition("\x15")[2]):
            if piece == "\x17":
                text = text[: text.rstrip().rfind(" ") + 1]
            else:
                text = text[:-1] if piece in ("\x08", "\x7f") else text + without_keys(piece)
        lines.append(text)
    return "\n".join(lines)


def _words(text: str) -> list[str] | None:
    """Split `text` as a shell would, or return None if it ends inside quotes."""
    try:
        return shlex.split(text, comments=True)
    except ValueError:
        return None
