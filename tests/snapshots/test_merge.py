import random
import shutil
import subprocess

import pytest

from hookline.snapshots.merge import merged


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (b"a\nb\nc\n", b"A\nb\nc\n", b"a\nb\nC\n", b"A\nb\nC\n"),
        (b"a\r\nb\r\nc", b"\xff\r\nb\r\nc", b"a\r\nb\r\nc\r\n", b"\xff\r\nb\r\nc\r\n"),
        (b"a\nb\nc\n", b"A\nb\nC\n", b"A\nb\nc\n", b"A\nb\nC\n"),
        (b"a\nb\n", b"A\nb\n", b"a\nB\n", None),
        (b"a\n", b"a\nb\n", b"a\nc\n", None),
        (b"", b"a\n", b"b\n", None),
    ],
)
def test_changes_merge_unless_they_overlap_or_touch(base, ours, theirs, expected):
    assert merged(base, ours, theirs) == expected


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_random_merges_agree_with_git(tmp_path):
    rng = random.Random(1)
    base = [b"line %d\n" % number for number in range(14)]

    def edited(mark):
        lines = base.copy()
        for number in range(rng.randint(1, 2)):
            start = rng.randint(0, len(lines))
            new = [b"%s %d %d\n" % (mark, number, i) for i in range(rng.randint(0, 2))]
            lines[start : start + rng.randint(0, 2)] = new
        return b"".join(lines)

    for _ in range(150):
        sides = {"ours": edited(b"ours"), "base": b"".join(base), "theirs": edited(b"theirs")}
        for name, data in sides.items():
            (tmp_path / name).write_bytes(data)
        command = ["git", "merge-file", "-p", *sides]
        git = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert merged(sides["base"], sides["ours"], sides["theirs"]) == (
            None if git.returncode else git.stdout
        ), sides
