import os
import resource
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import traceback
from io import FileIO
from pathlib import Path

import pytest

from hookline.core import file_writer
from hookline.core.diagnostics import Findings
from hookline.core.file_writer import FileWriter
from hookline.core.journal import InPlace, Journal
from hookline.kiro.tasks import mark_task, read_tasks
from tests.support.script import call

NOBODY = 65534
OLD, NEW = b"old line\n" * 900, b"new text\n" * 500
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can set this up")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's attributes")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
# Version 2, then the owner, user 1234, the group, the mask and the others.
ACL = struct.pack(
    "<I" + "HHi" * 5, 2, *(1, 6, -1), *(2, 6, 1234), *(4, 0, -1), *(16, 6, -1), *(32, 0, -1)
)


@pytest.fixture
def file():
    """A file in a folder that any user can reach, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory() as top:
        path = Path(top, "work/file")
        path.parent.mkdir()
        path.write_bytes(OLD)
        for name in (path, path.parent, top) if os.getuid() == 0 else ():
            os.chown(name, NOBODY, NOBODY)
        yield path


def recovery(file):
    return file.parent.with_name("recovery")


def as_a_user(file, work):
    """Run `work(writer)` in a process without root's rights, and return its exit code."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        if os.getuid() == 0:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        work(FileWriter(recovery(file)))
        os._exit(0)
    except OSError as error:
        os._exit(error.errno)
    finally:
        traceback.print_exc()
        os._exit(255)


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def killed_after(count, file, new=NEW):
    def write_some(opened, offset, data):
        os.pwrite(opened.fileno(), data[:count], offset)
        die()

    def work(writer):
        file_writer.write_at = write_some
        writer.write(file, new)

    assert as_a_user(file, work) == -signal.SIGKILL


def identity(file):
    status = file.stat()
    attributes = {name: os.getxattr(file, name) for name in os.listxattr(file)}
    return status.st_mode, status.st_uid, status.st_gid, status.st_nlink, attributes


def link(file):
    os.link(file, file.parent.with_name("link"))


@needs_linux
@pytest.mark.parametrize(
    "prepare",
    [
        link,
        lambda file: None,
        lambda file: file.chmod(0o4755),
        lambda file: file.parent.chmod(0o555),
        lambda file: os.setxattr(file, "user.note", b"kept"),
        lambda file: os.setxattr(file, "system.posix_acl_access", ACL),
        lambda file: os.setxattr(file.parent, "system.posix_acl_default", ACL),
        pytest.param(lambda file: os.chown(file, NOBODY, 4321), marks=needs_root),
        pytest.param(lambda file: (os.chown(file, 1234, 0), file.chmod(0o666)), marks=needs_root),
    ],
)
def test_only_the_content_changes(file, prepare):
    prepare(file)
    before = identity(file)
    assert as_a_user(file, lambda writer: writer.write(file, NEW)) == 0
    assert (file.read_bytes(), identity(file)) == (NEW, before)
    assert (os.listdir(file.parent), os.listdir(recovery(file))) == (["file"], [])


@pytest.mark.parametrize("method", [FileWriter.write, FileWriter.append])
def test_a_read_only_file_is_refused(file, method):
    file.chmod(0o444)
    assert as_a_user(file, lambda writer: method(writer, file, NEW)) == 13
    assert file.read_bytes() == OLD


@needs_linux
def test_a_bind_mounted_file_is_written_through(file):
    point = file.with_name("point")
    point.touch()
    mounted = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" "$1" && shift && "$@"', file, point]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], check=False).returncode:
        pytest.skip("this user cannot mount")
    code = (
        "import sys, pathlib, hookline.core.file_writer as w;"
        "w.FileWriter(pathlib.Path(sys.argv[1])).write(pathlib.Path(sys.argv[2]), b'new')"
    )
    subprocess.run([*mounted, sys.executable, "-c", code, recovery(file), point], check=True)
    assert (file.read_bytes(), sorted(os.listdir(file.parent))) == (b"new", ["file", "point"])


@pytest.mark.parametrize("new", [NEW, NEW * 3])
@pytest.mark.parametrize("count", [0, 1, 4096, len(NEW), len(OLD) + 5])
@pytest.mark.parametrize("prepare", [link, lambda file: None])
def test_a_kill_is_recovered_from(file, prepare, count, new):
    prepare(file)
    killed_after(count, file, new)
    was_torn = file.read_bytes() != OLD
    notices = Journal(recovery(file)).recover()
    assert (file.read_bytes(), len(notices)) == (OLD, was_torn)
    assert (os.listdir(file.parent), os.listdir(recovery(file))) == (["file"], [])


@pytest.mark.parametrize(
    "user",
    [
        lambda file: file.write_bytes(b"mine"),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(NEW[:90]),
        lambda file: file.write_bytes(file.read_bytes() + b"mine"),
        lambda file: os.utime(file, (0, file.stat().st_mtime + 60)),
    ],
)
def test_recovery_leaves_what_the_user_wrote_since(file, user):
    link(file)
    killed_after(4096, file)
    user(file)
    theirs = file.read_bytes()
    [notice] = Journal(recovery(file)).recover()
    [copy] = recovery(file).iterdir()
    assert (file.read_bytes(), copy.read_bytes()) == (theirs, OLD)
    assert copy.name in notice


@pytest.mark.parametrize("is_killed", [False, True])
def test_half_an_append_is_taken_back(file, is_killed):
    def work(writer):
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(OLD) + 10,) * 2)
        if is_killed:
            InPlace.roll_back = die
        writer.append(file, NEW)

    assert as_a_user(file, work) == (-signal.SIGKILL if is_killed else 27)
    assert len(Journal(recovery(file)).recover()) == is_killed
    assert file.read_bytes() == OLD


def test_a_finished_append_that_the_user_shortened_is_left_alone(file):
    def work(writer):
        sync = os.fsync
        os.fsync = lambda descriptor: sync(descriptor) if file.read_bytes() == OLD else die()
        writer.append(file, NEW)

    assert as_a_user(file, work) == -signal.SIGKILL
    file.write_bytes(OLD + NEW[:90])
    Journal(recovery(file)).recover()
    assert file.read_bytes() == OLD + NEW[:90]


def test_a_file_that_was_set_aside_comes_back(file):
    def work(writer):
        with writer.deleting(file):
            die()

    assert as_a_user(file, work) == -signal.SIGKILL
    Journal(recovery(file)).recover()
    assert (os.listdir(file.parent), file.read_bytes()) == (["file"], OLD)


def test_recovery_leaves_a_running_operation_alone(file):
    with FileWriter(recovery(file)).deleting(file):
        assert Journal(recovery(file)).recover() == []
    assert os.listdir(file.parent) == []


def test_a_start_recovers(project, file):
    link(file)
    killed_after(4096, file)
    shutil.copytree(recovery(file), project.home / ".hookline/recovery")
    project.model.script("Done.")
    assert any("put back" in notice for notice in project.converse().notices)
    assert file.read_bytes() == OLD


def test_an_append_keeps_a_log_with_its_writer(project):
    with FileIO(project.write("log", "1\n"), "a") as log:
        project.results_of(call("fs_append", path="log", text="2\n"))
        log.write(b"3\n")
    assert project.read("log") == "1\n2\n3\n"


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("settings/cli.json", "{}", "settings --workspace chat.defaultModel m"),
        ("settings/mcp.json", "{}", "mcp add --scope workspace --name s --command true"),
        ("agents/a.json", '{"tools": ["fs_read"], "allowedTools": ["fs_read"]}', "agent upgrade"),
    ],
)
def test_commands_keep_a_hard_link(project, name, content, command):
    path = project.write(f".kiro/{name}", content)
    os.link(path, twin := project.path("twin"))
    project.run(*command.split())
    assert twin.read_text() == path.read_text() != content


def test_ticking_a_task_keeps_a_hard_link(file):
    file.write_text("- [ ] 1. One\n")
    os.link(file, twin := file.with_name("twin"))
    mark_task(file, read_tasks(file, Findings()).tasks[0], "done", FileWriter(recovery(file)))
    assert twin.read_text() == "- [x] 1. One\n"


def test_a_rename_needs_no_journal(file):
    recovery(file).touch()
    FileWriter(recovery(file)).write(new := file.with_name("new"), NEW)
    assert new.read_bytes() == NEW
