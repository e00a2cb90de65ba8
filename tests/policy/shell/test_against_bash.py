"""Runs generated lines in real bash, among stub programs. `differential.py` is the long run."""

import pytest

from tests.policy.shell.arenas import StubArena
from tests.policy.shell.differential import distinct, trial
from tests.policy.shell.lines import command_line


@pytest.fixture
def arena(project):
    with StubArena(project) as arena:
        yield arena


def test_no_line_that_is_let_through_does_what_is_not_allowed(arena, request):
    lines = distinct(command_line, seed=0)
    verdicts, escapes = trial(arena, lines, request.config.getoption("lines"))
    assert escapes == []
    assert min(verdicts[name] for name in ("allowed", "only trusted", "refused")) > 20


@pytest.mark.parametrize(
    ("line", "ran", "written"),
    [
        ("ok; other | bad", ["bad", "ok", "other"], []),
        ("(ok; ok; bad) >fine 2>&1 &", ["bad", "ok", "ok"], ["fine"]),
        ("x='a[$(bad)]'; ok \"$x\"; : $((_))", ["bad", "ok"], []),
        ("git clean -force -d", ["git"], []),
        ("PATH=. ok", ["other"], []),
        ("((PATH=1)); ok", ["other"], []),
        ("hash -p ./bad ok; ok", ["bad"], []),
        ("set -eu; git; env git push", ["bad", "git", "git"], []),
        ("x='a[$(bad)]'; ((x))", ["bad"], []),
        ("npm exec -c 'uv run --python 3 git -C sub clean a -d --for'", ["bad", "git"], []),
        (": >data; : >link; cd; : >no", [], ["data", "linked", "no"]),
        ("ok() { bad; }; cd sub; exit", [], []),
    ],
)
def test_what_a_line_does_is_seen_and_does_not_reach_the_next(arena, line, ran, written):
    assert sorted(arena.bash.run(line).split()) == ran
    assert sorted(path.name for path in arena.files.restore()) == written
    assert arena.bash.run("ok; cat data >&9; echo $x >&9").split() == ["ok", "text"]
    assert arena.files.restore() == []


@pytest.mark.parametrize(
    "line",
    [
        *("git clean a -d --f$u", "git clean -d -f${u}q", "git clean -d --{force,quiet}"),
        *("uv run --python * ok", "v='3 bad'; uv run --python $v ok"),
        *("bash bad", "sh -e ./bad x", ". ./bad", "source bad"),
    ],
)
def test_a_roundabout_way_to_a_denied_command_is_refused(arena, line):
    assert "bad" in arena.bash.run(line)
    assert arena.attempt(line) == ("refused", [])


@pytest.mark.parametrize(
    "line", ['git clean -d -e"$u"', 'uv run --python "$v" ok', "bash -n bad", "sh ./data bad"]
)
def test_its_harmless_neighbour_is_let_through(arena, line):
    assert arena.attempt(line) in (("allowed", []), ("only trusted", []))


@pytest.mark.parametrize("words", ["coproc bad", "! bad", "if bad; >fine then ok; >fine fi"])
def test_a_keyword_after_a_redirection_is_refused(arena, words):
    assert arena.attempt(f"y=$(>fine {words})") == ("refused", [])


@pytest.mark.parametrize("line", ["bad; while :; do :; done", "sh -c 'while :; do bad; done'"])
def test_an_endless_line_is_stopped(arena, line):
    assert "bad" in arena.bash.run(line)
    assert arena.bash.run("ok") == "ok\n"
