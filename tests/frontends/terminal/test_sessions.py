from tests.support.emulator import ENTER


def test_a_command_that_only_kiro_has_is_never_suggested(model, terminal):
    model.script("Taken as a prompt.")
    screen = terminal()
    screen.say("/confg")
    screen.wait_for("Taken as a prompt")
    screen.say("/hlep")
    screen.wait_for("Did you mean /help")
    assert "/config" not in screen.text


def test_the_picker_filters_all_folders_and_asks_before_leaving_ones_own(
    project, model, terminal, tmp_path
):
    model.script("one", "two", "three")
    project.converse("請求書を直す", "/rename 請求")
    project.root = tmp_path / "other"
    project.root.mkdir()
    screen = terminal()
    screen.say("hello")
    screen.wait_for("two")
    screen.say("/sessions")
    screen.wait_for(r"hello +\w{8} \(current\)\n.*\[請求\] 請求書を直す +in ")
    screen.send("請求")
    screen.wait_for("1 of 2")
    screen.send(ENTER)
    screen.wait_for("Go on with it in this folder.*> Yes")
    screen.send(ENTER)
    screen.wait_for(r"Resumed \S+ 請求")
    screen.say("more")
    screen.wait_for("three")
    assert model.last.prompts == ["請求書を直す", "more"]


def test_the_title_is_set_only_on_request_and_is_given_back(project, model, terminal):
    screen = terminal()
    screen.say("/title")
    screen.wait_for("has its own title")
    assert "\x1b]0;" not in screen.raw
    screen.say("/title 夜の build")
    screen.wait_for("title is")
    assert screen.screen.title == "hookline: 夜の build"
    screen.say("/quit")
    assert screen.ended() == 0
    assert screen.screen.title == ""
    project.configure({"chat.terminalTitle": True})
    model.script("ok")
    screen = terminal("chat", "a\x07\x1b[2Jb")
    screen.wait_for("ok")
    screen.say("/title")
    screen.wait_for("title is")
    assert screen.screen.title == r"hookline: a\x07\x1b[2Jb"
    screen.say("/rename nightly")
    screen.say("/title")
    screen.wait_for("title is 'hookline: nightly'")
