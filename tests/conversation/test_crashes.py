"""Kills at moments that are too brief for the quick form of `tests/stress/kills/` to find."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.project import PATIENCE, wait_until
from tests.support.sandbox import require_sandbox
from tests.support.script import bash, call
from tests.support.window import Windowed

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

DOOMED = """
import os, pkgutil, runpy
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
