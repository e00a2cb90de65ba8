import json
import os
import re
import signal
import sys

import pytest

from hookline.frontends.terminal.status import status_line
from hookline.tools.shell import tools
from tests.support.project import PATIENCE, is_running, wait_until
from tests.support.script import bash, call

SHELL = bash("bash --norc -i", tty=True)
PYTHON = bash(f"{sys.executable} -q -i", tty=True)
TICKER = "sh -c 'echo up; echo $$ > draft; mv draft pid; while echo tick; do sleep 0.05; done'"
UNTIL_UP = bash("until [ -e pid ]; do sleep 0.02; done")
STOP = call("shell_job", id=1, stop=True)
FOLLOW = call("shell_job", id=1, wait=PATIENCE / 2)


def typed(keys, wait=PATIENCE / 2):
    return call("shell_job", id=1, input=keys, wait=wait)


def own(results):
    """Leave out the nested calls by which input is judged."""
    return [result for result in results if "." not in result.call_id]


def text_of(results):
    return "\n".join(result.text for result in results)


@pytest.fixture(autouse=True)
def quick_prompts(monkeypatch):
    monkeypatch.setattr(tools, "_SECONDS_OF_QUIET_AT_A_PROMPT", 0.1)
    monkeypatch.setattr(tools, "_SECONDS_FOR_A_FIRST_PROMPT", PATIENCE)
    monkeypatch.setattr("hookline.core.process._GRACE_SECONDS", 0.3)


def test_a_wizard_is_driven_to_its_end(project):
    project.write("w.py", "import getpass\nprint('Hi', input('Name? '), len(getpass.getpass()))")
    steps = bash(f"{sys.executable} w.py", tty=True), typed("Ada\n"), typed("hush\n"), FOLLOW
    results = own(project.results_of(*steps))
    assert "Name?" in results[0].text
    assert "Hi Ada 4" in text_of(results)
    assert "hush" not in text_of(results)
    assert results[-1].text.endswith("[Exit code 0.]")


def test_a_menu_takes_arrows_and_enter(project):
    menu = "choice('Pick', options=[(1, 'one'), (2, 'two')])"
    project.write("menu.py", f"from prompt_toolkit import choice\nprint('got', {menu})")
    steps = bash(f"{sys.executable} menu.py", tty=True), typed("\x1b[B"), typed("\n"), FOLLOW
    assert "got 2" in text_of(project.results_of(*steps))


def test_a_repl_takes_code_and_control_keys_although_there_are_denies(project):
    project.rules(("deny", "shell", "rm *"))
    sleep = typed("import time; print(6 * 7); time.sleep(600)\n")
    keys = typed("\x03"), typed("'on'\n"), typed("\x04")
    results = own(project.results_of(PYTHON, sleep, *keys, FOLLOW))
    assert "42" in results[1].text
    assert "KeyboardInterrupt" in text_of(results)
    assert results[-1].text.endswith("[Exit code 0.]")


def test_the_wait_goes_past_the_echo_to_the_answer(project):
    *_, answer = own(project.results_of(SHELL, typed("sleep 1; echo $((6 * 7))\n")))
    assert "42" in answer.text


def test_a_job_without_a_terminal_takes_no_input(project):
    _, result = project.results_of(bash("sleep 600", run_in_background=True), typed("y\n"))
    assert "start it again with tty" in result.text


def test_a_long_command_becomes_a_job(project, monkeypatch):
    monkeypatch.setattr(tools, "_SECONDS_UNTIL_A_JOB", 0.1)
    build = bash("until [ -e go ]; do sleep 0.02; done; echo built")
    started, _, ended = project.results_of(build, bash("touch go"), FOLLOW)
    assert (started.status, "as job 1" in started.text) == ("ok", True)
    assert ended.text == "built\n[Exit code 0.]"


@pytest.mark.parametrize(("wait", "is_stopped"), [(0.01, False), (0, True)])
def test_waiting_is_no_repetition(project, model, wait, is_stopped):
    polls = (call("shell_job", id=1, wait=wait) for _ in range(25))
    results = project.results_of(bash("sleep 600", run_in_background=True), *polls)
    assert (len(results) < 26) == is_stopped


@pytest.mark.parametrize(
    "inputs",
    [
        ["rm x\n"],
        ["r", "m x\r"],
        ["git \\\n", "push\n"],
        ["echo \x03rm x\n"],
        ["rX\x7fm x\n"],
        ["c=r\n", "${c}m x\n"],
        ["cd private\n", "echo > key\n"],
    ],
)
def test_denies_hold_for_input(project, inputs):
    project.rules(("deny", "shell", "rm *", "git push"), ("deny", "fs_write", "private/**"))
    project.write("x", "kept")
    project.write("private/key")
    first, *_, last = own(project.results_of(SHELL, *(typed(keys, 0) for keys in inputs)))
    assert "as job 1" in first.text
    assert last.status in ("refused", "failed")
    assert re.search("denied by|hide the command|cannot be checked against the rules", last.text)
    assert project.read("x") == "kept"


@pytest.mark.parametrize(("allowed", "status"), [("ls *", "refused"), ("*", "ok")])
def test_input_needs_the_whole_tool_to_be_allowed(project, allowed, status):
    project.rules(("allow", "shell", "echo *", "cat", allowed))
    steps = bash("echo up; cat", tty=True), typed("ls -l\n", 0)
    assert own(project.results_of(*steps, trust_all_tools=False))[1].status == status


@pytest.mark.parametrize("engine", ["v1", "v2", "v3"])
@pytest.mark.parametrize("matcher", ["execute_bash", "shell"])
def test_a_guard_on_the_shell_sees_input_as_a_command(project, engine, matcher):
    guard = "tee seen | grep -q 'touch x' && exit 2; exit 0"
    project.agent(hooks={"preToolUse": [{"matcher": matcher, "command": guard}]})
    steps = SHELL, typed("tou", 0), typed("ch x\n", 0)
    results = project.results_of(*steps, engine=engine, trust_workspace=True)
    assert own(results)[-1].status == "refused"
    assert json.loads(project.read("seen"))["tool_input"]["command"] == "touch x"


def test_the_model_and_the_user_are_told_that_nohup_does_not_last(project, model):
    model.script(bash(f"nohup {TICKER} > log 2>&1 &"), UNTIL_UP, "Done.")
    result = project.chat("-a", "go")
    assert "It is ended when this session ends" in project.latest_log().read_text()
    assert re.search(r"Job 1 \(nohup .* was ended.*--keep-jobs", result.stderr)
    assert not is_running(int(project.read("pid")))


@pytest.mark.parametrize(
    ("start", "flags"),
    [
        (bash(TICKER, run_in_background=True), ["--keep-jobs"]),
        (bash(TICKER, run_in_background=True, tty=True), ["--keep-jobs"]),
        (bash(f"{TICKER} &"), ["--keep-jobs"]),
        (bash(f"setsid -f {TICKER}"), []),
    ],
)
def test_a_kept_job_or_a_daemon_goes_on_writing(project, model, start, flags):
    model.script(start, UNTIL_UP, "Done.")
    result = project.chat("-a", *flags, "go")
    pid = int(project.read("pid"))
    try:
        log = project.path(re.search(r"Job 1 .* output in (\S+)\. To end it", result.stderr)[1])
        ticks = log.read_text().count("tick")
        wait_until(lambda: log.read_text().count("tick") > ticks + 3)
        assert "will outlast this session" in project.latest_log().read_text()
    finally:
        os.kill(pid, signal.SIGKILL)


def test_stop_ends_a_daemon(project):
    project.results_of(bash(f"setsid -f {TICKER} > log 2>&1"), UNTIL_UP, STOP)
    assert not is_running(int(project.read("pid")))


def test_the_user_counts_lists_and_stops_jobs(project, model):
    lines = []

    def look(conversation):
        lines.append(status_line(conversation, 200))

    model.script(bash("sleep 600", run_in_background=True), "Done.")
    listed = project.converse("go", "/jobs", trust_all_tools=True).outcome
    assert re.search(r"1 +Running for \d+ s\. +sleep 600", listed)
    model.script(bash("sleep 600", run_in_background=True), "Done.")
    seen = project.converse("go", look, "/jobs stop 1", look, trust_all_tools=True)
    assert seen.outcome == "Stopped job 1."
    assert ["1 job" in line for line in lines] == [True, False]
