import pytest

from hookline.frontends.terminal.notifications import escape_code
from tests.support.emulator import ENTER
from tests.support.script import bash

FOCUS_IN, FOCUS_OUT = "\x1b[I", "\x1b[O"
REPORTS_ON, REPORTS_OFF = "\x1b[?1004h", "\x1b[?1004l"


def test_one_notification_for_an_approval_and_one_for_the_end_but_none_in_focus(
    project, model, terminal
):
    project.configure({"chat.enableNotifications": True, "chat.notificationMethod": "osc9"})
    model.script("Watched.", bash("touch made"), "Finished.")
    screen = terminal()
    screen.say(f"fir{FOCUS_IN}st")
    screen.wait_for("Watched")
    screen.idle()
    assert "\x07" not in screen.raw
    screen.say(f"second{FOCUS_OUT}")
    screen.wait_for(r"Allow")
    screen.send("y")
    screen.wait_for("Finished")
    screen.idle()
    assert screen.raw.count("\x07") == 2
    assert "\x1b]9;Hookline needs your approval in project\x07" in screen.raw
    assert "\x1b]9;Hookline has finished in project\x07" in screen.raw
    assert model.last.prompts == ["first", "second"]


def test_focus_reports_are_off_for_other_programs_and_after_leaving(project, terminal):
    project.configure({"chat.enableNotifications": True})
    screen = terminal()
    screen.say("!echo $((6 * 7))nd")
    screen.wait_for("42nd")
    screen.say("/quit")
    assert screen.ended() == 0
    before, _, after = screen.raw.partition("42nd")
    assert before.rfind(REPORTS_OFF) > before.rfind(REPORTS_ON) > 0
    assert after.rfind(REPORTS_OFF) > after.rfind(REPORTS_ON) >= 0


def test_nothing_is_sent_by_default(model, terminal):
    model.script("Finished.")
    screen = terminal()
    screen.idle()
    screen.send("go", ENTER, FOCUS_OUT)
    screen.wait_for("Finished")
    screen.idle()
    assert "\x07" not in screen.raw
    assert REPORTS_ON not in screen.raw


@pytest.mark.parametrize(
    ("method", "environ", "code"),
    [
        ("auto", {"TERM": "xterm-256color"}, "\a"),
        ("auto", {"TERM_PROGRAM": "iTerm.app"}, "\x1b]9;hi\a"),
        ("auto", {"TERM": "xterm-kitty"}, "\x1b]9;hi\a"),
        ("auto", {"TERM_PROGRAM": "iTerm.app", "TMUX": "1"}, "\a"),
        ("bel", {"TERM_PROGRAM": "iTerm.app"}, "\a"),
        ("osc9", {"TMUX": "1"}, "\x1bPtmux;\x1b\x1b]9;hi\a\x1b\\"),
    ],
)
def test_the_method_fits_the_terminal(method, environ, code):
    assert escape_code("hi", method, environ) == code


def test_a_folders_name_cannot_end_the_escape_code():
    assert escape_code("a\a\x1b\\\x9c\nb", "osc9", {})[1:-1].isprintable()
