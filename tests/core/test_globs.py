import random
from fnmatch import fnmatchcase

import pytest

from hookline.core.globs import IgnoreFile, expand_braces, glob_covers, ignore_lines


@pytest.mark.parametrize(
    ("pattern", "fits", "misses"),
    [
        ("*.py", "a/b.py", "a/b.pyc"),
        ("*.{c,h}", "a.h", "a.ch"),
        ("{a,{b,c}}.txt", "c.txt", "d.txt"),
        ("src/*.py", "src/a.py", "lib/src/a.py"),
        ("src/**/*.py", "src/a.py", "a.py"),
        ("./a.py", "a.py", "src/a.py"),
        ("build", "x/build/y/z", "builder"),
        ("build/", "build/x", "build"),
        ("#*#", "#a#", "a"),
        ("!a", "!a", "a"),
        ("a?b", "a\nb", "a/b"),
    ],
)
def test_what_a_glob_covers(pattern, fits, misses):
    assert glob_covers(pattern, fits)
    assert not glob_covers(pattern, misses)


def test_braces_expand_up_to_a_limit():
    assert len(expand_braces("{a,b}" * 10)) == 1024
    with pytest.raises(ValueError, match="more than 1024"):
        expand_braces("{a,b}" * 11)


def test_many_stars_match_as_they_should_and_without_exponential_time():
    assert not glob_covers("*a" * 20 + "*c", "a" * 200)
    rng = random.Random(3)
    for _ in range(500):
        pattern = "*".join(rng.choice(["a", "b", "ab", "?", "[ab]"]) for _ in range(5))
        name = "".join(rng.choices("abc", k=rng.randint(4, 12)))
        assert glob_covers(pattern, f"d/{name}") == fnmatchcase(name, pattern), (pattern, name)


def test_the_quick_test_never_rules_out_a_path_that_a_line_matches():
    rng = random.Random(4)
    # There is no set such as `[!a]`: pathspec lets it match a slash, and git does not.
    pieces = ["a", "b", "*", "**", "?", "/", "/", "[ab]", "!", " ", "\\", "\r"]
    names = ["a", "b", "ab", "!", " ", "a\r", "a\nb"]
    matches = 0
    for _ in range(1000):
        lines = ignore_lines(["".join(rng.choices(pieces, k=rng.randint(1, 5)))])
        file = IgnoreFile(lines)
        for _ in range(20):
            path = "/".join(rng.choices(names, k=rng.randint(1, 3)))
            if any(line.fits(path, is_folder=True) for line in lines):
                matches += 1
                assert file.may_match(path), (lines[0].text, path)
    assert matches > 1000
