import random

import pytest

from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.text_patterns import legacy_patterns
from hookline.upgrade.narrowing import narrowed
from hookline.upgrade.proof.languages import language_of
from hookline.upgrade.proof.syntax import UndecidedError
from hookline.upgrade.widening import widened
from tests.upgrade.generated import command_pattern, near


@pytest.mark.parametrize(
    ("convert", "pattern", "status", "match", "example"),
    [
        (narrowed, "^git status$", "exact", ["git status"], None),
        (narrowed, r"./build.sh.*", "exact", ["./build.sh*"], None),
        (
            narrowed,
            "npm (ci|test)( .*)?",
            "exact",
            ["npm ci", "npm ci *", "npm test", "npm test *"],
            None,
        ),
        (narrowed, r"cat \S+", "exact", ["cat *"], None),
        (narrowed, r"make\b.*", "stricter", ["make *"], "make-"),
        (narrowed, r"ls \*", "stricter", [], "ls *"),
        (narrowed, "rm (?!-rf).*", "stricter", [], None),
        (narrowed, "npm *", "reinterpreted", ["npm *"], "npm x"),
        (widened, r"git\s+push\s+.*--force.*", "exact", ["git push *--force*"], None),
        (widened, "rm -[rf].*", "exact", ["rm -f*", "rm -r*"], None),
        (widened, r"sleep \d+", "stricter", ["sleep *"], "sleep"),
        (widened, "rm (?!-i).*", "stricter", ["rm *"], "rm -i report.txt"),
        (widened, r"rm \p{L}+", "stricter", ["rm*"], "rm report.txt"),
        (widened, "x .*a.{25}b", "stricter", ["x*"], "x"),
    ],
)
def test_conversions(convert, pattern, status, match, example):
    converted = convert(pattern)
    assert (converted.status, converted.match, converted.example) == (status, match, example)
    assert status == "exact" or example or converted.reason


def test_a_deny_of_one_program_spares_longer_names():
    [rule] = widened(r"su\b.*").globs
    assert rule.match == ("su*",)
    assert "sum*" in rule.exclude


def test_the_automata_agree_with_the_evaluators_patterns():
    rng = random.Random(7)
    for _ in range(300):
        text = command_pattern(rng, regular=True)
        for reading in legacy_patterns(Sourced(text), wide=rng.random() < 0.5):
            try:
                language = language_of(reading)
            except UndecidedError:
                continue  # Such as a repeated `\b`.
            for subject in near(text, rng, 20):
                state = language.start
                for char in subject:
                    state = language.after(state, char)
                assert language.is_final(state) == reading.matches(subject), (text, subject)


def test_a_deny_that_ignores_case_does_not_take_the_whole_program():
    assert {text.lower()[3:7] for text in widened("(?i)cat reset.*").match} == {" res", " re\u017f"}
