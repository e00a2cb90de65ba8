import codecs
import random

import pytest

from hookline.core.errors import ToolError
from hookline.tools.files.splice import replace_text
from hookline.tools.files.text_file import TextFile, open_text


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("a  \nb\n", "a\nb", "a\nc", "a  \nc\n"),
        ("x  =  1\n", "x = 1", "x = 2", "x = 2\n"),
        ("\tif a:\n\t\tb\n", "    if a:\n        b", "    if a:\n        if c:\n            b",
         "\tif a:\n\t\tif c:\n\t\t\tb\n"),
        ("    a\n", "\ta", "\tif b:\n\t\ta", "    if b:\n        a\n"),
        ("    a\n    b\n", "a\nb", "a\nc\nb", "    a\n    c\n    b\n"),
        ("\ta\n", "    a\n", "    a\nb:\n    c\n", "\ta\nb:\n\tc\n"),
        (f"{' ' * 12}a\n{' ' * 12}b\n", f"{' ' * 8}a\n{' ' * 8}b\n", f"{' ' * 8}a\n    c\n",
         f"{' ' * 12}a\n{' ' * 8}c\n"),
        ("\ta\r\n\tb\r\n", "  a\n", "", "\tb\r\n"),
        ("\ta\xa0b\n", "  a\xa0b", "  c", "\tc\n"),
    ],
)  # fmt: skip
def test_a_whitespace_mismatch_follows_the_file(text, old, new, expected):
    spliced = replace_text(text, old, new)
    assert (spliced.text, spliced.relaxed) == (expected, True)


@pytest.mark.parametrize(
    ("text", "old", "new", "why"),
    [
        ("a\n", "", "b", "empty"),
        ("a\n", "a", "a", "the same"),
        ("a\nb\na\n", "a", "c", "lines 1, 3"),
        ("aaa\n", "aa", "b", "more than one place"),
        ("max = 1\n", "x  = 1", "x = 2", "not found"),
        ("x = 10\n", "x  = 1", "x = 2", "not found"),
        ("a b\n", "a  b", "a b", "Nothing would change"),
        ("a\nb\nreturn total\nc\n", "return totals", "x", "nearest lines are:\n2\tb\n3\treturn"),
        ("", "a", "b", "Nothing in the file is similar"),
        ("caf\udce9 a\n", "a\n", "é\n", "not UTF-8"),
    ],
)
def test_a_doubtful_edit_is_refused(text, old, new, why):
    with pytest.raises(ToolError, match=why):
        replace_text(text, old, new)


def test_an_exact_match_wins_over_a_loose_one():
    assert replace_text("a  b\na b\n", "a b", "c").text == "a  b\nc\n"


def test_an_inserted_line_ends_like_the_one_before():
    assert replace_text("a\nb\r\nc\r\n", "a\nb\nc", "a\nb\nx\nc").text == "a\nb\r\nx\r\nc\r\n"


@pytest.mark.parametrize(
    ("mark", "encoding", "letters"),
    [
        (b"", "utf-8", "é😀\u2028\ufffd"),
        (codecs.BOM_UTF8, "utf-8", "é日"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "é😀"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "é😀"),
        (codecs.BOM_UTF32_LE, "utf-32-le", "é😀"),
        (b"", "latin-1", "é°ñ\xa0"),
        (b"", "shift_jis", "日本語表"),
        (b"", "gbk", "中文字"),
    ],
)
def test_text_copied_from_a_read_changes_only_the_bytes_meant(tmp_path, mark, encoding, letters):
    rng, path = random.Random(encoding), tmp_path / "file"
    for _ in range(100):
        lines = [
            rng.choice(["", "\t", "  "])
            + f"<{number}>"
            + "".join(rng.choices(letters + "ab \t\f\\", k=rng.randrange(6)))
            + rng.choice(["\n", "\r\n"])
            for number in range(rng.randint(1, 8))
        ]
        before = "".join(lines) + rng.choice(["", "no line end"])
        path.write_bytes(mark + before.encode(encoding))
        first, target, last = sorted(rng.choices(range(len(lines)), k=3))
        with open_text(path) as shown:
            old = "".join(list(shown)[first : last + 1]).replace("\r\n", "\n")

        file = TextFile.read(path)
        spliced = replace_text(file.text, old, old.replace(f"<{target}>", "edited"))

        expected = before.replace(f"<{target}>", "edited")
        assert file.encode(spliced.text) == mark + expected.encode(encoding)


@pytest.mark.parametrize("line", ["a = 1\n", "a  = 1\n"])
def test_a_long_match_at_the_end_of_a_repetitive_file_is_found(line):
    spliced = replace_text("a = 1\n" * 12_000 + "end\n", line * 500 + "end", "z")
    assert spliced.text == "a = 1\n" * 11_500 + "z\n"
