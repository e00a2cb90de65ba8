import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

import hookline
from hookline.core.events import FilesChanged
from tests.support import servers
from tests.support.editor import editing
from tests.support.project import PATIENCE, wait_until
from tests.support.script import bash, call

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

LINES = "".join(f"line {number}\n" for number in range(10))


@pytest.fixture(autouse=True)
def covered(project):
    project.configure({"chat.enableCheckpoint": True})


def write(path, text):
    return call("fs_write", path=str(path), text=text)


def turn(project, *steps, prompt="go", **options):
    project.model.script(*steps, "Done.")
    seen = project.converse(prompt, trust_all_tools=True, resume=True, **options)
    assert {result.status for result in seen.results} == {"ok"}, seen.results


def say(project, *commands):
    return project.converse(*commands, resume=True).outcome


def tree(root):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return "folder" if path.is_dir() else (path.read_bytes(), path.stat().st_mode)

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


def test_the_command_undoes_turn_after_turn_redoes_and_tells_the_model(project, model):
    project.write("notes.md", "mine\n")
    turn(project, write("notes.md", "# ... rest unchanged\n"), prompt="first")
    turn(project, bash("echo new > made.txt"), prompt="second")
    model.script("Nothing to change.")
    say(project, "third")
    assert project.chat("-r", "/undo").stdout == (
        "Undid the changes for 'second'. /redo reverses this.\n  Deleted made.txt\n"
    )
    assert "Restored notes.md" in say(project, "/undo")
    assert project.read("notes.md") == "mine\n"
    assert say(project, "/undo") == "There is nothing to undo."
    assert "Redid the changes for 'first'" in project.chat("-r", "/redo").stdout
    assert os.listdir(project.root) == ["notes.md"]
    model.script("ok")
    say(project, "fourth")
    told = "(?s)undid.*Deleted made.txt.*undid.*Restored notes.md.*brought back.*fourth"
    assert re.search(told, model.last.text)
    assert say(project, "/redo", "/redo") == "There is nothing to redo."
    assert project.read("made.txt") == "new\n"


@pytest.mark.parametrize(
    "command",
    [
        "rm -r bytes private run link deep",
        "printf x > bytes; printf x >> private",
        "chmod -x run; chmod +x bytes",
        "echo x > private; chmod 444 private",
        "mv deep moved",
        "mv deep run empty",
        "rm link; echo file > link",
        "rm private; ln -s run private",
        "ln -sfn private link",
        "rm -r deep; echo file > deep",
        "rm run; mkdir -p run/a; echo x > run/a/b",
        "rm -r deep; ln -s ../home deep",
        "mkdir -p new/er; touch new/er/file empty/file",
        "echo x > 'two\nlines'; echo x > ./-rf; echo x > é",
    ],
)
def test_undo_and_redo_bring_back_bytes_modes_links_and_folders(project, command):
    project.write("bytes", b"\xef\xbb\xbfa\r\n\xff\0no end")
    project.write("private", "secret\r\n").chmod(0o600)
    project.write("run", "#!/bin/sh\n").chmod(0o750)
    project.write("deep/er/file", "x\n")
    project.path("link").symlink_to("bytes")
    project.path("empty").mkdir()
    time.sleep(0.02)  # The folders must be older than the prompt by a tick of the clock.
    before = tree(project.root)
    turn(project, bash(command))
    after = tree(project.root)
    for name, expected in (("/undo", before), ("/redo", after), ("/undo", before)):
        assert "Left" not in say(project, name)
        assert tree(project.root) == expected


def test_later_edits_are_merged_around_or_the_file_is_left_and_named(project):
    for name in ("merged", "conflict", "deleted", "replaced", "other"):
        project.write(name, LINES)
    project.write("binary", b"\0a\n\n\nb\n")
    edit = "for f in merged conflict deleted; do echo agent >> $f; done; echo agent >> binary"
    turn(project, bash(f"{edit}; rm replaced; echo agent > made"))
    project.write("merged", f"user\n{LINES}agent\n")
    project.write("conflict", f"{LINES}agent and user\n")
    project.write("binary", b"user\n\0a\n\n\nb\nagent\n")
    project.path("deleted").unlink()
    for name in ("replaced", "made", "other", "new"):
        project.write(name, "user\n")
    before = tree(project.root)
    assert say(project, "/undo").splitlines() == [
        "Undid some of the changes for 'go'. /redo reverses this.",
        "  Merged merged, keeping the later edits",
        "  Left binary as it is: it has been edited since, and a binary file cannot be merged",
        "  Left conflict as it is: later edits conflict with the change",
        "  Left deleted as it is: it has been deleted since",
        "  Left made as it is: it has been edited since it was created",
        "  Left replaced as it is: another file has been made in its place",
    ]
    assert project.read("merged") == f"user\n{LINES}"
    assert tree(project.root) | {"merged": None} == before | {"merged": None}
    say(project, "/redo")
    assert tree(project.root) == before


def test_undo_outlives_the_repository_and_reaches_into_nested_ones(project):
    files = [project.write(name, "mine\r\n") for name in ("tracked", "nested/file")]
    project.write(".gitattributes", "* text=auto\n")
    setup = "git init -q && git add tracked && git init -q nested"
    subprocess.run(setup, shell=True, env=project.environ, check=True)
    nested = tree(project.path("nested/.git"))
    turn(project, bash("echo x > tracked; echo x > nested/file; rm -rf .git"), answers=[True])
    say(project, "/undo")
    assert {file.read_bytes() for file in files} == {b"mine\r\n"}
    assert tree(project.path("nested/.git")) == nested


@pytest.mark.parametrize(
    ("setup", "command", "moves"),
    [
        ("true", "git commit -qam next", True),
        ("git pack-refs --all", "git commit -qam next", True),
        ("git checkout -q --detach", "git commit -qam next", True),
        ("true", "git checkout -qb other", True),
        ("true", "git pack-refs --all; git tag v1; git add file", False),
    ],
)
def test_a_moved_head_is_said_after_the_turn_and_at_undo(project, setup, command, moves):
    project.write("~/.gitconfig", "[user]\nname = test\nemail = test@example.com\n")
    project.write("file", "mine\n")
    setup = f"git init -q && git add file && git commit -qm first && {setup}"
    subprocess.run(setup, shell=True, cwd=project.root, env=project.environ, check=True)
    project.model.script(bash(f"echo x > file; {command}"), "Done.")
    (report,) = project.converse(trust_all_tools=True, answers=[True]).of(FilesChanged)
    assert ["HEAD" in gap for gap in report.gaps] == [True] * moves
    repository = tree(project.path(".git"))
    assert ("HEAD" in say(project, "/undo")) == moves
    assert project.read("file") == "mine\n"
    assert tree(project.path(".git")) == repository


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_file_that_cannot_be_written_is_named_and_the_others_are_undone(project):
    for name in ("locked", "locked folder/file", "open"):
        project.write(name, "old\n")
    turn(project, bash("echo new > locked; rm 'locked folder/file' open"))
    for name in ("locked", "locked folder"):
        project.path(name).chmod(0o555)
    assert say(project, "/undo").splitlines()[1:] == [
        "  Restored open",
        "  Left locked as it is: permission denied",
        "  Left locked folder/file as it is: permission denied",
    ]


def test_the_changes_of_a_subagent_and_an_mcp_tool_are_undone(project):
    servers.configure(project, notes=servers.stub("notes", "save"))
    project.agent("helper", includeMcpJson=True)
    files = [project.write(name, "mine\n") for name in ("tool", "shell", "mcp")]
    asking = call("invoke_sub_agent", name="helper", prompt="work")
    work = write("tool", "x"), bash("rm shell"), "Did it."

    def saving(request):
        return call(next(name for name in request.tools if "save" in name), text=str(files[2]))

    turn(project, saving, asking, *work, trust_workspace=True)
    assert say(project, "/undo").count("Restored") == 3
    assert {file.read_text() for file in files} == {"mine\n"}


def test_a_file_that_only_looks_new_is_never_deleted(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", "KEY=1\n")
    project.write("large", b"x" * 3 * 2**20)
    turn(project, bash(": > .gitignore; echo small > large"))
    said = say(project, "/undo")
    assert [project.read(name) for name in (".gitignore", ".env")] == [".env\n", "KEY=1\n"]
    assert project.path("large").exists()
    assert "Left large as it is: no copy was kept" in said


def test_file_tools_are_undone_in_ignored_outside_and_linked_files(project, tmp_path):
    project.configure({"chat.enableCheckpoint": False})
    project.write(".gitignore", "ignored\n")
    files = [project.write(name, "mine\n") for name in ("ignored", "../outside", "target", "one")]
    project.path("link").symlink_to("target")
    os.link(project.path("one"), project.path("two"))
    turn(project, [write(name, "x") for name in ("ignored", tmp_path / "outside", "link", "one")])
    say(project, "/undo")
    assert {file.read_text() for file in (*files, project.path("two"))} == {"mine\n"}
    assert project.path("link").is_symlink()


def test_nothing_is_written_or_deleted_through_a_link(project):
    for name in ("folder/changed", "file"):
        project.write(name, "old\n")
    turn(project, [write(name, "new\n") for name in ("folder/changed", "folder/made", "file")])
    elsewhere = project.path("folder").rename(project.path("../elsewhere"))
    project.path("folder").symlink_to(elsewhere)
    project.path("file").rename(elsewhere / "file")
    project.path("file").symlink_to(elsewhere / "file")
    before = tree(elsewhere)
    assert say(project, "/undo").count("  Left ") == 3
    assert tree(elsewhere) == before


def test_a_missing_store_changes_nothing(project):
    project.write("changed", "old\n")
    turn(project, [write("changed", "new\n"), write("made", "new\n")])
    shutil.rmtree(next(project.path("~/.hookline").rglob("blobs")))
    assert say(project, "/undo").count("its copy is not in this session's store") == 2
    assert project.read("changed") == project.read("made") == "new\n"


def test_a_turn_that_was_not_recorded_is_named_and_not_skipped(project):
    project.configure({"chat.enableCheckpoint": False})
    turn(project, write("first", "x"))
    turn(project, bash("echo x > second"), prompt="second")
    assert say(project, "/undo").startswith("Could not undo the changes for 'second'.")
    assert sorted(os.listdir(project.root)) == ["first", "second"]
    assert "Deleted first" in say(project, "/undo")


def test_the_terminal_lists_asks_and_keeps_an_edit_made_meanwhile(project):
    project.write("file", LINES)
    turn(project, write("file", f"{LINES}agent\n"))
    with project.terminal("chat", "-r") as terminal:
        for answer, result in (("2", "No file was changed."), ("1", "Merged file")):
            terminal.expect_exact("> ")
            terminal.sendline("/undo")
            terminal.expect("Undo the changes for 'go'.*(Restore|Merge) file.*Your choice")
            project.write("file", f"user\n{LINES}agent\n")
            terminal.sendline(answer)
            terminal.expect_exact(result)
    assert project.read("file") == f"user\n{LINES}"


def test_the_question_offers_to_stop_jobs(project, model):
    model.script(write("file", "x"), bash("sleep 60", run_in_background=True), "Done.")
    seen = project.converse("go", "/undo", "/jobs", answers=[2], trust_all_tools=True)
    assert seen.asked[0].options[2].label == "Yes, and stop 1 background job first"
    assert "Running" not in seen.outcome
    assert not project.path("file").exists()


KILLED_AFTER_ONE_FILE = """
import os, runpy, signal
from hookline.core.file_writer import FileWriter
write = FileWriter.write
def write_once(*arguments, **options):
    write(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)
FileWriter.write = write_once
runpy.run_module("hookline", run_name="__main__")
"""


@pytest.mark.parametrize("commands", [("/undo", "/redo"), ("/redo", "/undo")])
def test_an_undo_that_was_killed_can_be_finished_or_reversed(project, commands):
    for name in "ab":
        project.write(name, LINES)
    turn(project, write("earlier", "x"))
    turn(project, [write(name, f"{LINES}agent\n") for name in "ab"])
    for name in "ab":
        project.write(name, f"user\n{LINES}agent\n")
    killed = [sys.executable, "-c", KILLED_AFTER_ONE_FILE, "chat", "--no-interactive"]
    run = subprocess.run(
        [*killed, "-r", "/undo"], env=project.environ, timeout=PATIENCE, check=False
    )
    assert run.returncode == -signal.SIGKILL
    assert project.read("a") != project.read("b")
    for command in commands:
        say(project, command)
        expected = f"user\n{LINES}" + ("agent\n" if command == "/redo" else "")
        assert project.read("a") == project.read("b") == expected
        assert project.path("earlier").exists()


def test_undo_works_after_a_crash_in_the_middle_of_a_turn(project, model):
    project.write("file", "mine\n")
    model.script(write("made", "x"), bash("echo lost > file; kill -KILL $PPID"))
    with project.start("chat", "--no-interactive", "-a", "go") as process:
        process.stdin.close()
        wait_until(lambda: process.poll() is not None)
    assert process.returncode == -signal.SIGKILL
    project.chat("-r", "/undo")
    assert (os.listdir(project.root), project.read("file")) == (["file"], "mine\n")
    model.script("ok")
    say(project, "again")
    assert "Hookline stopped while this call was running" in model.last.results[-1]


def test_an_editor_is_asked_and_can_undo_and_redo(project, model):
    model.script(write("file", "x"), "Done.")

    async def edit():
        async with editing(project, "--trust-all-tools", answers=["Yes", "Yes"]) as editor:
            session = await editor.new(project)
            for text, exists in (("go", True), ("/undo", False), ("/redo", True)):
                await editor.say(session, text)
                assert project.path("file").exists() == exists
        assert editor.requests[0][0].content[0].content.text == "Delete file"

    asyncio.run(edit())


def test_a_program_has_methods_and_its_prompts_stay_prompts(project, model, monkeypatch):
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)
    model.script(write("file", "x"), "Done.", "That is no command.")

    async def program():
        async with hookline.open_session(project.root, trust_tools=["write"]) as session:
            assert await session.undo() is None
            await session.run("go")
            assert (await session.run("/undo")).answer == "That is no command."
            assert await session.undo() == hookline.Restored(deleted=("file",))
            assert (await session.redo()).changed == ("file",)
            assert await session.redo() is None
        with pytest.raises(hookline.HooklineError, match="closed"):
            await session.undo()

    asyncio.run(program())
    assert project.read("file") == "x"
