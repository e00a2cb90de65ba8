"""Resizing during a reply, in tmux, which rewraps its rows as most terminals do."""

import re
import shutil
import subprocess
import tempfile

import pytest

from tests.support.project import COMMAND, wait_until
from tests.support.script import Stream

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


def wait_for_screen(condition):
    wait_until(condition, pause=0.1)  # Each look at the screen starts a process.


@pytest.fixture
def tmux(project):
    """Runs a command of a tmux server that belongs to this test."""
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.

        def run(*arguments):
            command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket", *arguments]
            return subprocess.check_output(command, env=project.environ, text=True)

        yield run
        run("kill-server")


@pytest.mark.parametrize(
    ("earlier_rows", "sizes"), [(0, [(60, 36)]), (50, [(60, 36), (120, 30), (80, 24)])]
)
@pytest.mark.parametrize("draft", ["", "a draft"])
def test_resizing_leaves_one_copy_of_a_reply(model, tmux, earlier_rows, sizes, draft):
    words = [f"w{number:03}語" for number in range(150)]
    model.script(Stream([{"choices": [{"delta": {"content": ", ".join(words)}}]}, 60.0]))
    # Without a draft, nothing depends on knowing the terminal, as over ssh.
    unknown = "" if draft else "env -u TMUX -u TERM_PROGRAM"
    command = f"seq {earlier_rows}; exec {unknown} {COMMAND} chat go"
    tmux("new-session", "-d", "-x", "100", "-y", "36", command)

    def text():
        return tmux("capture-pane", "-p", "-J", "-S", "-")

    wait_for_screen(lambda: "w149" in text())
    tmux("send-keys", "-l", draft)
    wait_for_screen(lambda: draft in text())
    for columns, rows in sizes:
        tmux("resize-window", "-x", str(columns), "-y", str(rows))
        before = set(re.findall(r"Working · \d+", text()))
        wait_for_screen(lambda before=before: set(re.findall(r"Working · \d+", text())) - before)
    tmux("send-keys", "Escape")
    wait_for_screen(lambda: "Interrupted" in text())
    assert re.findall(r"\bw\d+語?", text()) == words, text()
    assert "\n> go\n" in text()


def test_resizing_leaves_one_copy_of_a_reply_that_grew_row_by_row(model, tmux):
    words = [f"w{number:03}語" for number in range(48)]
    rows = (", ".join(words[first : first + 8]) + ", " for first in range(0, 48, 8))
    events = [event for row in rows for event in (0.2, {"choices": [{"delta": {"content": row}}]})]
    model.script(Stream([*events, 60.0]))
    tmux("new-session", "-d", "-x", "100", "-y", "36", f"{COMMAND} chat -a go")

    def text():
        return tmux("capture-pane", "-p", "-J", "-S", "-")

    wait_for_screen(lambda: "w047" in text())
    tmux("resize-window", "-x", "50")
    before = set(re.findall(r"Working · \d+", text()))
    wait_for_screen(lambda: set(re.findall(r"Working · \d+", text())) - before)
    tmux("send-keys", "Escape")
    wait_for_screen(lambda: "Interrupted" in text())
    assert re.findall(r"\bw\d+語?", text()) == words, text()
