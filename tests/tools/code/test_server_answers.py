"""The forms of answer that the protocol allows, beyond those that ty gives."""

import json
import random
import sys

import msgspec
import pytest

from hookline.tools.code.workspace_edit import WorkspaceEdit, planned_files
from tests.support import __path__ as support
from tests.support.script import call

FILES = {"main.x": "mod old;\r\nold::go()\r\n", "old/a.x": "\ufeffin old\r\n", "old/sub/b.x": "b"}


def span(line, start, end):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def edit(line, start, end, text="new"):
    return {"range": span(line, start, end), "newText": text}


@pytest.fixture
def uri(project):
    return lambda name: project.path(name).as_uri()


@pytest.fixture
def edits(uri):
    return lambda name, *edits: {"textDocument": {"uri": uri(name), "version": 1}, "edits": edits}


@pytest.fixture
def move(uri):
    return lambda old, new: {"kind": "rename", "oldUri": uri(old), "newUri": uri(new)}


@pytest.fixture
def ask(project):
    for name, text in FILES.items():
        project.write(name, text)

    def ask(operation, method, answer):
        answers = json.dumps({f"textDocument/{method}": answer})
        arguments = [f"{support[0]}/canned_language_server.py", answers]
        server = {"command": sys.executable, "args": arguments, "file_extensions": ["x"]}
        project.write("~/.kiro/settings/lsp.json", {"languages": {"x": server}})
        given = {"file_path": "main.x", "row": 1, "column": 5, "new_name": "new"}
        return project.results_of(call("code", operation=operation, **given))[0].text

    return ask


def files_of(project):
    paths = project.root.rglob("*.x")
    return {str(path.relative_to(project.root)): path.read_bytes().decode() for path in paths}


def test_a_rename_moves_a_folder_between_edits(project, ask, uri, edits, move):
    project.path("old/sub/b.x").chmod(0o755)
    steps = [
        edits("main.x", edit(1, 0, 3), edit(0, 4, 7), edit(0, 4, 7), edit(2, 0, 0, "end\n")),
        move("old", "new"),
        edits("new/a.x", edit(0, 3, 6)),
        {"kind": "create", "uri": uri("c.x")},
        edits("c.x", edit(0, 0, 0, "one "), edit(0, 0, 0, "two")),
    ]
    report = ask("rename_symbol", "rename", {"documentChanges": steps})
    assert "new/a.x: moved from old/a.x, renamed 1 place" in report
    assert files_of(project) == {
        "main.x": "mod new;\r\nnew::go()\r\nend\r\n",
        "new/a.x": "\ufeffin new\r\n",
        "new/sub/b.x": "b",
        "c.x": "one two",
    }
    assert project.path("new/sub/b.x").stat().st_mode & 0o777 == 0o755


def test_an_edit_that_does_not_fit_changes_nothing(project, ask, edits, move):
    project.rules(("deny", "fs_write", "locked.x"))
    faults = {
        "exists already": move("old/a.x", "old/sub/b.x"),
        "no such file": edits("gone.x", edit(0, 0, 1)),
        "overlap": edits("old/a.x", edit(0, 3, 6), edit(0, 4, 5)),
        "do not fit": edits("old/a.x", edit(0, 0, 3)),
        "not a file": {"textDocument": {"uri": "jdt://contents/A.class"}, "edits": []},
        "locked.x: not changed": move("old/a.x", "locked.x"),
        "not understood": {"kind": "swap"},
    }
    for why, step in faults.items():
        steps = [edits("main.x", edit(0, 4, 7)), step]
        report = ask("rename_symbol", "rename", {"documentChanges": steps})
        assert why in report
        assert files_of(project) == FILES


def test_a_rename_names_the_source_files_that_its_server_left_out(project, ask, edits):
    for name in ("secret.x", "ignored.x", "notes.txt"):
        project.write(name, "old")
    project.write("longer.x", "older bold")
    project.write("loud.x", "OLD")
    project.write(".gitignore", "ignored.x")
    project.rules(("deny", "fs_read", "secret.x"))
    steps = [edits("main.x", edit(0, 4, 7), edit(1, 0, 3)), edits("loud.x", edit(0, 0, 3))]
    assert ask("rename_symbol", "rename", {"documentChanges": steps}).splitlines() == [
        "loud.x: renamed 1 place",
        "main.x: renamed 2 places",
        "[The rename leaves out 1 file with the word 'old': old/a.x. "
        "Check whether it is the same symbol there.]",
    ]


def test_each_form_of_a_definition(ask, uri):
    location = {"uri": uri("main.x"), "range": span(1, 5, 7)}
    link = {"targetUri": uri("main.x"), "targetSelectionRange": span(1, 5, 7)}
    for answer in (location, [link, link]):
        assert ask("goto_definition", "definition", answer) == "main.x:2:6: old::go()"
    in_a_jar = location | {"uri": "jdt://contents/A.class"}
    assert ask("goto_definition", "definition", in_a_jar) == "jdt://contents/A.class:2:6"
    assert "mod old;" in ask("goto_definition", "definition", None)


def test_a_hover_in_parts(ask):
    contents = [{"language": "x", "value": "mod old"}, "", "The old way."]
    assert ask("get_hover", "hover", {"contents": contents}) == "mod old\n\nThe old way."


def test_many_references_are_cut_and_counted(ask, uri):
    places = [{"uri": uri("main.x"), "range": span(line, 0, 1)} for line in range(250)]
    lines = ask("find_references", "references", places).splitlines()
    assert (len(lines), lines[-1]) == (201, "[Stopped at 200 of 250 places.]")


@pytest.mark.parametrize("seed", range(3))
def test_edits_in_any_order_change_just_their_ranges(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "a.x"
    parts = ["old", "🛒", "é", "\t", "\f", "\u2028", "\n", "\r\n", "\r "]
    text, edits, line, units = "old", [edit(0, 0, 3, "🧾")], 0, 3
    for part in chance.choices(parts, k=500):
        if part == "old":
            edits.append(edit(line, units, units + 3, "🧾"))
        text, units = text + part, units + len(part.encode("utf-16-le")) // 2
        if part[0] in "\r\n":
            line, units = line + 1, part.count(" ")
    chance.shuffle(edits)
    path.write_bytes(text.encode())
    [file] = planned_files(msgspec.convert({"changes": {path.as_uri(): edits}}, WorkspaceEdit))
    assert file.text == text.replace("old", "🧾")
