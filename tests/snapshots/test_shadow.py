"""Scans real folders and repositories. Most tests are a way in which other agents lost work."""

import os
import random
import shutil
import signal
import stat
import subprocess
import sys
import time

import pytest

from hookline.snapshots import copies, survey, tidy
from hookline.snapshots.blobs import Blobs, blob_id
from hookline.snapshots.shadow import Shadow

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

COMMIT = "git init -q; git add -A; git commit -qm one"
AGE = "find . -type f -not -path './.git/*' -exec touch -t 202001010000 {} +"


class Project:
    def __init__(self, folder):
        self.root = folder / "project"
        self.root.mkdir()
        self.outputs = folder / "sessions/one"
        self.blobs = Blobs(self.outputs)
        self.shadow = Shadow(self.root, self.outputs, "one")

    def sh(self, script):
        identity = 'git() { command git -c user.name=a -c user.email=a@example.com "$@"; }'
        subprocess.run(
            ["sh", "-ec", f"{identity}\n{script}"],
            cwd=self.root,
            env={"PATH": os.environ["PATH"]},
            check=True,
        )

    def step(self, script=""):
        """Run a script, and return both sides of each change: bytes, None or why it is skipped."""
        self.sh(script)
        scan = self.shadow.scan(hidden_in)
        assert not scan.gap
        self.shadow.accept()
        self.files = {file.path: file for file in scan.files}
        return {f.path: (self.side(f, f.before), self.side(f, f.after)) for f in scan.files}

    def start(self, script):
        assert self.step(script) == {}
        time.sleep(0.02)  # File times move in ticks.
        assert self.step() == {}

    def side(self, file, version):
        return version and (self.blobs.get(version.blob) if version.blob else file.skipped)


def hidden_in(folder, names):
    return {os.path.join(folder, name) for name in names if name.endswith(".key")}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.shadow.close()


@pytest.mark.parametrize(
    "repository",
    [
        "",
        "git init -q",
        COMMIT,
        f"{COMMIT}; git gc -q",
        f"{COMMIT}; git update-index --split-index",
        f"git init -q --object-format=sha256; {COMMIT}",
        f"{COMMIT}; echo junk > .git/index",
        f"{COMMIT}; git update-index --assume-unchanged a; git update-index --skip-worktree d/b",
        "git init -q; git add -N a",
        f"cd ..; {COMMIT}",
        f"cd ..; echo project > .gitignore; {COMMIT}",
        "(cd d; git init -q); git init -q; git add a; git commit -qm one",
        f"(cd d; {COMMIT}); {COMMIT} 2>/dev/null",
    ],
)
def test_changes_are_found_in_any_kind_of_folder(project, repository):
    project.start(f"mkdir d; printf 1 > a; printf 2 > d/b; {AGE}; {repository}")
    assert project.step("printf 3 > a; rm d/b; printf 4 > d/c; mkdir e; ln -s ../a e/l") == {
        "a": (b"1", b"3"),
        "d/b": (b"2", None),
        "d/c": (None, b"4"),
        "e/l": (None, b"../a"),
    }
    assert project.step("printf 5 > d/c") == {"d/c": (b"4", b"5")}
    assert project.step("touch a") == {}
    assert len(project.step("rm -r a d e")) == 3
    assert project.step("printf 6 > z") == {"z": (None, b"6")}


def test_a_repository_saves_the_first_copy(project, monkeypatch):
    monkeypatch.setattr(survey, "MOST_FILES", 1)
    project.start(f"printf 1 > a; printf 2 > b; printf 3 > c; {AGE}; {COMMIT}")
    assert project.step("rm -rf .git a") == {"a": (b"1", None)}


def test_the_users_gc_takes_nothing_away(project):
    project.start(f"printf 1 > a; {AGE}; git init -q; git add a")
    assert project.step("git rm -qf a; git gc -q --prune=now") == {"a": (b"1", None)}


def test_the_users_repository_is_never_touched_or_run(project, monkeypatch, tmp_path):
    hook = tmp_path / "hooks/post-index-change"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    hook.chmod(0o755)
    config = f'[core]\nhooksPath={hook.parent}\nfsmonitor={hook}\n[filter "x"]\nclean={hook}\n'
    project.sh(f"printf 1 > a; printf 2 > b; echo 'b filter=x' > .gitattributes; {AGE}; {COMMIT}")
    (tmp_path / "config").write_text(config)
    project.sh("cat ../config >> .git/config")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))
    git = project.root / ".git"
    before = contents(git), [path.stat().st_mtime_ns for path in git.rglob("*")]
    project.start("")
    assert len(project.step("cp a b; cp a c")) == 2
    assert before == (contents(git), [path.stat().st_mtime_ns for path in git.rglob("*")])
    assert not (tmp_path / "ran").exists()


def test_bytes_are_the_files_and_not_what_git_made_of_them(project):
    project.start(
        "printf '* text=auto\\nb filter=up\\n' > .gitattributes; printf 'x\\r\\n' > a;"
        f"printf y > b; printf 1 > c; {AGE}; git init -q; git config filter.up.clean 'tr a-z A-Z';"
        f"{COMMIT}; git update-index --assume-unchanged c; printf 2 > c"
    )
    assert project.step("printf 'z\\r\\n' > a; rm b c") == {
        "a": (b"x\r\n", b"z\r\n"),
        "b": (b"y", None),
        "c": (b"2", None),
    }


def test_a_file_that_was_ignored_is_never_new(project):
    project.start("mkdir out; touch .env .log out/a; printf '.env\\n.log\\nout/' > .gitignore")
    changes = project.step(": > .gitignore; printf 1 > new; mv new .log")
    assert changes.keys() == {".gitignore", ".log"}
    assert changes[".log"] == (survey.IGNORED, b"1")


def test_a_file_that_was_moved_in_is_never_new(project):
    project.sh("echo out/ > .gitignore; mkdir out; printf 1 > out/a; printf 2 > b; sleep 0.02")
    project.start("")
    changes = project.step("mv out/a a; mv b c; printf 3 >> c")
    assert "moved here" in changes.pop("a")[0]
    assert changes == {"b": (b"2", None), "c": (None, b"23")}


def test_ignored_files_are_named_but_only_tracked_ones_are_copied(project):
    project.start(
        f"mkdir out lib; printf 1 > out/a; {COMMIT}; touch .env out/b lib/c;"
        "printf '.env\\nout/\\nlib/' > .gitignore"
    )
    assert project.step("printf 2 > out/a; echo x > .env; touch out/new; rm -r lib") == {
        "out/a": (b"1", b"2"),
        ".env": (survey.IGNORED, survey.IGNORED),
        "lib": (survey.IGNORED, None),
    }


@pytest.mark.parametrize("repository", ["", COMMIT])
def test_a_read_denied_file_is_not_copied(project, repository):
    project.start(f"printf hunter2 > a.key; touch b; {AGE}; {repository}")
    assert project.step("printf hunter33 > a.key") == {"a.key": (survey.DENIED, survey.DENIED)}
    stored = contents(project.outputs)
    assert not any(b"hunter" in data for data in stored.values())
    assert not any(blob_id(b"hunter2")[2:] in name for name in stored)


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_an_unreadable_file_spoils_no_other(project):
    project.start("printf 1 > a; printf 2 > b")
    assert project.step("printf 3 > a; printf 4 > c; chmod 0 c") == {
        "a": (b"1", b"3"),
        "c": (None, survey.UNREADABLE),
    }


def test_odd_files(project):
    project.start("mkdir d; printf 1 > a; printf 2 > d/b; printf 3 > p")
    (project.root / "large").write_bytes(bytes(survey.LARGEST_NEW_FILE + 1))
    (project.root / '-é\n*"').write_bytes(b"5")
    assert project.step("rm -r a d p; mkdir a; printf 4 > a/b; ln -s a d; mkfifo p") == {
        "a": (b"1", None),
        "a/b": (None, b"4"),
        "d": (None, b"a"),
        "d/b": (b"2", None),
        "p": (b"3", None),
        "large": (None, survey.TOO_LARGE),
        '-é\n*"': (None, b"5"),
    }
    assert project.step() == {}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text_is_skipped(project):
    project.start("touch a")
    assert project.step("touch \"$(printf '\\377')\"") == {"\ufffd": (None, survey.BAD_NAME)}


@pytest.mark.parametrize("repository", ["", COMMIT])
def test_modes_are_kept_whole(project, repository):
    project.start(f"touch a b; chmod 600 a; chmod 644 b; {AGE}; {repository}")
    project.step("rm a; chmod 755 b")
    assert project.files["a"].before.mode == stat.S_IFREG | 0o600
    assert project.files["b"].after.mode == stat.S_IFREG | 0o755


def test_a_flood_of_new_files_leaves_the_rest_covered(project, monkeypatch):
    monkeypatch.setattr(survey, "MOST_FILES", 3)
    project.start("printf 1 > a")
    assert project.step("printf 2 > a; mkdir d; cd d; touch 1 2 3 4 5; printf 3 > ../z") == {
        "a": (b"1", b"2"),
        "d": (None, survey.TOO_MANY),
        "z": (None, b"3"),
    }
    assert project.step() == {}


def test_the_copies_are_bounded(project, monkeypatch):
    monkeypatch.setattr(copies, "MOST_BYTES_COPIED", 4)
    project.start("printf 123 > a")
    assert project.step("printf 45 > a") == {"a": (b"123", survey.TOO_MANY)}


@pytest.mark.parametrize("cause", ["home", "git is not installed", "20,000 files"])
def test_a_workspace_that_cannot_be_covered_says_why(project, monkeypatch, cause):
    project.sh("touch a b")
    monkeypatch.setattr(survey, "MOST_FILES", 1)
    if "git" in cause:
        monkeypatch.setenv("PATH", str(project.root))
    shadow = Shadow(project.root, project.outputs, "one", [project.root] * (cause == "home"))
    assert cause in shadow.scan(hidden_in).gap
    assert cause in shadow.unavailable
    assert not project.outputs.exists()


def test_a_failed_scan_is_a_gap_and_the_next_starts_afresh(project):
    project.start("printf 1 > a")
    (project.outputs / "snapshots/shadow-one/git/index").write_bytes(b"junk")
    scan = project.shadow.scan(hidden_in)
    assert "failed" in scan.gap
    assert not scan.files
    project.sh("printf 2 > a")
    assert "no earlier snapshot" in project.shadow.scan(hidden_in).gap
    project.shadow.accept()
    assert project.step("rm a") == {"a": (b"2", None)}


@pytest.mark.parametrize("method", ["Blobs.put_all", "Baseline.add", "GitIndex.add"])
def test_a_kill_during_a_scan_loses_nothing(project, method):
    project.sh("printf 1 > a; printf 2 > b")
    script = f"""
import os, pathlib
from hookline.snapshots.shadow import *
shadow = Shadow(pathlib.Path.cwd(), pathlib.Path({str(project.outputs)!r}), "one")
shadow.scan(lambda *_: ()); shadow.accept()
os.system("printf 3 > a; rm b")
{method} = lambda *_: os.kill(os.getpid(), 9)
shadow.scan(lambda *_: ()); shadow.accept()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=project.root, check=False)
    assert done.returncode == -signal.SIGKILL
    with (project.outputs / "snapshots/shadow-one/baseline").open("ab") as file:
        file.write(b"\x40\0\0\0\0\0\0\0half")
    assert project.shadow.has_baseline
    assert project.step() == {"a": (b"1", b"3"), "b": (b"2", None)}


def test_only_the_changes_remain_and_they_are_private(project):
    project.start("printf 1 > a; printf 2 > b")
    project.step("printf 3 > a")
    project.shadow.close()
    assert len(contents(project.outputs)) == 2
    assert not any(path.stat().st_mode & 0o077 for path in project.outputs.rglob("*"))


@pytest.mark.parametrize("then", ["", f"{AGE}; {COMMIT}"], ids=["copied", "in the repository"])
def test_a_change_of_mode_is_found_within_the_second_of_the_last_scan(project, then):
    project.start(f"printf 1 > a; chmod 644 a; {then}")
    assert project.step("chmod 600 a") == {"a": (b"1", b"1")}
    assert project.files["a"].after.mode == 0o100600


def test_old_stores_and_crashed_shadows_go_but_running_ones_stay(project, monkeypatch):
    project.start("printf 1 > a")
    sessions = project.outputs.parent
    old, new = Blobs(sessions / "old"), Blobs(sessions / "new")
    first, second = old.put(b"1"), new.put(b"2")
    crashed = sessions / "new/snapshots/shadow-new"
    crashed.mkdir()
    for path in (crashed, *project.outputs.rglob("*")):
        os.utime(path, (0, 0))
    tidy.tidy(new.folder.parent)
    assert not crashed.exists()
    assert old.get(first) == b"1"
    monkeypatch.setattr(tidy, "MOST_BYTES_STORED", 0)
    tidy.tidy(new.folder.parent)
    assert (old.get(first), new.get(second)) == (None, b"2")
    assert project.step("rm a") == {"a": (b"1", None)}


@pytest.mark.parametrize("seed", range(3))
def test_scans_agree_with_reading_every_file(project, seed):
    chance = random.Random(seed)
    project.start(f"mkdir a; printf 1 > a/a; printf 2 > b; {AGE}; {COMMIT}")

    def files():
        return {p: data for p, data in contents(project.root).items() if not p.startswith(".git")}

    for _ in range(15):
        before = files()
        for _ in range(3):
            path = "/".join(chance.choices("ab", k=chance.randint(1, 3)))
            write = f"mkdir -p $(dirname {path}) && printf {chance.randint(0, 3)} > {path}"
            project.sh(f"({chance.choice([write, write, f'rm -r {path}'])}) 2>/dev/null || true")
        sides = {path: (before.get(path), files().get(path)) for path in before | files()}
        assert project.step() == {path: pair for path, pair in sides.items() if len(set(pair)) > 1}
