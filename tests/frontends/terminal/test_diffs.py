import random
import re
from pathlib import Path

import pytest
from rich.cells import cell_len
from rich.console import Console

from hookline.core.tool import Change
from hookline.frontends.terminal.diffs import change_rows, patch_rows
from hookline.frontends.terminal.printer import Printer
from tests.support.script import bash, call


def rows_of(before, after, name="a.py"):
    return list(change_rows(Change(Path("/", name), before, after)))


def marked(row):
    return "|".join(
        match[0]
        for match in re.finditer(
            "[^\0]+",
            "".join(
                part.text if part.style and part.style.reverse else "\0"
                for part in row.render(Console())
            ),
        )
    )


def colour_of(row, word):
    colour = row.get_style_at_offset(Console(), row.plain.index(word)).color
    return colour and colour.name


@pytest.mark.parametrize(
    ("before", "after", "marks"),
    [
        ("x = f(a, 1)", "x = f(b, 1)", ["a", "b"]),
        ("x = f(a, 1)", "# A note.\nx = f(a, 2)", ["1", "", "2"]),
        ("it is very old, I think", "it is quite new, I think", ["very old", "quite new"]),
        ("合計を計算する", "合計を表示する", ["計算", "表示"]),
        ("\tx = 1", "  x = 1", ["    ", "  "]),
        ("x = 1", "x = 1 ", ["", " "]),
        ("import os", "print(3)", ["", ""]),
    ],
)
def test_the_changed_words_are_marked(before, after, marks):
    assert [marked(row) for row in rows_of(before, after)] == marks


def test_a_hunk_that_starts_inside_a_string_has_the_right_colours():
    start = '"""\n' + "if so\n" * 9 + '"""\n'
    rows = rows_of(start + "pass\n", start + "return 1\n")
    assert [colour_of(rows[0], "if"), colour_of(rows[-2], "pass")] == ["green", "red"]
    assert colour_of(rows[-1], "return") == "magenta"


@pytest.mark.parametrize("seed", range(30))
def test_every_row_has_the_number_of_its_line(seed):
    chance = random.Random(seed)
    kinds = ["", "-- a", "++ b", "@@ -1 +1 @@", "\\ c", "d\fe", "f\u2028g", "日本", '"""', "h = 1"]
    old = chance.choices(kinds, k=120)
    new = list(old)
    for _ in range(4):
        at = chance.randrange(len(new))
        new[at : at + chance.randrange(3)] = ["new", *chance.choices(kinds, k=chance.randrange(3))]
    end = chance.choice(["\n", "\r\n"])
    rows = rows_of(end.join(old) + end, end.join(new) + end)
    assert rows
    for row in (row.plain for row in rows if row.plain.strip() != "⋮"):
        number, sign, code = re.fullmatch(r" *(\d+) (.)(.*)", row).groups()
        assert code == (old if sign == "-" else new)[int(number) - 1].replace("\f", "\\x0c")


def test_a_patch_names_each_file_once_and_keeps_its_notes():
    patch = (
        "2 files\n\ndiff --git a/b/x y b/b/x y\n--- a/b/x y\n+++ b/b/x y\n@@ -9 +9 @@\n--- a\n"
        "\\ No newline at end of file\n+b\ndiff --git a/i b/i\nBinary files a/i and b/i differ"
    )
    assert "\n".join(row.plain for row in patch_rows(patch)) == (
        "2 files\n\nb/x y\n9 --- a\n  \\ No newline at end of file\n9 +b\n\n"
        "i\nBinary files a/i and b/i differ"
    )


def test_paths_are_relative_in_an_approval_a_result_and_the_diff_command(project, model, terminal):
    project.write("src/a.py", "x = 0\n" * 9 + "name = '日本' + old\n")
    path = str(project.path("src/a.py"))
    model.script(call("str_replace", path=path, oldStr="old", newStr="new"), "Done.")
    screen = terminal("chat", "go")
    diff = r"src/a.py\n 7  x = 0\n.*\n10 -name = '日本' \+ old\n10 \+name = '日本' \+ new\n"
    screen.wait_for(rf"\nEdit {diff}.*Allow\?")
    screen.send("y")
    screen.wait_for("✓ Edit src/a.py\n.*Done")
    screen.say("/diff")
    screen.wait_for(rf"\n\n{diff}")
    assert path not in screen.text.replace("\n", "")
    assert "\x1b[7;32mnew" in screen.raw


def test_paths_are_still_shown_after_a_command_deletes_the_folder(project, model, terminal):
    note = project.write("~/note", "a\n")
    model.script(bash('rmdir "$PWD"'), call("read_file", path=str(note)), "Done.")
    screen = terminal("chat", "--trust-all-tools", "go")
    screen.wait_for("✓ Read ~/note.*Done")
    assert not project.root.exists()


def drawn(before, after, width=80, **options):
    pieces = []
    hidden = Printer(pieces.append, lambda: width).diff(
        Change(Path("/a"), before, after), **options
    )
    return re.sub(r"\x1b\[[\d;]*m", "", "".join(pieces)).splitlines(), hidden


@pytest.mark.parametrize("seed", range(10))
def test_a_long_line_goes_on_beside_the_gutter_and_loses_nothing(seed):
    chance = random.Random(seed)
    line, width = "".join(chance.choices("ab 合計", k=300)), chance.randint(12, 100)
    (first, *rest), hidden = drawn(None, f"{line}\n", width, margin="  ")
    assert (first[:5], {row[:5] for row in rest}, hidden) == ("  1 +", {"     "}, 0)
    assert "".join(row[5:] for row in (first, *rest)) == line
    assert all(cell_len(row) < width for row in (first, *rest))


def test_a_minified_line_is_folded_like_many_lines():
    rows, hidden = drawn(None, f"a\n{'x' * 9000}\nb\n", most=40)
    assert (len(rows), hidden) == (40, 2)


@pytest.mark.parametrize(
    ("before", "after", "note"),
    [
        (None, "", "A new, empty file."),
        ("", None, "An empty file is deleted."),
        ("a\r\n", "a\n", "Only line endings change."),
        ("a\n", "a\n", "Nothing changes."),
    ],
)
def test_a_change_without_lines_says_what_it_is(before, after, note):
    assert drawn(before, after) == ([note], 0)
