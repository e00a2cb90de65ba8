"""Kills at moments that are too brief for the quick form of `tests/stress/kills/` to find."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.hooks import hook, install
from tests.support.project import PATIENCE, wait_until
from tests.support.sandbox import require_sandbox
from tests.support.script import bash, call
from tests.support.window import Windowed

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

DOOMED = """
import os, pkgutil, runpy
# Whatever was running at the kill counts as running on, so no test depends on a timely heartbeat.
pkgutil.resolve_name("hookline.agent.changes.recorder").HEARTBEAT_SECONDS = 3600
owner = pkgutil.resolve_name({owner!r})
original = getattr(owner, {name!r})
def doomed(*arguments, **options):
    if {before}:
        os.kill(os.getpid(), 9)
    result = original(*arguments, **options)
    if {after}:
        os.kill(os.getpid(), 9)
    return result
setattr(owner, {name!r}, doomed)
runpy.run_module("hookline", run_name="__main__")
"""
DONE = "touch ../done"


@pytest.fixture(autouse=True)
def covered(project):
    project.configure({"chat.enableCheckpoint": True})


def kill_at(project, function, *arguments, before="False", after="False"):
    """Run Hookline, and kill it `before` or `after` a call for which that expression is true."""
    owner, _, name = function.rpartition(".")
    program = DOOMED.format(owner=owner, name=name, before=before, after=after)
    command = [sys.executable, "-c", program, "chat", "--no-interactive", "-a", *arguments]
    run = subprocess.run(command, env=project.environ, timeout=PATIENCE, check=False)
    assert run.returncode == -signal.SIGKILL


def kill_while_running(project, *arguments):
    """Run Hookline and kill it just as the command or the hook ends that has run `DONE`."""
    has_run = f"os.path.exists({str(project.path('../done'))!r})"
    kill_at(project, "hookline.agent.changes.activity.Activity.leave", *arguments, before=has_run)


def leftovers(project):
    return [*project.root.parent.rglob("*.tmp"), *project.home.rglob("shadow-*")]


def test_an_edit_that_was_logged_and_never_made_does_not_hinder_an_undo(project, model):
    project.write("a", "one\n")
    edit = call("str_replace", path="a", oldStr="two", newStr="three")
    model.script([bash("echo two > a"), edit])
    kill_at(project, "hookline.core.file_writer.FileWriter.write", "go", before="True")
    project.converse("/undo", resume=True)
    assert project.read("a") == "one\n"
    assert not leftovers(project)


@pytest.mark.parametrize(
    "trigger",
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostFileSave", "Stop"],
)
def test_what_a_hook_changed_at_the_kill_is_undone(project, model, trigger):
    project.write("a", "0\n")
    install(project, hook("PreToolUse", "true"), hook(trigger, f"echo hook >> a; {DONE}"))
    model.script(call("fs_append", path="a", text="1\n"), "Done.")
    kill_while_running(project, "go")
    assert project.read("a").endswith("hook\n")
    project.converse("/undo", resume=True)
    assert project.read("a") == "0\n"
    assert not leftovers(project)


@pytest.mark.parametrize("ignored", ["", "a"])
def test_hooks_around_an_edit_are_undone_with_it(project, model, ignored):
    project.write(".gitignore", ignored)
    project.write("a", "0\n")
    before = hook("PreToolUse", "true" if ignored else "echo before >> a")
    install(project, before, hook("PostToolUse", f"echo after >> a; {DONE}"))
    model.script(call("fs_append", path="a", text="1\n"))
    kill_while_running(project, "go")
    project.converse("/undo", resume=True)
    assert project.read("a") == "0\n"


def test_what_the_user_saves_after_the_last_hook_has_ended_stays(project, model):
    install(project, hook("Stop", f"touch a; {DONE}"))
    model.script("Done.")
    kill_at(project, "hookline.agent.changes.step.OpenStep.records", "go", before="True")
    killed_at = time.time()
    wait_until(lambda: project.write("mine", "1").stat().st_ctime > killed_at)
    os.utime(project.latest_log())  # The time of the log says nothing about the crash.
    project.converse("/undo", resume=True)
    assert os.listdir(project.root) == ["mine"]


def test_a_kill_while_the_step_is_being_saved_loses_nothing(project, model):
    model.script(bash(f"touch a; {DONE}"))
    is_late_save = "arguments[0].name == 'step.draft' and os.path.exists('../done')"
    kill_at(project, "pathlib.Path.rename", "go", before=is_late_save)
    project.converse("/undo", resume=True)
    assert not os.listdir(project.root)


def test_a_crash_in_one_tangent_is_recorded_there_before_a_sibling_works(project, model):
    project.write("a", "0\n")
    project.write("b")
    model.script("Hello.", bash(f"echo one >> a; {DONE}"), bash("echo two >> a; rm b"), "Done.")
    ids = []
    sibling = "/tangent two", lambda conversation: ids.append(conversation.id), "/tangent root"
    project.converse("hello", *sibling, "/tangent one")
    kill_while_running(project, "-r", "go")
    assert project.chat("-a", "--resume-id", ids[0], "go on").returncode == 0
    project.converse("/undo", resume=True)
    assert (project.read("a"), project.path("b").exists()) == ("0\none\n", True)
    project.path("b").unlink()
    project.converse("/tangent one", "/undo", resume=True)
    assert (project.read("a"), os.listdir(project.root)) == ("0\n", ["a"])
    assert not leftovers(project)


@pytest.mark.parametrize("killed", ["/rewind 2 --files", "/undo"])
def test_a_rewind_finishes_an_undo_that_was_cut_short(project, model, killed):
    for name in "abc":
        project.write(name, "0")
    model.script(bash("echo 1 > a"), "Done.", bash("echo 1 | tee b c"), "Done.")
    project.converse("first", "second", trust_all_tools=True)
    kill_at(project, "hookline.core.file_writer.FileWriter.write", "-r", killed, before="True")
    run = project.chat("-r", "/rewind 2 --files")
    assert [project.read(name) for name in "abc"] == ["0"] * 3
    assert all(f"Restored {name}" in run.stdout for name in "abc")


def test_a_command_is_made_up_for_after_several_compactions_that_fork(project, model):
    project.configure({"compaction.mode": "fork"})
    project.use_api("chat", contextWindow=4000)
    noise = [bash(f"seq {n} 700") for n in range(8)]
    Windowed(model, 10**6, [bash("touch a"), *noise, bash("touch b; kill -9 $PPID")])
    assert project.chat("-a", "go").returncode == -signal.SIGKILL
    assert len(list(project.home.rglob("*.jsonl"))) > 2
    project.converse("/undo", resume=True)
    assert not os.listdir(project.root)
    assert not leftovers(project)


def test_an_undo_that_was_replacing_a_link_leaves_no_draft_and_the_right_mode(project):
    project.write("a", "mine").chmod(0o666)
    project.results_of(bash("ln -sf b a"))
    kill_at(project, "hookline.core.file_writer.FileWriter.write", "-r", "/undo", after="True")
    assert [path.stat().st_mode & 0o777 for path in project.root.glob("*.tmp")] == [0o666]
    project.converse("/undo", resume=True)
    assert (project.read("a"), project.path("a").stat().st_mode & 0o777) == ("mine", 0o666)
    assert not leftovers(project)


def test_the_shadow_of_a_session_that_never_had_a_log_goes_with_the_next_scan(project):
    shadow = project.write("~/.hookline/sessions/lost/snapshots/shadow-lost/copies").parent
    project.results_of(bash("touch a"))
    assert not shadow.parents[1].exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a holder")
def test_a_kill_while_the_sandbox_starts_leaves_no_process(project):
    def has_ended():
        for command in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if bytes(project.home) in command.read_bytes():
                    return False
        return True

    require_sandbox()
    delayed = f'#!/bin/sh\nsleep 0.3\nexec {shutil.which("bwrap")} "$@"\n'
    project.write("~/bin/bwrap", delayed).chmod(0o755)  # It goes on once Hookline is dead.
    project.environ["PATH"] = f"{project.path('~/bin')}:{project.environ['PATH']}"
    starts_holder = "'--info-fd' in arguments[1]"
    kill_at(project, "subprocess.Popen.__init__", "--sandbox", "go", after=starts_holder)
    wait_until(has_ended)
