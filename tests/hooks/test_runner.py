import signal

import pytest

from tests.support.hooks import hook, install
from tests.support.project import is_running, wait_until
from tests.support.script import call

NOTE_PID = "echo $! >p; mv p pid"


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        (f"sleep 600 & {NOTE_PID}", 0),
        (f"yes & {NOTE_PID}", 0),
        (f"trap '' TERM; sleep 600 & {NOTE_PID}; wait", None),
        (f"exec <&- >&- 2>&-; sleep 600 & {NOTE_PID}; wait", None),
        (f"sleep 600 & {NOTE_PID}; yes | tee /dev/stderr", None),
        (f"sleep 600 & {NOTE_PID}; kill -STOP 0", None),
        (f"sleep 600 & {NOTE_PID}; kill -KILL 0", -9),
    ],
)
def test_no_hook_hangs_a_call_or_outlives_the_run(project, command, exit_code):
    install(project, hook("PreToolUse", command, timeout=0.5 if exit_code is None else 600))
    [result] = project.results_of(call("fs_write", path="a", text="unread " * 100_000))
    [run] = (record for record in project.log() if record["type"] == "hook")
    assert (result.status, run["exitCode"]) == ("ok", exit_code)
    assert len(str(run)) < 50_000
    assert not is_running(int(project.read("pid")))


def test_a_large_payload_arrives_whole_and_output_is_cut(project):
    counting = {"command": "wc -c; yes | head -c 9000000", "max_output_size": 20}
    project.agent(hooks={"userPromptSubmit": [counting]})
    told = project.first_request("x" * 500_000, trust_workspace=True).prompts[0][500_000:]
    assert int(told.split("\n")[3]) > 500_000
    assert told.endswith(" ... truncated\n</hook>")


def test_ctrl_c_ends_a_hook_that_has_no_timeout(project, model):
    install(project, hook("Stop", f"trap '' INT TERM; sleep 600 & {NOTE_PID}; wait", timeout=0))
    model.script("ok")
    process = project.start("chat", "go")
    wait_until(project.path("pid").exists)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert not is_running(int(project.read("pid")))
    assert [r["problem"] for r in project.log() if r["type"] == "hook"] == ["was interrupted"]
