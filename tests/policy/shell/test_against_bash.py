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
        *("time -- ! bad", "time -p -- x=1 bad", "npm exec -$!c '\"bad\"'"),
        *('v=c; npm exec -"$v" \'"bad"\'', 'v=call; npm exec --"$v" \'"bad"\''),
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


@pytest.mark.parametrize(
    "line",
    [
        *("! ! bad", "time -p ! bad", "time -p -- x=1 bad", "time -- coproc bad; wait"),
        *("if ! ok; then ok; else bad; fi", "for i in a; do bad; done", "{ bad; }"),
    ],
)
def test_a_continued_line_hides_no_keyword(arena, line):
    forms = [line[:at] + gap + line[at:] for at in range(len(line)) for gap in ("\\\n", " \\\n ")]
    harmful = [form for form in forms if "bad" in arena.bash.run(form).split()]
    assert harmful
    assert [form for form in harmful if arena.attempt(form) != ("refused", [])] == []


@pytest.mark.parametrize("line", ["!\\\n ok", "time \\\n -p -- ok", "if\\\n ok; then\\\n ok; fi"])
def test_a_keyword_at_the_end_of_a_continued_line_is_understood(arena, line):
    assert arena.attempt(line) == ("allowed", [])


@pytest.mark.parametrize(
    "script",
    [
        "ok <<E\nE\neval ok; ok '; bad'",
        "ok <<E; eval ok; ok '; bad'\nE\n",
        "if ok <<E\nE\nthen eval ok; ok '; bad'; fi",
    ],
)
def test_a_command_after_a_here_document_in_a_substitution_is_refused(arena, script):
    assert arena.attempt(f'ok "$({script})"') == ("refused", [])


def test_a_here_document_may_end_a_substitution(arena):
    assert arena.attempt('ok "$(ok; ok <<E | ok\nE\n)"; ok "$(ok; ok)"') == ("allowed", [])


@pytest.mark.parametrize("line", ["bad; while :; do :; done", "sh -c 'while :; do bad; done'"])
def test_an_endless_line_is_stopped(arena, line):
    assert "bad" in arena.bash.run(line)
    assert arena.bash.run("ok") == "ok\n"
