"""What the log's `snapshot` records hold, and what the user is told of them."""

import json
import shutil
import time

import pytest

from hookline.agent.changes import recorder
from hookline.agent.compaction.summariser import SYSTEM
from hookline.core.events import FilesChanged
from hookline.sessions.turns import lines_across_forks, timeline_of
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.shadow import Shadow
from tests.support.hooks import hook, install
from tests.support.project import wait_until
from tests.support.script import bash, call
from tests.support.servers import configure, stub

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def write(path, text):
    return call("fs_write", path=str(path), text=text)


def work(project, *steps, scans=True, **options):
    project.configure({"chat.enableCheckpoint": scans})
    project.model.script(*steps, "Done.")
    return project.converse(**{"trust_all_tools": True, **options})


def timeline(project):
    return timeline_of(lines_across_forks(project.latest_log()))


def recorded(project):
    """Each change in the log, as its path and its bytes before and after."""
    blobs = Blobs(project.latest_log().with_suffix(""))
    return [
        (file.path, *(side and blobs.get(side.blob or "") for side in (file.before, file.after)))
        for step in timeline(project).steps
        for file in step.files
    ]


def gaps(seen):
    return " ".join(gap for event in seen.of(FilesChanged) for gap in event.gaps)


def test_file_tools_are_covered_without_scans_even_when_ignored_or_outside(project):
    project.write(".gitignore", "notes\n")
    project.write("notes", b"\xef\xbb\xbfa\r\n")
    project.write("photo", b"\0\xff")
    outside = project.write("../outside", "old\n").resolve()
    steps = call("fs_append", path="notes", text="b\n"), call("delete_file", path="photo")
    seen = work(project, *steps, write(outside, "new\n"), scans=False)
    assert recorded(project) == [
        ("notes", b"\xef\xbb\xbfa\r\n", project.path("notes").read_bytes()),
        ("photo", b"\0\xff", None),
        (str(outside), b"old\n", b"new\n"),
    ]
    assert not gaps(seen)


def test_a_file_that_may_not_be_read_is_not_copied(project):
    project.write("secret", "key\n")
    project.rules(("deny", "fs_read", "**/secret"))
    seen = work(project, call("delete_file", path="secret"), scans=False)
    assert not project.path("secret").exists()
    assert not list(project.home.glob("**/blobs/*/*"))
    assert "secret cannot be undone (a rule denies reading it)" in gaps(seen)


def test_an_edit_that_fails_leaves_no_change_on_record(project):
    project.write("file")
    work(project, write("file/below", "x"), scans=False)
    assert timeline(project).steps == []


def test_the_turn_ends_with_one_line_and_run_finished_lists_the_files(project):
    project.write("a", "1\n2\n")
    project.model.script(write("a", "1\n3\n4\n"), write("b", "x\n"), write("b", "y\n"), "Done.")
    run = project.chat("--trust-all-tools", "--output-format", "stream-json", "go")
    assert "Changed 2 files (+3 -1): a, b\n" in run.stderr
    assert json.loads(run.stdout.splitlines()[-1])["data"]["changedFiles"] == [
        {"path": "a", "status": "modified", "added": 2, "removed": 1},
        {"path": "b", "status": "added", "added": 1, "removed": 0},
    ]


def test_a_command_without_scans_is_a_gap_unless_it_only_reads(project):
    assert not gaps(work(project, bash("ls"), scans=False))
    assert "chat.enableCheckpoint" in gaps(work(project, bash("touch a"), scans=False))
    assert [step.gap for step in timeline(project).steps] == [recorder.NOT_SCANNED]


def test_the_gap_after_an_mcp_call_does_not_claim_that_a_command_changed_files(project):
    configure(project, a=stub("a", "environ"))
    gap = gaps(work(project, call("mcp_a_environ"), scans=False))
    assert gap.startswith("If a command or an MCP tool changed files")


@needs_git
def test_the_terminal_covers_commands_by_default(project):
    project.model.script(bash("echo 1 > a"), "Done.")
    terminal = project.terminal("chat", "--trust-all-tools", "go")
    terminal.expect_exact("Changed 1 file (+1 -0): a")
    terminal.close()


@needs_git
def test_commands_and_edits_of_one_file_form_a_chain(project):
    project.write("a", "0\n")
    edit = call("fs_append", path="a", text="2\n")
    work(project, [bash("echo 1 >> a"), edit, bash("echo 3 >> a")], bash("rm a"))
    states = [b"0\n", b"0\n1\n", b"0\n1\n2\n", b"0\n1\n2\n3\n", None]
    assert recorded(project) == [("a", *states[n : n + 2]) for n in range(4)]


@needs_git
def test_a_moved_folder_is_the_commands_change_though_its_files_keep_their_times(project):
    project.write("old/a", "1")
    time.sleep(0.05)
    work(project, bash("mv old new; touch new/b"))
    expected = [("new/a", None, b"1"), ("new/b", None, b""), ("old/a", b"1", None)]
    assert sorted(recorded(project)) == expected


@needs_git
def test_what_the_user_saves_while_the_model_thinks_is_not_the_agents(project, monkeypatch):
    monkeypatch.setattr(recorder, "_IDLE_TIME_PER_SCAN", 10**9)
    project.write("src/mine", "0")

    def thinking(_):
        wait_until(lambda: any(project.home.glob("**/baseline")))
        project.write("src/mine", "1")
        time.sleep(0.05)
        return bash("echo 1 > src/its")

    work(project, thinking)
    assert recorded(project) == [("src/its", None, b"1\n")]


@needs_git
def test_what_the_user_saves_during_an_approval_is_the_state_before(project):
    project.write("a", "0\n")
    answers = [lambda _: time.sleep(0.2) or project.write("a", "mine\n")]
    work(project, bash("echo 1 >> a"), trust_all_tools=False, answers=answers)
    assert recorded(project) == [("a", b"mine\n", b"mine\n1\n")]


@needs_git
def test_a_command_that_writes_an_ignored_file_is_said_to_be_uncovered(project):
    project.write(".gitignore", "build\n")
    project.write("build/out", "0")
    seen = work(project, bash("echo 1 > build/out; echo 1 > a; echo 1 > /dev/null"))
    assert "build" in gaps(seen)
    assert "null" not in gaps(seen)


@needs_git
def test_hooks_are_covered(project):
    install(project, hook("Stop", "echo 1 > by-hook"))
    work(project, trust_workspace=True)
    assert recorded(project) == [("by-hook", None, b"1\n")]


@needs_git
def test_a_subagents_changes_are_in_the_users_session(project):
    project.agent("helper")
    project.agent()
    asking = call("invoke_sub_agent", name="helper", prompt="work")
    work(project, asking, write("a", "1"), bash("echo 2 > b"), "Did it.", trust_workspace=True)
    assert recorded(project) == [("a", None, b"1"), ("b", None, b"2\n")]
    assert {step.calls for step in timeline(project).steps} == {(asking.id,)}


@needs_git
def test_the_next_request_does_not_wait_for_the_scan(project, monkeypatch):
    scan = Shadow.scan

    def after_the_request(self, hidden_in, *, report):
        wait_until(lambda: not report or len(project.model.requests) == 2)
        return scan(self, hidden_in, report=report)

    monkeypatch.setattr(Shadow, "scan", after_the_request)
    install(project, hook("PostToolUse", "true"))
    work(project, bash("echo 1 > a"), trust_workspace=True)
    assert recorded(project) == [("a", None, b"1\n")]


@needs_git
def test_a_command_runs_when_the_scan_is_slow_and_that_is_said(project, monkeypatch):
    scan = Shadow.scan

    def after_the_command(self, hidden_in, *, report):
        wait_until(project.path("a").exists)
        return scan(self, hidden_in, report=report)

    monkeypatch.setattr(Shadow, "scan", after_the_command)
    monkeypatch.setattr(recorder, "LONGEST_WAIT_SECONDS", 0.01)
    assert "took too long" in gaps(work(project, bash("touch a")))


@needs_git
def test_a_crash_during_a_command_is_made_up_for_without_the_users_later_work(project):
    project.configure({"chat.enableCheckpoint": True})
    project.write("a", "0\n")
    project.model.script(write("b", "1"), bash("echo 1 >> a; kill -9 $PPID"))
    assert project.chat("--trust-all-tools", "go").returncode == -9
    assert timeline(project).steps[-1].gap == recorder.CUT_SHORT
    time.sleep(0.3)
    project.write("mine")
    project.converse("/usage", resume=True)
    assert recorded(project) == [("b", None, b"1"), ("a", b"0\n", b"0\n1\n")]


def test_turns_reach_across_a_compaction_that_forks(project):
    project.configure({"compaction.mode": "fork", "compaction.excludeMessages": 0})

    def summary(request):
        assert SYSTEM[:30] in request.raw.decode()
        return "Summary."

    project.model.script(write("a", "1"), "Done. " * 3000, summary, write("b", "2"), "Done.")
    project.converse("first", "/compact", "second", trust_all_tools=True)
    turns = [(turn.prompt, turn.steps[0].files[0].path) for turn in timeline(project).turns]
    assert turns == [("first", "a"), ("second", "b")]


def test_a_loaded_session_has_no_changes_to_undo(project):
    project.model.script(write("a", "1"), "Done.")
    project.converse("go", "/chat save s.json", "/chat load s.json", trust_all_tools=True)
    assert [turn.steps for turn in timeline(project).turns] == [[]]


@needs_git
def test_a_background_job_is_covered_during_the_turn_and_named_after_it(project):
    def thinking(_):
        project.write("../go")
        wait_until(project.path("a").exists)
        return "Done."

    job = "until [ -e ../go ]; do sleep 0.01; done; touch a; sleep 60"
    project.configure({"chat.enableCheckpoint": True})
    project.model.script(bash(job, run_in_background=True), thinking)
    assert "background job" in gaps(project.converse(trust_all_tools=True))
    assert recorded(project) == [("a", None, b"")]


def test_running_a_spec_is_a_turn(project):
    project.write(".kiro/specs/s/tasks.md", "- [ ] 1. Write a\n")
    project.model.script(write("a", "1"), *["Done."] * 3)
    project.converse("/spec run s", trust_all_tools=True, survives_errors=True)
    [turn] = timeline(project).turns
    assert (turn.prompt, turn.steps[0].files[0].path) == ("/spec run s", "a")
