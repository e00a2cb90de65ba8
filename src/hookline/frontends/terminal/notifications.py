"""Calls the user back to the terminal, with its bell or a desktop notification."""

from collections.abc import Mapping
from contextlib import suppress

from hookline.core.text import one_line, printable
from hookline.frontends.terminal.focus import FocusInput
from hookline.workspace.workspace import Workspace

_BELL = "\x07"
_TERMINALS_WITH_OSC9 = {"iTerm.app", "WezTerm", "ghostty", "xterm-ghostty", "xterm-kitty"}


class Notifier:
    """Sends notifications if `chat.enableNotifications` is set and the user is not looking."""

    def __init__(self, keyboard: FocusInput) -> None:
        self._keyboard = keyboard
        self._workspace: Workspace | None = None

    def attach(self, workspace: Workspace) -> None:
        if workspace.settings.enable_notifications:
            self._workspace = workspace
            self._keyboard.track_focus()

    def notify(self, event: str) -> None:
        if (workspace := self._workspace) and not self._keyboard.is_watched:
            text = f"Hookline {event} in {workspace.homes.root.name}"
            signal = escape_code(text, workspace.settings.notification_method, workspace.environ)
            with suppress(OSError):  # The terminal may have been closed.
                print(signal, end="", flush=True)


def escape_code(text: str, method: str, environ: Mapping[str, str]) -> str:
    """Return what makes the terminal notify by `method`. Only OSC 9 can carry `text`."""
    in_tmux = bool(environ.get("TMUX"))
    has_osc9 = _TERMINALS_WITH_OSC9 & {environ.get("TERM_PROGRAM"), environ.get("TERM")}
    if method == "bel" or (method == "auto" and (in_tmux or not has_osc9)):
        return _BELL
    code = f"\x1b]9;{printable(one_line(text))}{_BELL}"
    return f"\x1bPtmux;\x1b{code}\x1b\\" if in_tmux else code
