from tests.support.emulator import ENTER
from tests.support.script import bash


def test_a_goal_can_be_steered_and_cleared_while_it_runs(project, model, terminal):
    model.script(bash("until [ -e go ]; do sleep 0.05; done"), *["Not yet."] * 5)
    screen = terminal("chat", "--trust-all-tools")
    screen.say("/goal win")
    screen.wait_for("until")
    screen.send("be careful", ENTER, "/goal clear", ENTER)
    screen.wait_for("↳ /goal clear")
    project.write("go")
    screen.wait_for("cancelled after 1 round.*No goal is set now")
    assert len(model.requests) == 2
    assert "be careful" in model.last.text


def test_the_status_line_and_the_picker_show_the_current_tangent(model, terminal):
    model.script("Hello.")
    screen = terminal()
    screen.say("hello")
    screen.wait_for("Hello")
    screen.say("/tangent 調査")
    screen.wait_for(r"\ntangent 調査 · ")
    screen.say("/tangent ls")
    screen.wait_for("which tangent.*root.*· 調査.*current")
    screen.send("ro", ENTER)
    screen.wait_for("Now in the main session")
    screen.idle()
    assert "tangent" not in screen.text.splitlines()[-1]
