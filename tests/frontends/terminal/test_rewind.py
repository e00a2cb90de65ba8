from tests.support.emulator import DOWN, ENTER
from tests.support.script import call


def test_the_terminal_shows_a_diff_and_asks_before_it_restores(project, model, terminal):
    project.write("a", "0\n")
    model.script(
        call("fs_write", path="a", text="1\n"),
        "Done.",
        call("fs_write", path="b", text="new\n"),
        "Done.",
    )
    project.converse("one", "two", trust_all_tools=True)
    screen = terminal("chat", "-r", "/diff")
    screen.wait_for(r"\+new")
    screen.say("/rewind")
    screen.wait_for(r"Go back to before.*two  \(b\).*one")
    screen.send(DOWN, ENTER)
    screen.wait_for("Delete b.*> Yes")
    screen.send(ENTER)
    screen.wait_for("Back before 'one'")
    assert (project.read("a"), project.path("b").exists()) == ("0\n", False)
