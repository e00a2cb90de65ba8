import os

import pytest

from hookline.core.frontend import Approval
from hookline.core.secrets import MASK
from hookline.tools.files.text_file import MAX_EDIT_BYTES
from tests.support.project import KEY
from tests.support.script import bash, call

READ = call("read_file", path="f")
BOM = b"\xef\xbb\xbf"


def replace(old, new, path="f", **more):
    return call("str_replace", path=path, oldStr=old, newStr=new, **more)


def write(text, path="f"):
    return call("fs_write", path=path, text=text)


def append(text, path="f"):
    return call("fs_append", path=path, text=text)


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        (b"1\r\n2\r\n3\r\n4\r\n", replace("2\n3", "b\nc\nd"), b"1\r\nb\r\nc\r\nd\r\n4\r\n"),
        (b"1\n2\r\n3\n4\r\n", replace("2\n3\n", "b\nc\n"), b"1\nb\r\nc\n4\r\n"),
        (b"a a\na", replace("a", r"\1", replace_all=True), b"\\1 \\1\n\\1"),
        (b"caf\xe9 = 1\n", replace("caf\ufffd = 1", "caf\ufffd = 2"), b"caf\xe9 = 2\n"),
        (BOM + b"a\r\n", write("b\nc\n"), BOM + b"b\r\nc\r\n"),
        (BOM + b"a\n", write("\ufeffb\n"), BOM + b"b\n"),
        (b"a\r\nb\nc\xe9\n", write("a\nx\nc\ufffd\n"), b"a\r\nx\nc\xe9\n"),
        (b"a\n", write(""), b""),
        (b"a\r\n", append("b\n"), b"a\r\nb\r\n"),
        (b"a", append("b"), b"ab"),
        ("a\n".encode("utf-16"), append("é\n"), "a\né\n".encode("utf-16")),
    ],
)
def test_an_edit_keeps_the_conventions_of_the_file(project, before, edit, after):
    path = project.write("f", before)
    (result,) = project.results_of(edit)
    assert (result.status, path.read_bytes()) == ("ok", after)


def test_spaces_for_a_tab_are_applied_and_reported_unless_two_recipes_fit(project):
    makefile = "a:\n\tcc a.c\n\tstrip out\nb:\n\tcc b.c\n\tstrip out\n"
    project.write("f", makefile)

    ambiguous, unique = project.results_of(
        replace("    strip out", "    true"), replace("    cc a.c", "    cc -O2 a.c\n    ls")
    )

    assert ambiguous.status == "failed"
    assert "ignoring whitespace: lines 3, 6" in ambiguous.text
    assert "line 2. oldStr differed in whitespace" in unique.text
    assert project.read("f") == makefile.replace("cc a.c", "cc -O2 a.c\n\tls")


@pytest.mark.parametrize("mode", [0o755, 0o600, 0o2775])
def test_a_link_stays_a_link_and_the_mode_is_kept(project, mode):
    target = project.write("real/script", "a\n")
    target.chmod(mode)
    project.path("f").symlink_to("real/script")

    project.results_of([write("b\n"), append("c\n"), replace("b", "d")])

    assert project.path("f").is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o7777) == ("d\nc\n", mode)
    assert os.listdir(target.parent) == ["script"]


@pytest.mark.parametrize("edit", [write, append])
def test_a_missing_file_is_created_with_its_folders(project, edit):
    project.results_of(edit("é\r\nb\r\n", "a/b/c.txt"))
    assert project.read("a/b/c.txt") == "é\r\nb\r\n"


@pytest.mark.parametrize(
    "blind", [write("mine"), write("mine", "missing/../f"), call("delete_file", path="f")]
)
def test_a_file_changed_since_it_was_read_is_not_lost(project, blind):
    project.write("f", "before")

    def after_the_user_edits(_):
        project.write("f", "theirs")
        return blind

    _, refused = project.results_of(READ, after_the_user_edits)

    assert "has changed since you read it" in refused.text
    assert project.read("f") == "theirs"


def test_a_partial_edit_keeps_unseen_changes_and_only_a_read_allows_overwriting(project):
    project.write("f", "a\n")

    _, _, edited, refused, _, _, first, second = project.results_of(
        *(READ, bash("echo b >> f"), replace("a", "c"), write("lost")),
        *(call("read_file", path="./f"), bash("touch f"), write("1"), write("2")),
    )

    assert "other changes since you read it, which were kept" in edited.text
    assert [result.status for result in (refused, first, second)] == ["failed", "ok", "ok"]
    assert project.read("f") == "2"


def test_a_hidden_key_is_not_overwritten_with_its_mask(project):
    project.write("f", f"KEY={KEY}\nA=1\n")

    read, refused, _ = project.results_of(READ, write(f"KEY={MASK}\nA=2\n"), replace("A=1", "A=3"))

    assert read.text == f"1\tKEY={MASK}\n2\tA=1"
    assert "would lose the key" in refused.text
    assert project.read("f") == f"KEY={KEY}\nA=3\n"


def test_what_cannot_be_edited_is_explained_and_left_alone(project):
    project.write("folder/binary", b"a\0b")
    project.write("huge", b"a" * (MAX_EDIT_BYTES + 1))
    os.mkfifo(project.path("pipe"))
    project.path("loop").symlink_to("loop")
    cases = [
        (replace("a", "b", "missing"), "missing: No such file"),
        (replace("a", "b", "folder/binary"), "binary file"),
        (append("a", "huge"), "over 16 MiB"),
        (write("a", "folder"), "folder: Is a directory"),
        (write("a", "new/"), "names a folder"),
        (write("a", "huge/below"), "Not a directory"),
        (write("a", "pipe"), "Not a regular file"),
        (write("a", "loop"), "symbolic links"),
        (write("a", "nul\0"), "NUL"),
        (call("delete_file", path="folder"), "is a folder"),
        (call("delete_file", path="missing"), "No such file"),
    ]

    results = project.results_of([step for step, _ in cases])

    for result, (_, why) in zip(results, cases, strict=True):
        assert result.status != "ok"
        assert why in result.text
    assert sorted(os.listdir(project.root)) == ["folder", "huge", "loop", "pipe"]


def test_deleting_a_link_leaves_its_target(project):
    project.write("folder/kept")
    project.write("file")
    project.path("link").symlink_to("folder")
    project.results_of([call("delete_file", path="link"), call("delete_file", path="file")])
    assert (os.listdir(project.root), os.listdir(project.path("folder"))) == (["folder"], ["kept"])


@pytest.mark.parametrize(
    ("encoding", "word", "old"),
    [
        ("shift_jis", "アイコン", "A"),
        ("shift_jis", "表", "\\"),
        ("gbk", "丄", "A"),
        ("big5", "功", "\\"),
        ("gb18030", "ß", "0"),
    ],
)
def test_half_of_a_character_is_never_matched(project, encoding, word, old):
    path = project.write("f", f"// {word}\nint {old};\n".encode(encoding))
    refused, _ = project.results_of(
        replace(old, "count", replace_all=True), replace(f"int {old}", "int count")
    )
    assert "half of a character" in refused.text
    assert path.read_bytes().decode(encoding) == f"// {word}\nint count;\n"


def test_half_of_a_character_is_not_rewritten(project):
    path = project.write("f", "ア = A\n".encode("shift_jis"))
    (result,) = project.results_of(write("\ufffdcount = count\n"))
    assert (result.status, path.read_bytes().decode("shift_jis")) == ("failed", "ア = A\n")


LOOK_ALIKES = [
    ("9.41\u202fAM", "9.41 AM"),
    ("it\u2019s", "it's"),
    ("cafe\u0301", "caf\xe9"),
    ("caf\xe9", "cafe\u0301"),
    ("a b", "a\xa0b"),
]


@pytest.mark.parametrize(("real", "typed"), LOOK_ALIKES)
def test_look_alike_names_and_text_find_their_one_match(project, real, typed):
    path, name = project.write(f"{real}/{real}", f"x\r\n{real} = 1\r\n"), f"{typed}/{typed}"
    results = project.results_of(
        call("read_file", path=name),
        call("list_directory", path=typed),
        call("grep_search", query="x", path=typed),
        replace(f"x\n{typed} = 1", f"x\n{typed} = 2", name),
        append("y\n", name),
        write("", f"{typed}/new"),
        call("file_search", query=name),
    )
    assert results[-1].text == f"{real}/{real}"
    assert {result.status for result in results} == {"ok"}
    assert "<U+" in results[3].text
    assert path.read_bytes().decode() == f"x\r\n{real} = 2\r\ny\r\n"
    assert (os.listdir(project.root), set(os.listdir(path.parent))) == ([real], {real, "new"})


def test_several_look_alikes_are_spelled_out(project):
    project.write("a\xa0b", "a\xa0b a\u202fb")
    project.write("a\u202fb")
    for result in project.results_of(write("", "a b"), replace("a b", "c", "a\xa0b")):
        assert result.status != "ok"
        assert "a<U+00A0>b" in result.text
        assert "a<U+202F>b" in result.text
    assert len(os.listdir(project.root)) == 2


def test_the_rules_judge_the_name_on_disk(project):
    project.write(".kiroignore", "my\xa0key\n")
    project.write("my\xa0key", "secret")
    (result,) = project.results_of(call("read_file", path="my key"))
    assert result.status == "refused"


@pytest.mark.parametrize(
    ("first", "is_said"), [(bash("true"), True), (append("c\n"), True), (READ, False)]
)
def test_overwriting_a_file_that_was_never_read_is_said(project, first, is_said):
    project.write("f", "a\nb\nc\n")
    project.model.script(first, write("c\nc\n"), "Done.")
    seen = project.converse(answers=[Approval(granted=True)] * 2)
    for text in (seen.asked[-1].reason, seen.results[-1].text):
        assert ("never read, with 2 lines lost" in text) == is_said


@pytest.mark.parametrize(
    ("target", "left"), [("c", "c"), ("a b", "a\xa0b"), ("a\u202fb", "a\xa0b")]
)
def test_a_patch_moves_a_look_alike_and_never_loses_it(project, target, left):
    project.write("a\xa0b", "1\n")
    patch = (
        f"*** Begin Patch\n*** Update File: a b\n*** Move to: {target}\n@@\n 1\n+2\n*** End Patch"
    )
    project.results_of(call("apply_patch", patch=patch))
    assert os.listdir(project.root) == [left]
