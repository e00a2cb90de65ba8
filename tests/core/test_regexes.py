import pytest

from hookline.core.regexes import repeats_too_often


@pytest.mark.parametrize(
    "pattern",
    [
        "(a{9999}){999}",
        "a{99999999}",
        "(?:[)]{9999,}b){999}",
        r"(a{9999}\)){999}",
        "(" * 20 + "a" + ")+" * 20,
        "(" * 14 + "a" + "){2}" * 14,
        "(?x)(a{9 999}) {9 99}",
        "(a{9999})(?#b){999}",
    ],
)
def test_nested_repeats_multiply(pattern):
    assert repeats_too_often(pattern)


@pytest.mark.parametrize(
    "pattern", [r"\w{8}-\w{4}-" * 9, r"\w+\s+" * 30, "(a{1,9999}){1,999}", r"\{9999999}", ".{5000}"]
)
def test_repeats_side_by_side_do_not(pattern):
    assert not repeats_too_often(pattern)
