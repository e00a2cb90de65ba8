import pytest

from hookline.upgrade.evidence import quoted_commands


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("First\nrun `make test`.", [(1, "make test")]),
        ("```bash\n# Build\n$ make \\\n  all\nls\n```", [(2, "make all"), (4, "ls")]),
        ("```sh\r\nmake\r\n", [(1, "make")]),
        ("```python\nimport os\n```", []),
        ("Then:\n\n    CI=1 npm test\n", [(2, "CI=1 npm test")]),
        ("1. `result = bun x.ts <stage name>`", [(0, "bun x.ts STAGE_NAME")]),
        ("`sort <in >out`", [(0, "sort <in >out")]),
        ("<rules>\nUse `git diff`.\n</rules>", [(1, "git diff")]),
        ("Always run 'cargo fmt' first.", [(0, "cargo fmt")]),
        ("`--force`, `README` and `f(x)`", []),
    ],
)
def test_commands_are_found_as_people_quote_them(markdown, expected):
    assert list(quoted_commands(markdown)) == expected
