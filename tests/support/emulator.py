"""The installed command on a real pseudo-terminal, read through a terminal emulator."""

import re
import termios
import time
from contextlib import suppress

import pexpect
import pyte

from tests.support.project import COMMAND, PATIENCE

UP = "\x1b[A"
DOWN = "\x1b[B"
ENTER = "\r"
ESC = "\x1b"
TAB = "\t"
SHIFT_TAB = "\x1b[Z"
CTRL_C = "\x03"


class _Screen(pyte.HistoryScreen):
    # pyte intercepts every attribute for the sake of paging, which is slow and is not used here.
    __getattribute__ = object.__getattribute__


class Emulator:
    def __init__(self, project, *arguments, size=(24, 80), **environ):
        self.screen = _Screen(size[1], size[0], history=100_000)
        self.raw = ""
        self._rows = None
        self._stream = pyte.Stream(self.screen)
        environ = project.environ | {"TERM": "xterm-256color"} | environ
        self.child = pexpect.spawn(
            COMMAND,
            list(arguments),
            cwd=project.root,
            env=environ,
            encoding="utf-8",
            dimensions=size,
        )
        self.child.delaybeforesend = None

    @property
    def rows(self):
        """The scrollback, and then the screen."""
        if self._rows is None:
            screen = self.screen
            lines = [*screen.history.top, *(screen.buffer[y] for y in range(screen.lines))]
            self._rows = [
                "".join(line[x].data for x in range(max(line, default=-1) + 1)).rstrip()
                for line in lines
            ]
        return list(self._rows)

    @property
    def text(self):
        return "\n".join(self.rows).rstrip()

    def send(self, *keys):
        self.child.send("".join(keys))

    def say(self, message):
        """Send a message once nothing is running."""
        self.idle()
        self.send(message, ENTER)

    def wait_for(self, pattern):
        self._until(lambda: re.search(pattern, self.text, re.DOTALL), pattern)

    def idle(self):
        def is_idle():
            return "Esc stops" not in self.text and re.search(r"^>\n.* · .*\Z", self.text, re.M)

        self._until(is_idle, "an empty prompt")

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        self._rows = None
        self.child.setwinsize(rows, columns)

    def ended(self):
        """The exit code, once the terminal has been checked to be as it was."""
        self._until(lambda: self.child.flag_eof, "the end")
        modes = termios.tcgetattr(self.child.child_fd)[3]
        assert modes & termios.ECHO
        assert modes & termios.ICANON
        assert not self.screen.cursor.hidden
        assert self.raw.rfind("\x1b[?2004l") > self.raw.rfind("\x1b[?2004h")
        assert "Traceback" not in self.raw
        return self.child.wait()

    def _until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while self._read() or not condition():
            assert time.monotonic() < deadline, f"never saw {what}:\n{self.text[-3000:]}"

    def _read(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            data = self.child.read_nonblocking(2**16, 0.02)
            self.raw += data
            self._stream.feed(data)
            self._rows = None
            return True
        return False
