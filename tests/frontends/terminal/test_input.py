import base64
import signal
import subprocess

import pytest

from tests.support.emulator import CTRL_C, DOWN, ENTER, ESC, SHIFT_TAB, TAB, UP
from tests.support.hooks import hook, install
from tests.support.project import KEY, is_running, wait_until
from tests.support.script import Failure, Stream, bash

SLEEP = "sleep 600 & echo $! >p; mv p pid; wait"


def test_a_paste_is_one_editable_draft_and_nothing_runs_before_enter(model, terminal):
    lines = ["log", "/quit", *(f"line {number}" for number in range(28))]
    model.script("ok")
    screen = terminal(size=(50, 80))
    screen.idle()
    screen.send("\x1b[200~", "\r\n".join(lines), "\x1b[201~", "!")
    screen.wait_for(r"> \[Paste #1: 30 lines\]!\n")
    screen.send("\x0f")
    screen.wait_for("> log\n  /quit\n.*line 27!\nDraft of 30 lines")
    assert not model.requests
    screen.send(ENTER)
    screen.wait_for("\nok")
    assert model.last.prompts == ["\n".join(lines) + "!"]


def test_new_lines_history_and_search(project, model, terminal):
    model.script("first", "second", "third")
    screen = terminal()
    screen.say(f"a\nb{ESC}{ENTER}c\x1b[13;2u{KEY}\\{ENTER}e")
    screen.wait_for("first")
    screen.say("plums")
    screen.wait_for("second")
    screen.idle()
    screen.send("\x04")
    assert (screen.ended(), model.last.prompts) == (0, [f"a\nb\nc\n{KEY}\ne", "plums"])
    assert "--resume-id" in screen.text
    assert KEY not in project.read("~/.hookline/history")
    screen = terminal()
    screen.idle()
    screen.send(UP)
    screen.wait_for("> plums")
    screen.send(CTRL_C)
    screen.idle()
    screen.send("\x12", "key hid")
    screen.wait_for("> a\n.*Search back")


def test_commands_arguments_and_paths_are_completed(project, terminal):
    project.write("src/deep/parser.py")
    screen = terminal()
    for typed, menu, completed in (
        ("/tr", "Show or save", "/transcript"),
        ("/agent swap kiro_p", "kiro_planner", "/agent swap kiro_planner"),
        ("see @pars", "src/deep/parser.py", "see @src/deep/parser.py"),
    ):
        screen.idle()
        screen.send(typed)
        screen.wait_for(menu)
        screen.send(TAB)
        screen.wait_for(f"> {completed}\n")
        screen.send(CTRL_C)


def test_typing_steers_at_the_next_tool_boundary_and_a_command_waits(project, model, terminal):
    model.script(bash("echo started; until test -e go; do sleep 0.05; done"), "Done.")
    screen = terminal("chat", "-a", "begin")
    screen.wait_for("\n  started")
    screen.send("use tabs", ENTER, "/usage", ENTER)
    screen.wait_for("↳ use tabs\n↳ /usage")
    project.write("go")
    screen.wait_for("> use tabs.*Done.*This run")
    assert (model.last.prompts, len(model.requests)) == (["begin", "use tabs"], 2)


@pytest.mark.parametrize("key", [CTRL_C, ESC], ids=["ctrl-c", "esc"])
@pytest.mark.parametrize("during", ["stream", "tool", "hook", "approval"])
def test_a_key_stops_the_turn_and_the_chat_goes_on(project, model, terminal, key, during):
    partial = Stream([{"choices": [{"delta": {"content": "So far"}}]}, 600])
    model.script(partial if during == "stream" else bash(SLEEP), "Still here.")
    if during == "hook":
        install(project, hook("PreToolUse", SLEEP))
    screen = terminal("chat", *["-a"] * (during != "approval"), "go")
    if during in ("tool", "hook"):
        screen.wait_for("Run sleep")
        wait_until(project.path("pid").exists)
    else:
        screen.wait_for(r"So far|Allow\?")
    screen.send(key)
    screen.wait_for("Interrupted")
    assert not (project.path("pid").exists() and is_running(int(project.read("pid"))))
    screen.say("again")
    screen.wait_for("Still here")


def test_ctrl_c_leaves_a_picker_and_twice_leaves_hookline(model, terminal):
    model.script(bash("touch a"))
    screen = terminal("chat", "go")
    screen.wait_for(r"Allow\?")
    screen.send("t")
    screen.wait_for("Scope")
    screen.send(DOWN, CTRL_C)
    screen.wait_for("Interrupted")
    screen.say("/agent")
    screen.wait_for("to navigate")
    screen.send(CTRL_C)
    screen.idle()
    screen.send(CTRL_C)
    screen.wait_for("again to leave")
    screen.send(CTRL_C)
    assert screen.ended() == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_restores_the_terminal(project, model, terminal, number):
    model.script(bash(SLEEP))
    screen = terminal("chat", "-a", "go")
    screen.wait_for("Run sleep")
    wait_until(project.path("pid").exists)
    screen.child.kill(number)
    assert screen.ended() == 128 + number
    assert not is_running(int(project.read("pid")))


def test_a_failed_start_restores_the_terminal(terminal):
    screen = terminal("--agent", "nobody")
    assert screen.ended() == 4
    assert "There is no agent" in screen.text


def test_the_editor_a_shell_command_and_copy(project, model, terminal):
    project.write("edit", 'echo " and more" >>"$1"').chmod(0o755)
    model.script("The answer.")
    screen = terminal(EDITOR="./edit", SSH_TTY="x")
    screen.say("!printf 'name? '; read name; echo hi $name; sleep 600")
    screen.wait_for(r"\nname\?")
    screen.send("you", ENTER)
    screen.wait_for("hi you")
    screen.send(CTRL_C)
    screen.say("/editor some")
    screen.wait_for("> some and more")
    screen.send(ENTER)
    screen.wait_for("The answer")
    screen.say("/copy")
    screen.wait_for("clipboard")
    assert model.last.prompts == ["some and more"]
    assert f"]52;c;{base64.b64encode(b'The answer.').decode()}\a" in screen.raw


def test_keys_change_the_agent_and_run_its_start_hooks(project, model, terminal):
    hooks = {"agentSpawn": [{"command": "echo spawned"}]}
    fields = {"tools": [], "keyboardShortcut": "ctrl+o", "welcomeMessage": "Hi", "hooks": hooks}
    project.write("~/.kiro/agents/own.json", fields)
    model.script("ok")
    screen = terminal()
    for key, agent in ((SHIFT_TAB, "kiro_planner"), (SHIFT_TAB, "kiro_default"), ("\x0f", "own")):
        screen.idle()
        screen.send(key)
        screen.wait_for(f"\n{agent} · ")
    screen.say("go")
    screen.wait_for("Hi\n.*SessionStart hook agentSpawn-0.*\nok")
    assert "spawned" in model.last.text


def test_an_agent_is_created_and_edited(project, terminal):
    project.write("edit", """echo '{"tools": ["raed"]}' >"$1" """).chmod(0o755)
    screen = terminal(EDITOR="./edit")
    screen.say("/agent create mine")
    screen.wait_for("no tool 'raed'")
    screen.say("/agent swap mine")
    screen.wait_for("\nmine · ")


def test_a_typo_and_a_command_of_kiros_never_reach_the_model(model, terminal):
    screen = terminal()
    screen.say("/hlep")
    screen.wait_for("Did you mean /help")
    screen.say("/theme")
    screen.wait_for("Hookline does not have")
    screen.say("/settings api.maxRetries 5")
    screen.wait_for("Saved in")
    assert not model.requests


def test_bash_completes_commands_flags_and_agents(project):
    script = """eval "$(hookline completion bash)"
    for line in "hookline chec" "hookline chat --resume-p" "hookline --agent kiro_p"; do
        COMP_WORDS=($line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
        _hookline_completion hookline; echo "${COMPREPLY[@]}"
    done"""
    run = subprocess.run(
        ["bash", "-c", script], env=project.environ, capture_output=True, text=True
    )
    assert run.stdout.split() == ["check", "--resume-picker", "kiro_planner"]


def test_a_rate_limit_counts_down_until_esc(model, terminal):
    model.script(Failure(429, "Please retry in 50s"), "ok")
    screen = terminal()
    screen.say("go")
    screen.wait_for(r"Retrying in 4\d s .* Esc stops")
    screen.send(ESC)
    screen.idle()
    assert len(model.requests) == 1
