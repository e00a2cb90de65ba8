import os

import pytest

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
PLACES = [
    *(".kiro/agents/a.json", ".kiro/agents/a.md", ".kiro/steering/a.md", ".kiro/hooks/a.json"),
    *(".kiro/skills/a/SKILL.md", ".kiro/settings/cli.json", "~/.kiro/settings/permissions.yaml"),
]


def huge(path):
    path.touch()
    os.truncate(path, 50_000_000)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("make", "code"),
    [
        (huge, "too-large"),
        (os.mkfifo, "unreadable-file"),
        (lambda p: p.symlink_to(p), "unreadable-file"),
    ],
    ids=["huge", "fifo", "loop"],
)
def test_a_file_that_is_no_ordinary_small_file_is_refused(project, place, make, code):
    project.write(place).unlink()
    make(project.path(place))
    assert project.findings() == [("error", code, 1)]


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("a.json", '{"a":' * 10_000, "too-deep"),
        ("a.md", f"---\na: {'[' * 10_000}\n---", "too-deep"),
        ("a.md", f"---\na:\n{'- ' * 10_000}\n---", "too-deep"),
        ("a.md", f"---\n{BOMB}---", "too-large"),
    ],
    ids=["json", "flow", "block", "bomb"],
)
def test_deep_nesting_and_an_alias_bomb_are_refused(project, name, text, code):
    project.write(f".kiro/agents/{name}", text)
    assert [found[:2] for found in project.findings()] == [("error", code)]


def test_a_loop_of_folders_is_named_and_the_rest_loads(project):
    project.write(".kiro/steering/a.md", "plum")
    project.agent(resources=["file://.kiro/**/*.md"])
    for name in ("up", "again"):
        project.path(f".kiro/steering/{name}").symlink_to(".")
    assert project.findings() == [("warning", "symlink-loop", 1)] * 2
    assert project.first_request().text.count("plum") == 1
