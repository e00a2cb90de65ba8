import pexpect

from tests.support.project import wait_until
from tests.support.script import Stream, bash, call


def leave(terminal):
    terminal.expect("you>")
    terminal.sendline("/quit")
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert terminal.exitstatus == 0


def test_an_edit_is_shown_and_asked_about(project, model):
    model.script(call("fs_write", path="a", text="plum\n"), bash("touch b"), "Done.")
    terminal = project.terminal("chat", "go")
    terminal.expect(r"\+plum.*Allow\?")
    terminal.sendline("y")
    terminal.expect(r"touch b.*Allow\?")
    terminal.sendline("n not now")
    leave(terminal)
    assert project.read("a") == "plum\n"
    assert model.last.results[1] == "The user refused this. not now"


def test_a_yes_typed_ahead_answers_nothing(project, model):
    model.script(bash("touch a"), "Done.")
    terminal = project.terminal("chat", "go")
    terminal.sendline("y")
    terminal.expect(r"Allow\?")
    terminal.sendline("n")
    leave(terminal)
    assert not project.path("a").exists()


def test_ctrl_c_stops_the_turn_and_the_chat_goes_on(project, model):
    model.script(Stream([600]), "Still here.")
    terminal = project.terminal("chat", "go")
    wait_until(lambda: model.requests)
    terminal.sendintr()
    terminal.expect("Interrupted.*you>")
    terminal.sendline("again")
    terminal.expect("Still here")
    leave(terminal)
    assert model.last.prompts == ["go\n\nagain"]


def test_the_first_run_offers_models_and_remembers_the_answer(project, model):
    project.write("~/.hookline/settings.json", {"providers": project.settings["providers"]})
    terminal = project.terminal()
    terminal.expect(r"mock .*is set up.*ANTHROPIC_API_KEY.*choice")
    terminal.sendline("1")
    terminal.expect("Which model of mock")
    model.script("ok", "ok")
    terminal.sendline("mock:chosen")
    terminal.expect("you>")
    assert "chosen" not in project.read("~/.hookline/settings.json")
    terminal.sendline("hi")
    terminal.expect("Saved")
    leave(terminal)
    project.chat("hi")
    assert model.last.body["model"] == "chosen"


def test_the_first_run_goes_on_if_its_model_cannot_be_saved(project, model):
    project.write("~/.hookline/settings.json", {"providers": project.settings["providers"]})
    model.script("ok")
    terminal = project.terminal()
    terminal.expect("choice")
    terminal.sendline("1")
    terminal.expect("Which model of mock")
    terminal.sendline("chosen")
    terminal.expect("you>")
    project.write("~/.hookline/settings.json", "{ broken")
    terminal.sendline("hi")
    terminal.expect("mock:chosen is not saved as your default")
    leave(terminal)


def test_a_paste_waits_for_enter(project, model):
    model.script("Seen.")
    terminal = project.terminal()
    terminal.expect("you>")
    terminal.send("log\n/quit\n  end\n")
    terminal.expect("3 lines")
    assert not model.requests
    terminal.sendline()
    leave(terminal)
    assert model.last.prompts == ["log\n/quit\n  end"]


def test_a_question_shows_its_default_and_enter_chooses_it(project):
    terminal = project.terminal("chat", "/effort")
    terminal.expect(r"1\. (\w+).*Your choice \[1\]: ")
    first = terminal.match[1]
    terminal.sendline()
    terminal.expect(f"The effort is {first}")
    leave(terminal)


def test_copy_sends_no_escape_code_to_a_terminal_that_has_none(project, model):
    project.environ["SSH_TTY"] = "/dev/pts/0"  # This keeps the machine's own clipboard out of it.
    model.script("The answer.")
    terminal = project.terminal("chat", "hello")
    terminal.expect("The answer.*you>")
    terminal.sendline("/copy")
    terminal.expect("no clipboard")
    assert "\x1b" not in terminal.before
    leave(terminal)


def test_an_approval_and_the_notice_of_a_protected_file_have_relative_paths(project, model):
    path = str(project.path(".kiro/agents/a.json"))
    model.script(*(call("fs_write", path=path, text=text) for text in ("{}", "{ }")), "Done.")
    terminal = project.terminal("chat", "go")
    terminal.expect(r"approval: [^\n]*`\.kiro/agents/a\.json`.*Allow\?")
    terminal.sendline("t")
    for _ in range(2):
        terminal.expect("Your choice")
        terminal.sendline("")
    terminal.expect(r"is changing:\s+--- \.kiro/agents/a\.json\s+\+\+\+ \.kiro/agents/a\.json")
    leave(terminal)
