"""The lives of sandboxed commands: jobs, terminals, and the end of Hookline or of the holder."""

import fcntl
import os
import signal

import pytest

from tests.support.project import PATIENCE, wait_until
from tests.support.sandbox import PYTHON, require_sandbox
from tests.support.script import bash, call

HOLD_A_LOCK = "setsid nohup flock lock sh -c 'touch up; sleep 600' >/dev/null 2>&1 &"
UNTIL_UP = "until [ -e up ]; do sleep 0.02; done"


@pytest.fixture(autouse=True)
def sandboxed(project):
    require_sandbox()
    project.write("~/.kiro/settings/sandbox.json", {"enabled": True})


def is_unlocked(project):
    with project.path("lock").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_a_later_command_reaches_and_ends_an_earlier_ones_server(project):
    project.write("page", "hello")
    fetch = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8123/page').read())"
    results = project.results_of(
        bash(f"{PYTHON} -m http.server -b 127.0.0.1 8123 & echo $! > pid"),
        bash(f'until {PYTHON} -c "{fetch}" 2>&-; do sleep 0.05; done; xargs kill < pid'),
        call("shell_job", id=1, wait=PATIENCE / 2),
    )
    assert "hello" in results[1].text
    assert results[1].status == "ok"
    assert "Exit code" in results[2].text


def test_the_machines_loopback_is_out_of_reach(project):
    port = project.model.url.split(":")[2].split("/")[0]
    [result] = project.results_of(bash(f"bash -c ': 3<>/dev/tcp/127.0.0.1/{port}'"))
    assert "refused" in result.text


def test_ctrl_c_reaches_the_program_and_spares_the_job(project):
    def typed(keys):
        return call("shell_job", id=1, input=keys, wait=PATIENCE / 2)

    project.write(
        "p.py", "while True:\n try: print(input('> ') * 2)\n except KeyboardInterrupt: pass"
    )
    results = project.results_of(bash(f"{PYTHON} p.py", tty=True), typed("\x03"), typed("ab\n"))
    assert any("abab" in result.text for result in results)


def test_everything_ends_when_hookline_is_killed(project):
    project.model.script(bash(HOLD_A_LOCK), bash("sleep 600"))
    with project.start("chat", "--no-interactive", "-a", "--keep-jobs", "go") as process:
        wait_until(project.path("up").exists)
        assert not is_unlocked(project)
        process.kill()
    wait_until(lambda: is_unlocked(project))


def test_keep_jobs_keeps_no_sandboxed_job_and_says_so(project):
    first, _ = project.results_of(bash(HOLD_A_LOCK), bash(UNTIL_UP), keep_jobs=True)
    assert "Only an unsandboxed job can be kept" in first.text
    assert is_unlocked(project)


def test_a_command_cannot_end_the_holder(project):
    results = project.results_of(bash("touch /tmp/x; kill -9 1; kill 1"), bash("ls /tmp/x"))
    assert results[1].status == "ok"


def test_after_the_holder_dies_commands_are_still_confined(project):
    def kill_the_holder(conversation):
        holder = conversation.services.sandbox._backend.holder
        os.kill(holder.pid, signal.SIGKILL)
        wait_until(lambda: not holder.is_alive)

    project.model.script(bash("true"), "Done.", bash("touch inside ~/outside"), "Done.")
    seen = project.converse("go", kill_the_holder, "go", trust_all_tools=True)
    assert "The sandbox was killed" in seen.results[1].text
    assert project.path("inside").exists()
    assert not project.path("~/outside").exists()
