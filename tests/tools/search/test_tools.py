"""Every test runs with ripgrep and without it, and expects the same."""

import os
import resource
import shutil
import subprocess
import sys

import pytest

from hookline.tools.search import candidates
from tests.support.project import COMMAND, PATIENCE
from tests.support.script import call

FILES = {
    ".git/config": "needle\n",
    ".gitignore": "build/\n/src/sub/made.py\n{x,y}\n",
    ".hidden": "needle\n",
    ".ignore": "src\n",
    ".rgignore": "src\n",
    "binary": b"needle\0",
    "build/out": "needle\n",
    "crlf": b"one\r\nends here\r\nlone\rreturn\n",
    "latin": b"caf\xe9 noir\n",
    "src/a.py": "first\nNeedle = <tag> && 1\n",
    "src/sub/b.c": "needle()\n",
    "src/sub/made.py": "needle\n",
    "utf16": "wide\n".encode("utf-16"),
    "utf32": "wide\n".encode("utf-32"),
    "x": "--flag\n",
}
HIDDEN = ".hidden:1:needle"
A = "src/a.py:2:Needle = <tag> && 1"
B = "src/sub/b.c:1:needle()"
GREPS = [
    ({"query": "needle"}, [HIDDEN, A, B]),
    ({"query": "Needle", "caseSensitive": True}, [A]),
    ({"query": "needle", "path": "src"}, [A, B]),
    ({"query": "needle", "path": "src/a.py"}, [A]),
    ({"query": "needle", "path": "build"}, ["build/out:1:needle"]),
    ({"query": "needle", "includePattern": "*.{c,py}", "excludePattern": "sub"}, [A]),
    ({"query": "needle", "path": "src", "includePattern": "sub/*"}, [B]),
    ({"query": "needle", "path": "src", "includePattern": "src/sub/*"}, [B]),
    ({"query": r"needle(?=\()"}, [B]),
    ({"query": r"\<tag\>"}, [A]),
    ({"query": "[&&] 1"}, [A]),
    ({"query": "^ends here$"}, ["crlf:2:ends here"]),
    ({"query": "lone.return"}, ["crlf:3:lone\rreturn"]),
    ({"query": "caf. noir"}, ["latin:1:caf\ufffd noir"]),
    ({"query": "^wide"}, ["utf16:1:wide", "utf32:1:wide"]),
    ({"query": "wide"}, ["utf16:1:wide", "utf32:1:wide"]),
    ({"query": "--flag"}, ["x:1:--flag"]),
    ({"query": r"first\nNeedle"}, ["[No matches found.]"]),
]
FINDS = [
    ({"query": "*.py"}, ["src/a.py"]),
    ({"query": "SUB"}, ["src/sub/b.c"]),
    ({"query": "./src/a.py"}, ["src/a.py"]),
    ({"query": "src/**/*.{c,py}"}, ["src/a.py", "src/sub/b.c"]),
    ({"query": "*", "path": "src/sub"}, ["src/sub/b.c"]),
    ({"query": "config"}, ["[No files found.]"]),
]


@pytest.fixture(autouse=True, params=["with rg", "without rg"])
def _ripgrep(request, project):
    if request.param == "without rg":
        project.environ["PATH"] = str(project.home)
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")


@pytest.mark.parametrize(("tool", "cases"), [("grep_search", GREPS), ("file_search", FINDS)])
def test_what_a_search_finds(project, tool, cases):
    for name, content in FILES.items():
        project.write(name, content)
    calls = [call(tool, **arguments) for arguments, _ in cases]

    found = {result.call_id: result.text.split("\n") for result in project.results_of(calls)}

    for step, (arguments, expected) in zip(calls, cases, strict=True):
        assert found[step.id] == expected, arguments


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"query": "f("}, "not a valid regex"),
        ({"query": "a", "path": "gone"}, "gone: No such file"),
        ({"query": "absent", "includePattern": "{a,b}" * 11}, "not a valid glob"),
    ],
)
def test_a_bad_search_is_explained(project, arguments, why):
    project.write("f", "a")
    (result,) = project.results_of(call("grep_search", **arguments))
    assert result.status == "failed"
    assert why in result.text


def test_many_files_and_long_lines_are_bounded(project):
    for number in range(600):
        project.write(f"{'d' * 200}/{number:03}", "hay\n")
    project.write("long", "x" * 100_000 + "needle" + "y" * 100_000)
    project.write("many", "often\n" * 300)
    for number in range(201):
        project.write(f"z/{number}")

    long, many, files = project.results_of(
        call("grep_search", query="needle"),
        call("grep_search", query="often"),
        call("file_search", query="z/"),
    )

    assert long.text == f"long:1:…{'x' * 100}needle{'y' * 194}…"
    assert many.text.splitlines()[200:] == ["[Stopped at 200 matches. Narrow the search.]"]
    assert files.text.splitlines()[200:] == ["[Stopped at 200 files. Narrow the search.]"]


def test_context_is_shown_as_grep_shows_it(project):
    project.write("a", "1\nhit\n3\nhit\n5\n6\n7\nhit\n")
    project.write("b", "hit\r\n2\r\n3\r\n")
    (result,) = project.results_of(call("grep_search", query="hit", context=1))
    expected = "a-1-1 a:2:hit a-3-3 a:4:hit a-5-5 -- a-7-7 a:8:hit -- b:1:hit b-2-2"
    assert result.text.split("\n") == expected.split()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_search_stays_under_a_memory_cap(project, model):
    project.write(".gitignore", "ignored\n")
    project.write("large", "hay\n" * 2_000_000 + "needle\n")
    for name in ("ignored", "sparse"):
        os.truncate(project.write(name, "hay\n" * 5000 + "needle\n"), 2**36)
    searches = [{"query": "(a{9999}){999}"}, {"query": "needle"}]
    searches += [{"query": "needle", "path": path} for path in ("sparse", "large")]
    model.script(*(call("grep_search", **arguments) for arguments in searches), "Done.")

    subprocess.run(
        [COMMAND, "chat", "--no-interactive", "--trust-all-tools", "go"],
        cwd=project.root,
        env=project.environ,
        stdin=subprocess.DEVNULL,
        timeout=PATIENCE,
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29)),
    )

    refusal, *found = (
        record["text"] for record in project.log() if "callId" in record and "text" in record
    )
    assert "repeats too often" in refusal
    large, sparse = "large:2000001:needle", "sparse:5001:needle"
    assert found == [f"{large}\n{sparse}", sparse, large]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("has_a_huge_line", [False, True])
def test_sizes_are_checked_only_when_ripgrep_hits_its_cap(project, monkeypatch, has_a_huge_line):
    checked = []
    monkeypatch.setattr(candidates, "_large_files", lambda folder: checked.append(folder) or [])
    monkeypatch.setattr(candidates, "_SECONDS_FOR_A_CAPPED_RUN", PATIENCE)
    project.write(".gitignore", "ignored\n")
    project.write("a", "needle\n")
    os.truncate(project.write("ignored"), 2**28 * has_a_huge_line)
    (result,) = project.results_of(call("grep_search", query="needle"))
    assert result.text == "a:1:needle"
    has_ripgrep = shutil.which("rg", path=project.environ["PATH"])
    assert bool(checked) == bool(has_a_huge_line and has_ripgrep)


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("*.c, *.py", "a.c a.py b.py"),
        ("*.{c,h},b.*", "a.c a.h b.py"),
        ("{*.{c,h},b.*}", "a.c a.h b.py"),
        (["*.c", "*.h"], "a.c a.h"),
        ("!*.py", "a.c a.h"),
        ("*.py,!a.*", "b.py"),
        ("[a,b].py", "a.py b.py"),
    ],
)
def test_globs_may_be_listed_and_negated_as_other_agents_do(project, glob, found):
    for name in ("a.c", "a.h", "a.py", "b.py"):
        project.write(name, "x\n")
    [result] = project.results_of(call("Grep", pattern="x", glob=glob))
    assert result.text.splitlines() == [f"{name}:1:x" for name in found.split()]
