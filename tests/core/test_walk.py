import os
import random
import shutil
import subprocess

import pytest

from hookline.core.walk import walk_files

FOLDERS = ["a", "b", "build", ".hidden", "two words"]
FILES = ["x", "y.py", "z.log", "keep.log", ".env", "é.txt", "1"]
PIECES = [*FOLDERS, *FILES, "*", "**", "*.log", "?", "[a-b]", "[!a]*", "b*", "*.*"]


def output_of(folder, *command):
    environ = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(command, cwd=folder, env=environ, capture_output=True)
    assert not done.stderr
    return sorted(filter(None, os.fsdecode(done.stdout).split("\0")))


def git(folder, *arguments):
    config = ("-c", "init.defaultBranch=main", "-c", "user.name=T", "-c", "user.email=t@t.test")
    return output_of(folder, "git", *config, *arguments)


def by_git(folder):
    return git(folder, "ls-files", "-coz", "--exclude-standard")


def by_ripgrep(folder):
    return output_of(folder, "rg", "--files", "--null", "--hidden", "--glob=!.git")


def walked(folder):
    return sorted(os.path.relpath(path, folder) for path in walk_files(folder))


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def random_rules(rng):
    return "".join(
        rng.choice(["", "", "!"])
        + rng.choice(["", "", "/"])
        + "/".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 3])))
        + rng.choice(["\n", "\n", "/\n", "\r\n", " \n"])
        for _ in range(rng.randint(1, 5))
    )


def random_repositories(root, seed):
    """One random tree, under one random set of ignore files after another."""
    rng = random.Random(seed)
    git(root, "init", "-q")
    folders = [root.joinpath(*rng.choices(FOLDERS, k=rng.randrange(4))) for _ in range(60)]
    for folder in folders:
        write(folder / rng.choice(FILES))
    ignore_files = [folder / ".gitignore" for folder in (root, *folders[:5])]
    for _ in range(15):
        for path in (root / ".git/info/exclude", *ignore_files):
            write(path, random_rules(rng))
        yield {str(path): path.read_bytes() for path in ignore_files}


@pytest.mark.parametrize("seed", range(10))
def test_the_walk_agrees_with_git(tmp_path, seed):
    for rules in random_repositories(tmp_path, seed):
        listed = by_git(tmp_path)
        assert walked(tmp_path) == listed, rules
        if beneath := [path.removeprefix("a/") for path in listed if path.startswith("a/")]:
            assert walked(tmp_path / "a") == beneath, rules


@pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")
@pytest.mark.parametrize("seed", range(3))
def test_the_walk_agrees_with_ripgrep_where_that_agrees_with_git(tmp_path, seed):
    compared = 0
    for rules in random_repositories(tmp_path, seed):
        if (listed := by_ripgrep(tmp_path)) == by_git(tmp_path):
            assert walked(tmp_path) == listed, rules
            compared += 1
    assert compared >= 5


@pytest.mark.parametrize(
    "rules",
    [
        *("Icon\r\r\n", "Icon[\r]\n", "\ufeffa\n", "{a,b}\n", "\\#a\n#b\n", "\\!a\n", "a\\ \n"),
        *(" a\n", "a\t\n", "[\n", "[z-a]\n", "a\\\n", "!\n", "/\n", "a*b\n", "[[:digit:]]\n"),
        *("*\n!*/\n!a\n", "a\rb\r"),
    ],
)
def test_odd_rules_read_as_in_git(tmp_path, rules):
    git(tmp_path, "init", "-q")
    for name in ("Icon/a", "Icon\r", "a", "b", "{a,b}", "#a", "#b", "!a", "a ", " a", "a\nb", "1"):
        write(tmp_path / name)
    write(tmp_path / ".gitignore", rules)
    assert walked(tmp_path) == by_git(tmp_path)


def test_a_worktree_uses_the_excludes_of_its_repository(tmp_path):
    git(tmp_path, "init", "-q", "main")
    git(tmp_path / "main", "commit", "-q", "--allow-empty", "-m", "Start")
    git(tmp_path / "main", "worktree", "add", "-q", "../other")
    write(tmp_path / "main/.git/info/exclude", "*.log\n")
    write(tmp_path / "other/a.log")
    write(tmp_path / "other/a.py")
    assert walked(tmp_path / "other") == by_git(tmp_path / "other") == ["a.py"]


def test_links_and_pipes_are_left_out(tmp_path):
    write(tmp_path / "file")
    (tmp_path / "link").symlink_to("file")
    (tmp_path / "loop").symlink_to(".")
    os.mkfifo(tmp_path / ".gitignore")
    assert walked(tmp_path) == ["file"]
