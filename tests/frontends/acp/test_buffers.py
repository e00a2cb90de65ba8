import asyncio
from pathlib import Path

import acp
import pytest
from acp import schema

from tests.support.editor import Editor, editing
from tests.support.script import bash, call


class Buffered(Editor):
    """An editor that drops marks and carriage returns, and never notices a change on disk."""

    capabilities = schema.ClientCapabilities(fs={"readTextFile": True, "writeTextFile": True})

    def __init__(self, buffers, *, saves=True, refuses=()):
        super().__init__(["Yes"])
        self.buffers, self.saves, self.refuses = buffers, saves, refuses
        self.read, self.written = [], []

    async def read_text_file(self, path, **_):
        self.read.append(name := Path(path).name)
        if name not in self.buffers:
            raise acp.RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=self.buffers[name])

    async def write_text_file(self, path, content, **_):
        if (name := Path(path).name) in self.refuses:
            raise acp.RequestError(-32603, "It is read-only")
        self.written.append(name)
        self.buffers[name] = content.replace("\r\n", "\n")
        if self.saves:
            Path(path).write_text(self.buffers[name])


def work(project, editor, *prompts):
    async def scenario():
        async with editing(project, "--trust-all-tools", "--trust-workspace", editor=editor):
            session = await editor.new(project)
            for prompt in prompts:
                await editor.say(session, prompt)

    asyncio.run(scenario())


@pytest.mark.parametrize("saves", [True, False])
def test_an_edit_keeps_unsaved_text_and_the_files_encoding(project, model, saves):
    project.write("a.txt", "\ufeffone\r\n")
    editor = Buffered({"a.txt": "one\nmine\n"}, saves=saves)
    model.script(
        call("read_file", path="a.txt"),
        call("str_replace", path="a.txt", oldStr="one", newStr="two"),
        call("fs_append", path="a.txt", text="end\n"),
        call("fs_write", path="new/b.txt", text="b"),
        "Done.",
    )
    work(project, editor, "go")
    assert r"2\tmine" in model.last.text
    assert "other changes" not in model.last.text
    assert editor.buffers["a.txt"] == "two\nmine\nend\n"
    assert project.read("a.txt") == "\ufefftwo\r\nmine\r\nend\r\n"
    assert project.read("new/b.txt") == "b"


def test_undo_goes_back_to_the_unsaved_text(project, model):
    project.write("a.txt", "one\n")
    editor = Buffered({"a.txt": "one\nmine\n"})
    model.script(call("str_replace", path="a.txt", oldStr="one", newStr="two"), "Done.")
    work(project, editor, "edit @a.txt", "/undo")
    assert "mine" in model.last.text
    assert editor.buffers["a.txt"] == project.read("a.txt") == "one\nmine\n"


def test_rules_and_hooks_come_before_the_editor(project, model):
    guard = {"matcher": "fs_write", "command": "exit 2"}
    project.agent(
        hooks={"preToolUse": [guard]}, toolsSettings={"fs_read": {"deniedPaths": ["secret.txt"]}}
    )
    project.write("secret.txt", "saved")
    editor = Buffered({"secret.txt": "plum"})
    model.script(
        call("read_file", path="secret.txt"), call("fs_write", path="a.txt", text="a"), "Done."
    )
    work(project, editor, "see @secret.txt")
    assert editor.read == editor.written == []
    assert not project.path("a.txt").exists()


def test_a_write_that_the_editor_refuses_changes_nothing(project, model):
    project.write("a.txt", "one\n")
    editor = Buffered({"a.txt": "one\nmine\n"}, refuses=["a.txt"])
    model.script(call("str_replace", path="a.txt", oldStr="one", newStr="two"), "Done.")
    work(project, editor, "go")
    assert "The editor did not write a.txt: It is read-only." in model.last.text
    assert project.read("a.txt") == "one\n"


def test_a_buffer_that_lags_behind_a_command_does_not_undo_it(project, model):
    project.write("a.txt", "one\n")
    model.script(
        call("read_file", path="a.txt"),
        bash("echo command >>a.txt"),
        call("str_replace", path="a.txt", oldStr="one", newStr="two"),
        "Done.",
    )
    work(project, Buffered({"a.txt": "one\n"}), "go")
    assert project.read("a.txt") == "two\ncommand\n"


def test_files_are_named_as_the_editor_knows_them(project, model):
    class Exact(Buffered):
        async def read_text_file(self, path, **_):
            asked.add(path)
            return await super().read_text_file(path)

        async def write_text_file(self, path, content, **_):
            asked.add(path)
            await super().write_text_file(path, content)

    project.write("a.txt", "one\n")
    project.write("sub/b.txt")
    (link := project.path("~/link")).symlink_to(project.root)
    project.root, asked, editor = link, set(), Exact({"a.txt": "one\nmine\n"})
    model.script(
        call("read_file", path="sub/../a.txt"),
        call("str_replace", path="a.txt", oldStr="one", newStr="two"),
        "Done.",
    )
    work(project, editor, "go")
    updates = editor.of("tool_call") + editor.of("tool_call_update")
    locations = {at.path for update in updates for at in update.locations or ()}
    diffs = {b.path for update in updates for b in update.content or () if b.type == "diff"}
    assert asked == locations == diffs == {str(link / "a.txt")}


def test_a_buffer_that_cannot_be_written_does_not_take_an_edit_back(project, model):
    project.write("a.txt", "one\n")
    editor = Buffered({"a.txt": "one\nmine\n"})
    editor.capabilities = schema.ClientCapabilities(fs={"readTextFile": True})
    model.script(
        call("read_file", path="a.txt"),
        call("str_replace", path="a.txt", oldStr="one", newStr="two"),
        call("read_file", path="a.txt"),
        call("fs_append", path="a.txt", text="end\n"),
        "Done.",
    )
    work(project, editor, "go")
    assert project.read("a.txt") == "two\nmine\nend\n"
