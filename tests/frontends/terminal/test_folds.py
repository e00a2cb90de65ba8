"""Folded output, the transcript in the pager, and the history of a resumed session."""

import re
import shutil

import pytest

from tests.support.emulator import CTRL_C
from tests.support.project import wait_until
from tests.support.script import Say, bash, call

CTRL_O = "\x0f"
CTRL_T = "\x14"


def test_folded_output_is_counted_and_each_press_opens_an_earlier_one(project, model, terminal):
    project.write("notes.txt", "a note\n")
    wide = "日本語" * 60
    model.script(
        call("read_file", path="notes.txt"),
        call("fs_write", path="new.txt", text="".join(f"row{n}\n" for n in range(60))),
        bash("seq 100"),
        bash("seq 5"),
        bash("printf '日本語%.0s' $(seq 60)"),
        "Done.",
    )
    screen = terminal("chat", "-a", "go")
    screen.wait_for("Done")
    screen.idle()
    assert "✓ Run seq 100\n  … 96 lines hidden · Ctrl+O shows all\n  97\n" in screen.text
    assert "✓ Run seq 5\n  1\n" in screen.text
    assert "…\n  … Long lines cut · Ctrl+O shows all" in screen.text
    assert re.search(r"row3\d\n  … 2\d lines hidden", screen.text)
    assert wide[:150] in screen.raw
    assert wide not in screen.raw
    every_number = "".join(f"\n  {number}" for number in range(1, 101))
    for opened in ("\nRun printf", f"\nRun seq 100{every_number}", "row59", "a note", "No output"):
        assert opened not in screen.text
        screen.send(CTRL_O)
        screen.wait_for(opened)
    assert wide in screen.raw


def test_the_pager_gets_the_rendered_session_with_nothing_folded(project, model, terminal):
    model.script(bash("seq 100; printf '\\033]0;x\\007'"), "It is **done**\x1b[2J.")
    screen = terminal("chat", "-a", PAGER="cat > part; mv part paged")
    screen.idle()
    screen.send(CTRL_T)
    screen.wait_for("Nothing has been said yet")
    screen.send("count\r")
    screen.wait_for("It is done")
    screen.idle()
    screen.send("a draft", CTRL_T)
    wait_until(project.path("paged").exists)
    assert "\x1b[1mdone" in project.read("paged")
    plain = re.sub(r"\x1b\[[\d;]*m", "", project.read("paged"))
    assert plain.startswith("> count\n\n✓ Run seq 100")
    assert re.findall(r"^  (\d+)$", plain, re.M) == list(map(str, range(1, 101)))
    assert "\x1b" not in plain
    screen.wait_for("> a draft\n")


@pytest.mark.skipif(not shutil.which("less"), reason="less is not installed")
def test_a_turn_goes_on_behind_less_and_its_question_waits(project, model, terminal):
    project.rules(("allow", "shell", "sh wait.sh"))
    project.write("wait.sh", "until [ -e go ]; do sleep 0.05; done")
    model.script(bash("sh wait.sh"), bash("touch made"), "Done.")
    screen = terminal("chat", "go")
    screen.wait_for("Run sh wait.sh")
    screen.send(CTRL_T)
    screen.wait_for(r"\(END\)")
    screen.send(CTRL_C)
    project.write("go")
    wait_until(lambda: len(model.requests) == 2)
    screen.send("y")
    assert "Allow?" not in screen.raw
    screen.send("q")
    screen.wait_for(r"Allow\?")
    assert not project.path("made").exists()


def test_a_missing_pager_is_named(model, terminal):
    model.script("Hello.")
    screen = terminal("chat", "hi", PAGER="no-such-pager")
    screen.wait_for("Hello")
    screen.send(CTRL_T)
    screen.wait_for("Cannot run the pager 'no-such-pager'")
    screen.idle()


def test_a_resumed_or_loaded_session_shows_its_history(project, model, terminal):
    model.script(Say("Looking.", [bash("seq 50")]), "One.", "Two.")
    project.converse("first", "/clear", "second", "/save talk.json", trust_all_tools=True)
    history = (
        "> first\n\nLooking.\n\n✓ Run seq 50\n  … 46 lines hidden.*  50\n\nOne.\n\n"
        "· The history was cleared here.\n\n> second\n\nTwo.\n"
    )
    screen = terminal("chat", "--resume")
    screen.wait_for(history)
    screen.idle()
    screen.send(CTRL_O)
    screen.wait_for("Run seq 50\n  1\n  2\n")
    screen.say("/load talk.json")
    screen.wait_for(f"/load talk.json.*{history}")


def test_a_long_history_is_folded_at_a_turn(project, model, terminal):
    model.script(*(f"Answer {number}." for number in range(20)))
    project.converse(*(f"ask {number}" for number in range(20)))
    screen = terminal("chat", "--resume")
    screen.wait_for(r"… 5 prompts, 5 answers hidden · Ctrl\+T shows all\n\n> ask 5\n.*Answer 19")
    assert "Answer 4" not in screen.text


def test_a_long_last_turn_keeps_its_prompt(project, model, terminal):
    reads = [call("read_file", path=project.write(f"{n}.txt", "x").name) for n in range(40)]
    model.script("Hello.", reads, "Done.")
    project.converse("hi", "read them")
    screen = terminal("chat", "--resume")
    screen.wait_for("… 1 prompt, 1 answer hidden.*> read them\n\n… 11 tool calls hidden.*Done")
    assert screen.text.count("✓ Read") == 29
