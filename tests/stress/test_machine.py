"""The machine is not kind: signals, closed streams, odd homes and names, and crowds."""

import json
import os
import signal
import subprocess
import time

import pytest

from hookline.sessions.reader import all_lines
from tests.support.hooks import hook, install
from tests.support.project import COMMAND, PATIENCE, is_running, wait_until
from tests.support.script import bash, call
from tests.support.team import Team, logs

NAMES = [
    "a b",
    "line\nbreak",
    'it\'s "so"',
    "-rf",
    "$(touch pwned)",
    "*",
    "文書",
    "שלום",
    "e\u0301",
]


def in_a_shell(project, line):
    """`line` calls the installed command as "$0"."""
    run = subprocess.run(
        ["bash", "-c", line, COMMAND],
        env=project.environ,
        input="",
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert "Traceback" not in run.stderr, run.stderr
    assert "Exception ignored" not in run.stderr, run.stderr
    return run


def test_sigterm_at_any_moment_leaves_no_process_and_a_whole_log(project, model, rng):
    install(project, hook("PreToolUse", "echo $$ >>pids"))
    model.script(*(bash(f"sleep 600 & echo $$ $! >>pids # {n}") for n in range(500)))
    process, requests = project.start("chat", "-a", "go"), rng.randrange(1, 6)
    wait_until(lambda: len(model.requests) >= requests)
    time.sleep(rng.random() / 20)
    process.send_signal(signal.SIGTERM)
    assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 128 + signal.SIGTERM
    pids = project.read("pids").split() if project.path("pids").exists() else ()
    assert not [pid for pid in pids if is_running(int(pid))]
    records = project.log()
    calls = [part["id"] for r in records if r["type"] == "reply" for part in r["parts"]]
    assert calls == [record["callId"] for record in records if record["type"] == "result"]
    assert "ended" in [record["type"] for record in records]


@pytest.mark.parametrize("output", ["text", "stream-json"])
@pytest.mark.parametrize("streams", [">&-", "2>&-", "<&- >&- 2>&-", "| true", "2>&1 | true"])
def test_closed_streams(project, model, output, streams):
    model.script(bash("sleep 600 & echo $! >pid"), "Done.")
    in_a_shell(project, f'"$0" chat -a --output-format {output} go {streams}')
    assert not (project.path("pid").exists() and is_running(int(project.read("pid"))))
    for log in project.path("~/.hookline/sessions").glob("*.jsonl"):
        assert all_lines(log)[1] == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize("command", ["chat go", "agent list", "why shell ls", "--help"])
def test_a_full_stdout_is_an_error(project, model, command):
    model.script("Done.")
    run = in_a_shell(project, f'"$0" {command} >/dev/full')
    assert run.returncode == 1
    assert "No space left" in run.stderr


@pytest.mark.parametrize("home", ["missing", "a file", "unwritable"])
def test_homes(project, model, home):
    model.script("Done.")
    project.environ |= {"HOME": str(project.path("gone/home")), "OPENAI_BASE_URL": model.url}
    if home == "a file":
        project.write("gone/home")
    elif home == "unwritable":  # Even for root.
        project.environ["HOME"] = "/dev/null/home"
    assert project.run("why", "shell", "pwd").stdout.startswith("allow")
    run = project.chat("--model", "openai:m", "go")
    if home == "missing":
        assert run.stdout == "Done.\n"
    else:
        assert "point HOOKLINE_HOME at a folder" in run.stderr
        assert not model.requests


def test_many_runs_at_once_in_one_workspace(project, model, pytestconfig):
    words = [f"run{n:02}" for n in range(min(20, 6 * pytestconfig.getoption("--seeds")))]

    def appends(word):
        return [call("fs_append", path="ran", text=f"{word}\n") for _ in range(50)]

    Team(model, **{word: [appends(word)] for word in words})
    runs = [project.start("chat", "-a", word) for word in words]
    runs += (project.start("mcp", "add", "--name", word, "--command", "x") for word in words)
    outputs = [run.communicate(timeout=PATIENCE)[0] for run in runs]
    assert outputs[: len(words)] == [f"{word} is done.\n" for word in words]
    assert sorted(project.read("ran").split()) == sorted(words * 50)
    assert [records[-1]["type"] for records in logs(project)] == ["ended"] * len(words)
    assert sorted(json.loads(project.read(".kiro/settings/mcp.json"))["mcpServers"]) == words


def test_file_names_stay_names(project):
    install(project, hook("PostFileSave", "printf '%s\\0' {{filePath}} >>~/saved"))
    project.rules(("deny", "fs_read", "secret/**"))
    for name in NAMES:
        project.write(f"secret/{name}", "plum")
    steps = [
        [call("fs_write", path=name, text="pear") for name in NAMES],
        [call("str_replace", path=name, oldStr="pear", newStr="fig") for name in NAMES],
        [call("read_file", path=name) for name in NAMES],
        call("grep_search", query="fig|plum"),
    ]
    *results, found = project.results_of(*steps)
    assert {result.status for result in results} == {"ok"}
    hits = "".join(f"{name}:1:fig\n" for name in sorted(NAMES))
    assert found.text == f"{hits}[The permission rules left out {len(NAMES)} paths.]"
    saved = project.read("~/saved").split("\0")[:-1]
    assert [os.path.basename(path) for path in saved] == NAMES * 2
    assert not project.path("pwned").exists()
