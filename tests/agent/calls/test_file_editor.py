import asyncio
import os
import threading

import pytest

from hookline.agent.calls.file_editor import ChangeError, FileEditor
from hookline.core.file_writer import FileWriter
from hookline.core.secrets import Secrets
from hookline.core.tool import Edited, FileChange
from hookline.tools.files.seen import SeenFiles
from tests.support.script import call


def appending(path, text):
    return FileChange(path, lambda before: Edited((before or "") + text, "Done."))


def editor_of(root):
    writer = FileWriter(root.with_name(f"{root.name}-recovery"))
    return FileEditor(root, SeenFiles(), Secrets({}, []), writer)


def apply(root, *changes):
    return asyncio.run(editor_of(root).apply(changes))


def tree(root):
    return {
        str(path.relative_to(root)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


def test_each_change_sees_those_before_it(tmp_path):
    a, b, link = tmp_path / "a", tmp_path / "b", tmp_path / "link"
    a.write_text("0")
    b.write_text("old")
    link.symlink_to(a)
    replace_b = FileChange(b, None), appending(b, "new")
    apply(tmp_path, appending(a, "1"), appending(link, "2"), *replace_b, FileChange(link, None))
    assert (a.read_text(), b.read_text()) == ("012", "new")
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_a_failure_in_the_middle_of_writing_undoes_everything(tmp_path):
    (tmp_path / "script").write_bytes(b"\xef\xbb\xbfa\r\n")
    (tmp_path / "script").chmod(0o750)
    (tmp_path / "binary").write_bytes(b"\0\1")
    (tmp_path / "link").symlink_to("script")
    before = tree(tmp_path)
    with pytest.raises(ChangeError, match="new/deep/file/below") as raised:
        apply(
            tmp_path,
            appending(tmp_path / "script", "b"),
            FileChange(tmp_path / "binary", None),
            FileChange(tmp_path / "link", None),
            appending(tmp_path / "new/deep/file", "x"),
            appending(tmp_path / "new/deep/file/below", "x"),
            appending(tmp_path / "never", "x"),
        )
    assert raised.value.index == 4
    assert tree(tmp_path) == before


def test_a_move_between_two_names_of_one_file_is_refused(tmp_path):
    (tmp_path / "a").write_text("kept")
    (tmp_path / "link").symlink_to("a")
    with pytest.raises(ChangeError, match="written and then deleted"):
        apply(tmp_path, appending(tmp_path / "link", "!"), FileChange(tmp_path / "a", None))
    assert (tmp_path / "a").read_text() == "kept"


def test_the_event_loop_runs_while_an_edit_is_worked_out(tmp_path):
    loop_has_run = threading.Event()

    async def main():
        loop = asyncio.get_running_loop()

        def edit(_):
            loop.call_soon_threadsafe(loop_has_run.set)
            return Edited(str(loop_has_run.wait(30)), "")

        editor = editor_of(tmp_path)
        await editor.apply([FileChange(tmp_path / "a", edit)])

    asyncio.run(main())
    assert (tmp_path / "a").read_text() == "True"


def test_a_repetitive_file_keeps_its_one_crlf(project):
    lines = [f"row {number % 150}\n" for number in range(12_000)]
    new = ["first\n", *lines[1:-1], "last\n"]
    project.write("f", "".join(lines[:6000]) + "row 0\r\n" + "".join(lines[6001:]))
    project.results_of(call("fs_write", path="f", text="".join(new)))
    assert project.read("f") == "".join(new[:6000]) + "row 0\r\n" + "".join(new[6001:])


@pytest.mark.parametrize("resume", ["flag", "command"])
@pytest.mark.parametrize("between", ["nothing", "checkpoint", "fork", "/clear", "/rewind 1"])
def test_a_resumed_session_knows_which_files_it_has_seen(project, model, between, resume):
    project.write("changed", "old")
    project.write("same", "old")
    reads = [call("read_file", path=name) for name in ("changed", "same")]
    model.script(
        reads, "word " * 3000, *["Done."] * (4 if between in ("checkpoint", "fork") else 3)
    )
    commands = [between] if between.startswith("/") else []
    if between in ("checkpoint", "fork"):
        project.configure({"compaction.mode": between, "compaction.excludeContextWindowPercent": 0})
        commands = ["/compact"]
    project.converse("read", "two", "three", "four", *commands)
    if between in ("checkpoint", "fork"):
        checkpoint = project.log()[-1]
        assert checkpoint["type"] == "checkpoint"
        assert "result" not in [message["type"] for message in checkpoint["tail"]]

    project.write("changed", "the user's work")
    session = project.latest_log().stem
    model.script([call("fs_write", path=name, text="new") for name in ("changed", "same")], "Ok.")
    if resume == "flag":
        project.chat("-a", "--resume-id", session, "write")
    else:
        project.converse(f"/chat resume {session}", "write", trust_all_tools=True)
    assert (project.read("changed"), project.read("same")) == ("the user's work", "new")
