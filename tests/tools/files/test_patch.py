import codecs
import difflib
import errno
import json
import os
import random
import shlex
import struct

import pytest

from hookline.core import journal
from hookline.core.errors import ToolError
from hookline.tools.files.patch_format import parse_patch
from hookline.tools.files.patch_hunks import apply_hunks
from tests.support.hooks import hook, install
from tests.support.script import bash, call


def patch(body):
    return f"*** Begin Patch\n{body}\n*** End Patch"


def apply(body):
    return call("apply_patch", patch=patch(body))


def patched(text, hunks):
    [file] = parse_patch(patch(f"*** Update File: a\n{hunks}"))
    return apply_hunks(text, file.hunks)


def files(project):
    return {p.name: p.read_text() for p in project.root.iterdir() if p.is_file()}


EVERY_KIND = (
    "*** Add File: new\n+n\n*** Update File: a\n@@\n-a\n+A\n*** Delete File: b\n"
    "*** Update File: c\n*** Move to: d\n@@\n-c\n+C"
)
BEFORE = {"a": "a\n", "b": "b\n", "c": "c\n"}


@pytest.fixture
def three(project):
    for name, text in BEFORE.items():
        project.write(name, text)
    return project


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        ("a\nb\n", " a\n-b\n+c", "a\nc\n"),
        ("A\n f\n x\nB\n f\n x\n", "@@ B\n@@  f\n- x\n+ y", "A\n f\n x\nB\n f\n y\n"),
        ("A\nx\ny\n", "@@ A\n-x\n+1\n@@ A\n-y\n+2", "A\n1\n2\n"),
        ("def f(a):\n x\n", "@@ def f\n- x\n+ y", "def f(a):\n y\n"),
        ("f\nx\n", "@@ f\n f\n-x\n+y", "f\ny\n"),
        ("x\ny\nx\n", "@@\n-x\n+z\n*** End of File", "x\ny\nz\n"),
        ("a\nb\n", "@@\n+z\n@@\n-a\n+A", "A\nb\nz\n"),
        ("a\nb\n", "@@ a\n+z", "a\nz\nb\n"),
        ("a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c", "a\n\nc\n"),
        ("a\nb\n", "-a\n+A\n\n@@\n-b\n+B", "A\nB\n"),
        ("\ta  \nb\n", " a\n-b\n+c", "\ta  \nc\n"),
        (" x\nx\n", "-x\n+y", " x\ny\n"),
        ("\u201ca\u201d \u2013 b\nc\n", ' "a" - b\n-c\n+d', "\u201ca\u201d \u2013 b\nd\n"),
        ("a\r\nb\r\nc\n", " a\n-b\n+x\n+y", "a\r\nx\r\ny\r\nc\n"),
        ("a\r\nb", " b\n+c", "a\r\nb\r\nc"),
        ("a\x0cb\n*** End Patch\n", " *** End Patch\n+c", "a\x0cb\n*** End Patch\nc\n"),
        ("", "+a", "a\n"),
        ("A\nx\nB\nx\nC\nx\n", "@@ -4 +4 @@ B\n-x\n+y", "A\nx\nB\ny\nC\nx\n"),
        ("x\na\nb\nc\nx\n", "@@ -9,1 +9,1 @@\n-x\n+y", "x\na\nb\nc\ny\n"),
        ("a\nb\n", "@@ -0,0 +1 @@\n+y\n@@ -1,0 +3 @@\n+z", "y\na\nz\nb\n"),
        ("A\nx\nx\n", "@@ A\n-x\n+1\n@@ A\n-x\n+2", "A\n1\n2\n"),
    ],
)
def test_a_hunk_finds_its_place(before, hunks, after):
    assert patched(before, hunks) == after


@pytest.mark.parametrize("second", ["@@ A\n-x\n+2", "@@ A\n+2", "@@ -2 +2 @@\n-x\n+2"])
def test_a_hunk_that_is_out_of_order_does_not_land_in_a_later_place(second):
    with pytest.raises(ToolError, match="for line 2 follows one that ends at line 4"):
        patched("A\nx\nB\nx\nC\nx\n", f"@@ B\n-x\n+1\n{second}")


def test_any_unified_diff_applies_though_its_lines_repeat():
    rng = random.Random(1)
    for _ in range(200):
        old = [f"line {rng.randint(1, 3)}" for _ in range(rng.randint(1, 30))]
        new = [x for line in old for x in rng.choice([[line]] * 6 + [[], [line, "+"], ["@@"]])]
        if hunks := list(difflib.unified_diff(old, new, n=rng.randint(0, 3), lineterm=""))[2:]:
            end = rng.choice(["\n", "\r\n"])
            before, after = ("".join(line + end for line in lines) for lines in (old, new))
            assert patched(before, "\n".join(hunks)) == after


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "first line"),
        ("*** Begin Patch\n*** Add File: a\n+x", "cut off"),
        (patch(""), "names no file"),
        (patch("*** Add File: a\nx"), "Line 3"),
        (patch("*** Update File: a"), "no lines"),
        (patch("*** Update File: a\n@@\nx"), "Line 4"),
        (patch("*** Rename File: a"), "Line 2"),
    ],
)
def test_a_malformed_patch_is_refused(text, message):
    with pytest.raises(ToolError, match=message):
        parse_patch(text)


def test_guards_see_each_file_as_an_ordinary_call(three):
    install(three, hook("PreToolUse", "cat >> ~/seen; echo >> ~/seen"))
    outer, *_ = three.results_of(apply(EVERY_KIND))
    assert files(three) == {"a": "A\n", "d": "C\n", "new": "n\n"}
    assert set(outer.changed) == {"new", "a", "b", "c", "d"}
    seen = [json.loads(line) for line in three.read("~/seen").splitlines() if line]
    names = [payload["tool_input"]["path"].rpartition("/")[2] for payload in seen]
    assert names == ["new", "a", "b", "d", "c"]


@pytest.mark.parametrize(
    ("capability", "name"), [*(("fs_write", n) for n in ("new", *"abcd")), ("fs_read", "c")]
)
def test_one_denied_file_stops_the_whole_patch(three, capability, name):
    three.rules(("deny", capability, name))
    assert three.results_of(apply(EVERY_KIND))[0].status == "refused"
    assert files(three) == BEFORE


@pytest.mark.parametrize(
    "last",
    [
        "*** Update File: new\n-missing",
        "*** Delete File: missing",
        "*** Update File: a\n*** Move to: e",
    ],
)
def test_one_failure_stops_the_whole_patch(three, last):
    outer, *_ = three.results_of(apply(f"{EVERY_KIND}\n{last}"))
    assert outer.text.startswith("No file was changed.")
    assert files(three) == BEFORE


@pytest.mark.parametrize("answers", [[True] * 5, [True, True, False]])
def test_each_file_is_approved(three, model, answers):
    model.script(apply(EVERY_KIND), "Done.")
    assert len(three.converse(answers=list(answers)).asked) == len(answers)
    assert (files(three) != BEFORE) == all(answers)


def test_a_move_cannot_uncover_a_file_that_a_2x_agent_may_not_read(three):
    three.agent(toolsSettings={"read": {"deniedPaths": ["c"]}})
    assert three.results_of(apply(EVERY_KIND), trust_workspace=True)[0].status == "refused"
    assert files(three) == BEFORE


def test_a_patch_needs_the_tools_that_it_stands_for(three):
    three.agent(tools=["fs_write"])
    [result] = three.results_of(apply(EVERY_KIND), trust_workspace=True)
    assert "delete_file" in result.text
    assert files(three) == BEFORE


def test_a_move_keeps_mode_mark_and_line_ends(project):
    project.write("a", codecs.BOM_UTF8 + b"x\r\ny\r\n").chmod(0o750)
    project.results_of(apply("*** Update File: a\n*** Move to: d/b\n-x\n+z"))
    assert project.path("d/b").read_bytes() == codecs.BOM_UTF8 + b"z\r\ny\r\n"
    assert project.path("d/b").stat().st_mode & 0o777 == 0o750
    assert not project.path("a").exists()


@pytest.mark.parametrize("exists", [False, True])
def test_a_private_file_stays_private_throughout_a_move(project, monkeypatch, exists):
    project.write("key", "private\n").chmod(0o600)
    if exists:
        project.write("moved", "public\n").chmod(0o644)
    modes = []

    def write_at(file, offset, data):
        modes.append(os.fstat(file.fileno()).st_mode & 0o777)
        journal.write_at(file, offset, data)

    monkeypatch.setattr("hookline.core.file_writer.write_at", write_at)
    project.results_of(apply("*** Update File: key\n*** Move to: moved"))
    assert (modes, files(project)) == ([0o600], {"moved": "private\n"})


def test_a_file_that_is_deleted_and_added_again_keeps_its_mode(project):
    project.write("a", "old\n").chmod(0o700)
    project.results_of(apply("*** Delete File: a\n*** Add File: a\n+new"))
    assert (project.read("a"), project.path("a").stat().st_mode & 0o777) == ("new\n", 0o700)


def metadata(path):
    status = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, status.st_mode, attributes


def share(path, kind="access"):
    """Let one more user read and write, but not the group. The mode then shows as 660."""
    entries = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", acl)
        os.setxattr(path, "user.note", b"kept")
    except (AttributeError, OSError):
        pytest.skip("This file system has no ACLs.")
    if os.geteuid() == 0:
        os.chown(path, 1000, 1001)


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("*** Update File: a\n*** Move to: new", "new"),
        ("*** Update File: a\n*** Move to: b", "b"),
        ("*** Delete File: a\n*** Add File: a\n+new", "a"),
    ],
)
def test_a_file_that_takes_anothers_place_gets_its_owner_acl_and_attributes(three, body, name):
    share(three.path("a"))
    before = metadata(three.path("a"))
    three.results_of(apply(body))
    assert metadata(three.path(name)) == before


def test_a_moved_file_does_not_take_up_the_acl_of_its_new_folder(three):
    three.path("shared").mkdir()
    share(three.path("shared"), "default")
    before = metadata(three.path("a"))
    three.results_of(apply("*** Update File: a\n*** Move to: shared/a"))
    assert metadata(three.path("shared/a")) == before


def test_a_move_that_loses_the_acl_does_not_open_the_file_to_its_group(three, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    share(three.path("a"))
    monkeypatch.setattr(os, "setxattr", unsupported)
    three.results_of(apply("*** Update File: a\n*** Move to: new"))
    assert three.path("new").stat().st_mode & 0o777 == 0o600


def test_a_failed_move_gives_the_overwritten_file_its_mode_back(three):
    three.path("a").chmod(0o600)
    three.path("b").chmod(0o664)
    clash = "*** Add File: x\n+x\n*** Add File: x/y\n+y"
    three.results_of(apply(f"*** Update File: a\n*** Move to: b\n{clash}"))
    assert (files(three), three.path("b").stat().st_mode & 0o777) == (BEFORE, 0o664)


ADD = patch("*** Add File: a\n+$HOME's")


@pytest.mark.parametrize(
    "step",
    [
        bash(f"cd 'd e' && apply_patch <<'EOF'\n{ADD}\nEOF\n"),
        bash(f"applypatch <<PATCH\n{ADD}\nPATCH", cwd="d e"),
        bash(f"apply_patch {shlex.quote(ADD)}", cwd="d e"),
        bash(f"set -e\ncd 'd e'\napply_patch <<'EOF'\n{ADD}\nEOF  \n"),
        bash(f"cd 'd e'; cat <<'EOF' | apply_patch\n{ADD}\nEOF"),
        call("apply_patch", command=["apply_patch", ADD], workdir="d e"),
        call("apply_patch", input=f"apply_patch <<'EOF'\n{ADD}\nEOF", workdir="d e"),
        call("shell", command=["apply_patch", ADD], workdir="d e"),
        call("shell", cmd=["bash", "-lc", f'apply_patch <<"EOF"\n{ADD}\nEOF'], workdir="d e"),
    ],
)
def test_a_patch_in_the_shell_is_applied_as_one(project, step):
    project.write("d e/other")
    assert [result.name for result in project.results_of(step)] == ["apply_patch", "fs_write"]
    assert project.read("d e/a") == "$HOME's\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [("", "touch b"), ("touch 'b' && ", ""), ("touch b\n", "touch c"), ("cd missing && ", "")],
)
def test_a_command_with_a_patch_is_never_run_in_part(project, before, after):
    [result] = project.results_of(bash(f"{before}apply_patch <<'EOF'\n{ADD}\nEOF\n{after}"))
    assert (result.status, list(project.root.iterdir())) == ("invalid", [])


def test_a_command_that_only_quotes_a_patch_runs(project):
    text = f"x\napply_patch <<'EOF'\n{ADD}\nEOF\n"
    project.results_of(
        bash(f"cat > a <<'END'\n{text}END"), bash(f"printf %s {shlex.quote(text)} >b")
    )
    assert files(project) == {"a": text, "b": text}


def test_a_new_file_may_end_with_the_end_marker():
    assert parse_patch(patch("*** Add File: a\n+x\n*** End of File"))[0].text == "x\n"


@pytest.mark.parametrize(("second", "after"), [("x", "y\n"), ("missing", "a\n")])
def test_edits_are_made_in_order_or_not_at_all(three, second, after):
    edits = [{"oldStr": "a", "newStr": "x"}, {"oldStr": second, "newStr": "y"}]
    three.results_of(call("str_replace", path="a", edits=edits))
    assert three.read("a") == after


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(("name", "is_offered"), [("gpt-5.6-sol", True), ("m", False)])
def test_gpt_models_are_offered_patches_within_the_bound_of_the_first_request(
    project, api, name, is_offered
):
    project.use_api(api, name)
    request = project.first_request()
    assert ("apply_patch" in request.tools) == is_offered
    assert len(json.dumps(request.body, separators=(",", ":")).encode()) < 7000
