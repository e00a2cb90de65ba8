import re
import signal
import sys
import termios
from pathlib import Path

import pexpect
import pytest

from hookline.core.capture import SAVED_OUTPUT_BYTES
from hookline.core.secrets import MASK
from tests.support.project import KEY, PATIENCE, is_running, wait_until
from tests.support.script import bash, call

SERVER = "sh -c 'echo up; echo $$ > draft; mv draft pid; exec sleep 600'"
STUBBORN = f"trap '' INT TERM HUP; {SERVER}; true"


def server_pid(project):
    wait_until(project.path("pid").exists)
    return int(project.read("pid"))


def once_it_is_up(project, step):
    return lambda _: server_pid(project) and step


def read_saved_copy(**arguments):
    def step(request):
        path = re.search(r" in (\S+output-\d+\.txt)\]", request.results[0])[1]
        return call("read_file", path=path, **arguments)

    return step


@pytest.mark.parametrize(
    ("step", "status", "text"),
    [
        (bash("echo 1; echo 2 >&2; echo 3"), "ok", "1\n2\n3\n"),
        (bash("true"), "ok", "[Exit code 0.]"),
        (bash("echo no; exit 3"), "failed", "no\n[Exit code 3.]"),
        (bash("kill -KILL $$"), "failed", "[Ended by signal 9.]"),
        (bash("cat; read line || echo no input"), "ok", "no input\n"),
        (bash("(: < /dev/tty) 2> /dev/null || echo no terminal"), "ok", "no terminal\n"),
        (bash("yes | head -1"), "ok", "y\n"),
        (bash(r"printf 'a\377b'"), "ok", "a\ufffdb"),
        (bash("ls", cwd="sub"), "ok", "file\n"),
        (bash("ls", cwd="gone"), "invalid", "cwd must be a folder, and gone is not one."),
        (
            bash("#" * 120_001),
            "invalid",
            "The command is too long. Write it to a file, and run that.",
        ),
        (call("shell_job", id=7), "failed", "There is no job 7. The jobs are: none."),
    ],
)
def test_what_a_command_reports(project, step, status, text):
    project.write("sub/file")
    (result,) = project.results_of(step)
    assert (result.status, result.text) == (status, text)


@pytest.mark.parametrize("step", [bash("echo a\0b"), bash("ls", cwd="a\0b")])
def test_a_nul_is_refused(project, step):
    (result,) = project.results_of(step)
    assert result.status == "invalid"


def test_keys_are_neither_inherited_nor_shown(project):
    project.environ |= {"HEADER": f"Bearer {KEY}", "OTHER": "kept"}
    project.write("key", KEY)
    _, shown = project.results_of(bash("env > environment"), bash("cat key"))
    assert KEY not in project.read("environment")
    assert "OTHER=kept" in project.read("environment")
    assert shown.text == MASK


def test_git_waits_for_no_editor_or_pager(project):
    project.environ |= dict.fromkeys(("EDITOR", "GIT_EDITOR", "PAGER", "GIT_PAGER"), "sleep 600 #")
    project.write("~/.gitconfig", "[user]\nname = T\nemail = t@t.test\n")
    history = 'git init -q; git commit -q --allow-empty -m "$(seq 300)"; touch f; git add f'

    _, commit, log = project.results_of(bash(history), bash("git commit"), bash("git -p log"))

    assert "empty commit message" in commit.text
    assert (commit.status, log.status) == ("failed", "ok")
    assert log.text.endswith("300\n")


def test_a_timeout_keeps_the_output_and_ends_the_command(project):
    def after_checking(_):
        project.write("running", str(is_running(server_pid(project))))
        return bash("cat running")

    result, running = project.results_of(bash(f"{SERVER}; true", timeout=1), after_checking)

    assert (result.status, running.text) == ("failed", "False")
    assert result.text.startswith("up\n")
    assert "[Stopped at the timeout of 1 s." in result.text


def test_a_flood_cannot_keep_the_timeout_away(project):
    (result,) = project.results_of(bash("yes", timeout=0.3))
    assert "Stopped at the timeout" in result.text


@pytest.mark.parametrize("start", [bash(f"{SERVER} &"), bash(SERVER, run_in_background=True)])
def test_a_job_can_be_stopped_and_its_output_comes_once(project, start):
    started, stopped, probe = project.results_of(
        start,
        once_it_is_up(project, call("shell_job", id=1, stop=True)),
        lambda _: bash(f"echo {is_running(server_pid(project))}"),
    )
    assert "as job 1" in started.text
    assert stopped.text.endswith("[Stopped.]")
    assert (started.text + stopped.text).count("up\n") == 1
    assert probe.text == "False\n"


def test_a_job_is_followed_to_its_end(project):
    _, running, _, ended = project.results_of(
        bash("until [ -e go ]; do sleep 0.02; done; echo done", run_in_background=True),
        call("shell_job", id=1),
        bash("touch go"),
        call("shell_job", id=1),
    )
    assert running.text.startswith("[Still running")
    assert ended.text == "done\n[Exit code 0.]"


def test_a_job_ends_with_the_run_even_with_much_unread_output(project):
    job = bash(f"until [ -e go ]; do sleep 0.02; done; seq 99999; {SERVER}", run_in_background=True)
    project.results_of(job, bash("touch go"), once_it_is_up(project, bash("true")))
    assert not is_running(server_pid(project))


@pytest.mark.parametrize(
    ("number", "command"),
    [(signal.SIGINT, STUBBORN), (signal.SIGTERM, STUBBORN), (signal.SIGHUP, SERVER)],
)
def test_a_signal_ends_the_command_and_the_jobs(project, model, number, command):
    project.write("job/file")
    model.script(bash(SERVER, cwd="job", run_in_background=True), bash(command))
    with project.start("chat", "--no-interactive", "--trust-all-tools", "go") as process:
        try:
            process.stdin.close()
            wait_until(project.path("job/pid").exists)
            pids = [server_pid(project), int(project.read("job/pid"))]
            process.send_signal(number)
            assert process.wait(PATIENCE) != 0
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert not any(map(is_running, pids))


def test_ctrl_c_ends_a_stubborn_command_and_leaves_the_terminal_usable(project, model):
    model.script(bash(STUBBORN))
    with project.terminal("chat", "--no-interactive", "--trust-all-tools", "go") as terminal:
        pid = server_pid(project)
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
        modes = termios.tcgetattr(terminal.child_fd)[3]
    assert not is_running(pid)
    assert modes & termios.ECHO
    assert modes & termios.ICANON


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_300_megabytes_take_little_memory_and_can_be_paged_without_approval(project, model):
    flood = (
        r"printf 'first\n\377\n'; head -c 5000000 /dev/zero | tr '\0' x; printf '\nfourth\n'; "
        "yes $(seq 50) | head -c 295000000; printf '\\nFAILED: 3\\n'; exit 1"
    )
    peak = bash("grep VmHWM /proc/$PPID/status")
    model.script(bash(flood), read_saved_copy(offset=2, limit=2), peak, "Done.")

    project.chat("--trust-tools", "shell", "go")

    shown, page, memory = model.last.results
    assert "first\n\ufffd\nxxx" in shown[:30]
    assert shown.endswith("FAILED: 3\n[Exit code 1.]")
    assert re.search(r"\[299,\d{3},\d{3} bytes left out", shown)
    assert len(shown) < 60_000
    assert "[4,998,000 more characters]\n4\tfourth\n" in page
    assert Path(re.search(r" in (\S+)\]", shown)[1]).stat().st_size == SAVED_OUTPUT_BYTES
    assert int(memory.split()[1]) < 150_000


def test_a_saved_output_with_nul_bytes_can_be_read(project):
    _, page = project.results_of(
        bash(r"printf 'a\0b\n'; seq 99999"), read_saved_copy(offset=5000, limit=1)
    )
    assert page.text.startswith("5001\t5000\n")
