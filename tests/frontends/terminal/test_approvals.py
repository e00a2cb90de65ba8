import time

import pytest

from tests.support.emulator import CTRL_C, DOWN, ENTER, ESC
from tests.support.script import bash, call

SHELL_PICKER = """\
Press (↑↓) to navigate (⏎) to select scope
> Full command          → git pull --rebase
  Partial command       → git pull *
  Base command          → git *
  Entire Tool           → *
"""
PATH_PICKER = """\
Press (↑↓) to navigate (⏎) to select scope
> Specific paths       → ~/.config/app/settings.json
  Complete directory   → ~/.config/app
  Entire Tool          → *
"""
COMMANDS = [bash(line) for line in ("git pull --rebase", "git pull x", "git gc", "touch a")]
READS = [
    call("read_file", path=f"~/{name}")
    for name in (".config/app/settings.json", ".config/app/b", "c")
]


@pytest.mark.parametrize(
    ("picker", "calls", "tier"),
    [
        *((SHELL_PICKER, COMMANDS, n) for n in range(4)),
        *((PATH_PICKER, READS, n) for n in range(3)),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_each_tier_trusts_what_it_shows_and_no_more(project, model, terminal, picker, calls, tier):
    model.script(calls[0], *calls, "Done.")
    screen = terminal("chat", "go")
    screen.wait_for(r"no rule allows.*Allow\?  y once  n no  t trust")
    screen.send("t")
    screen.wait_for("Scope: this session")
    assert picker in screen.text
    screen.send(DOWN * tier, ENTER)
    is_widest = tier == len(calls) - 1
    screen.wait_for("Done" if is_widest else r"Trusted for.*Allow\?")
    assert len(model.requests) == tier + 3


def test_the_rule_and_its_file_are_shown_before_it_is_saved(project, model, terminal):
    model.script(bash("touch a"), "Done.")
    screen = terminal("chat", "go")
    screen.wait_for(r"Allow\?")
    screen.send("t")
    screen.wait_for("Scope")
    screen.send(ESC)
    screen.wait_for(r"Allow\?")
    screen.send("t")
    screen.wait_for("Scope")
    screen.send("ss", DOWN)
    screen.wait_for(
        r"Rule:  allow shell: touch a \*\nScope: every workspace, saved in ~/.kiro/sett"
    )
    assert not project.path("~/.kiro").exists()
    screen.send(ENTER)
    screen.wait_for("Done")
    assert "- touch a *" in project.read("~/.kiro/settings/permissions.yaml")


def test_the_entire_tool_is_never_preselected(project, model, terminal):
    model.script(bash("bash <<E\ntouch a\nE"), bash("ls"), bash("wc a"), "Done.")
    screen = terminal("chat", "go")
    screen.wait_for(r"Allow\?")
    screen.send("t")
    screen.wait_for(r"> Just this once\n  Entire Tool .*No rule is added")
    screen.send(ENTER)
    screen.wait_for(r"no rule allows `ls`.*Allow\?")
    screen.send("t")
    screen.wait_for("Read-only commands +→ read-only-shell")
    screen.send(DOWN * 2)
    screen.wait_for("Rule:  preset read-only-shell")
    screen.send(ENTER)
    screen.wait_for("Done")
    assert project.path("a").exists()


def test_a_whole_diff_is_shown_and_a_no_carries_a_message(project, model, terminal):
    lines = "".join(f"line {number}\n" for number in range(100))
    model.script(call("fs_write", path="a", text=lines), bash("touch b"), "Done.")
    screen = terminal("chat", "go")
    screen.wait_for(r"\+line 0\n.*\+line 99\n.*Allow\?")
    screen.send("y")
    screen.wait_for(r"touch b.*Allow\?")
    screen.send("n")
    screen.wait_for("why")
    screen.send("not now", ENTER)
    screen.wait_for("Done")
    assert (project.read("a"), screen.text.count("+line 7\n")) == (lines, 1)
    assert model.last.results[1] == "The user refused this. not now"


def test_keys_typed_ahead_answer_nothing(project, model, terminal):
    model.script([bash("touch a"), bash("touch b")])
    screen = terminal("chat", "go")
    while "Needs approval" not in screen.text:
        screen.send("y")
        screen.wait_for("> y")
        time.sleep(0.05)
    screen.send("yy")
    screen.wait_for(r"Allow\?")
    assert not project.path("a").exists()
    for words in ("you said", "try this one"):
        screen.send(words)
        screen.wait_for(f"{words}\n")
        screen.wait_for(r"Allow\?")
    assert not project.path("a").exists()
    screen.send("y")
    screen.wait_for(r"touch b.*Allow\?")
    screen.send(CTRL_C)
    screen.wait_for("Interrupted.*> yyy")
    assert project.path("a").exists()
    assert not project.path("b").exists()


def test_tools_in_all_its_forms(project, model, terminal):
    screen = terminal()
    forms = [
        "/tools",
        "/tools trust shell",
        "/tools untrust shell",
        "/tools trust-all",
        "/tools reset",
        "/acceptall",
    ]
    for number, (form, asks) in enumerate(zip(forms, (1, 0, 1, 0, 1, 0), strict=True)):
        model.script(bash(f"touch {number}"), f"Done {number}.")
        screen.say(form)
        screen.wait_for(f"> {form}\n\nread_file .*execute_bash")
        screen.say("go")
        if asks:
            screen.wait_for(r"Allow\?")
            screen.send("y")
        screen.wait_for(f"Done {number}")
    assert screen.text.count("Needs approval") == 3
    screen.wait_for("trust-all · kiro_default")


def test_one_picker_serves_trust_agents_models_and_sessions(project, model, terminal):
    project.first_request("an earlier talk")
    project.agent("dev", allowedTools=["shell"], welcomeMessage="Hello from dev")
    project.configure({"models": {"mock:other": {}}})
    screen = terminal()
    screen.wait_for("Do you trust.*> Trust it for this session")
    screen.send(ENTER)
    screen.wait_for("Hello from dev")
    for command, keys, shown in (
        ("/agent", DOWN * 2, "kiro_planner · mock:m"),
        ("/model", DOWN, "kiro_planner · mock:other"),
        ("/effort", DOWN * 2, "mock:other high"),
        ("/chat resume", "", "> an earlier talk\n\nok\n.*kiro_default · mock:m"),
    ):
        screen.say(command)
        screen.wait_for("to navigate")
        screen.send(keys, ENTER)
        screen.wait_for(shown)
