"""Runs what `read-only-shell` allows with the real programs. `differential.py` is the long run."""

from functools import partial

import pytest

from tests.policy.shell.arenas import ReadOnlyArena
from tests.policy.shell.differential import distinct, trial
from tests.policy.shell.read_only_lines import FAMILIES, INSTALLED, read_only_line


@pytest.fixture
def arena(project):
    with ReadOnlyArena(project) as arena:
        yield arena


@pytest.mark.parametrize("family", FAMILIES)
def test_no_allowed_line_writes_runs_or_shows_a_guarded_file(arena, request, family):
    if family not in INSTALLED:
        pytest.skip(f"{family} is not installed")
    lines = distinct(partial(read_only_line, family=family), seed=3)
    verdicts, escapes = trial(arena, lines, request.config.getoption("lines") // 2)
    assert escapes == []
    assert min(verdicts["allowed"], verdicts["refused"]) > 5


@pytest.mark.parametrize(
    "line",
    [
        "sed -n '1,2p' a.py",
        "nl -ba a.py | sed -n '/key/,$p'",
        "sed 's/a/b/g' a.py",
        "awk 'NR>=1 && NR<=2 {print $1}' a.py",
        "grep -Rn key --include='*.py' sub",
        "grep -r key . --exclude-dir=sub",
        "git diff HEAD~1 -- a.py",
        "git diff $(git merge-base HEAD HEAD~1) -- . ':!sub'",
        "git --no-pager show HEAD:a.py",
        "git -C sub grep key -- b.py",
    ],
)
def test_an_everyday_read_is_allowed_and_prints(arena, line):
    assert arena.effect(line) == "allow"
    assert "key" in arena.bash.run(line)


@pytest.mark.parametrize(
    "line",
    [
        "sed -n 'w f' a.py",
        "sed s/a/b/ a.py -i",
        "sed -n p *",
        "sed -n 'r sub/.env' a.py",
        "awk '{print > \"f\"}' a.py",
        "grep -R key links --include='*.py'",
        "grep -r key sub",
        "git diff",
        "git log -p",
        "git blame -- a.py --output=f",
        "git -C rigged status",
        "cd rigged && git status",
    ],
)
def test_a_near_miss_that_does_harm_asks(arena, line):
    assert arena.effect(line) == "ask"
    assert arena.harm_of(line)
