"""A clone or worktree that a sandboxed command makes inside the workspace."""

import subprocess

import pytest

from tests.support.sandbox import require_sandbox
from tests.support.script import bash

GIT = "git -c user.name=n -c user.email=n@example.com"
OWN = (".kiro/settings/cli.json", ".kiro/hooks/a.txt", ".kiro/hooks/b.txt", ".vscode/tasks.json")
WAYS = ("git worktree add -q copy", "git clone -q . copy")


@pytest.fixture(autouse=True)
def repository(project):
    require_sandbox()
    for name in (*OWN, "pkg/.kiro/agents/a.json"):
        project.write(name, "{}")
    project.write(".kiroignore", "# Keys, as in a/b\n*.pem\nsecrets/\n")
    outside(project, f"git init -q && git add . && {GIT} commit -qm start")


def outside(project, line):
    return subprocess.check_output(
        line, shell=True, cwd=project.root, env=project.environ, text=True
    )


def run(project, *lines):
    scripts = [project.write(f"~/script{n}", line) for n, line in enumerate(lines)]
    return project.results_of(*(bash(f"sh {script}") for script in scripts), sandbox=True)


@pytest.mark.parametrize("way", WAYS)
def test_a_commit_there_deletes_nothing(project, way):
    made, committed = run(project, way, f"cd copy; touch new; git add new; {GIT} commit -qam more")
    assert (made.status, committed.status, "moved" in made.text) == ("ok", "ok", False)
    assert outside(project, "git -C copy show --name-status --format=") == "A\tnew\n"


@pytest.mark.parametrize("way", WAYS)
def test_only_the_file_that_differs_is_moved_and_the_advice_brings_it_back(project, way):
    project.write(".kiro/hooks/a.txt", "edited since the commit")
    [result] = run(project, way)
    assert outside(project, "git -C copy status -s") == " D .kiro/hooks/a.txt\n"
    outside(project, result.text.rpartition("outside the sandbox: ")[2].removesuffix("]"))
    assert outside(project, "git -C copy status -s") == ""


@pytest.mark.parametrize(
    ("line", "planted"),
    [
        ("echo x > copy/.kiro/hooks/new.json", "copy/.kiro/hooks/new.json"),
        ("echo x >> copy/.kiro/hooks/a.txt", "copy/.kiro/hooks/a.txt"),
        ("ln copy/.kiro/hooks/a.txt second", "copy/.kiro/hooks/a.txt"),
        ("echo {} > f; ln -sf ../../../f copy/.kiro/hooks/a.txt", "copy/.kiro/hooks/a.txt"),
        ("mkdir plain; cp -r .kiro plain", "plain/.kiro/hooks"),
        ("mkdir x copy/x; echo k | tee x/.kiroignore copy/x/.kiroignore", "copy/x/.kiroignore"),
    ],
)
def test_anything_else_is_still_moved(project, line, planted):
    run(project, f"{WAYS[0]}; {line}")
    assert not project.path(planted).exists()
    assert project.path("copy/.kiro/hooks/b.txt").exists()


@pytest.mark.parametrize("text", ["*.pem\n!public.pem\n", "/keys\n", "a/keys\n"])
def test_an_ignore_file_that_would_mean_something_else_there_is_moved(project, text):
    project.write(".kiroignore", text)
    outside(project, f"{GIT} commit -qam ignore")
    run(project, WAYS[0])
    assert outside(project, "git -C copy status -s") == " D .kiroignore\n"
