import random
import re

import pytest

from hookline.frontends.terminal.recap import Row, recap
from tests.support.emulator import ENTER


def test_a_short_list_filters_and_marks_the_current_choice(terminal):
    screen = terminal()
    screen.say("/effort")
    screen.wait_for("type to filter")
    screen.send("zz")
    screen.wait_for("0 of 5 with 'zz'")
    screen.send(ENTER, "\x15", "ED")
    screen.wait_for("> medium\n  1 of 5 with 'ED'")
    screen.send(ENTER)
    screen.say("/effort")
    screen.wait_for(r"  low\n> medium \(current\)\n  high")


def test_the_trust_question_is_grouped_with_the_worst_first(project, terminal):
    steps = ("check-the-first-thing", "check-the-second-thing", "检查第三件事", "check-the-last")
    hooks = [{"command": f"python3 scripts/hooks/adapter.py {step}"} for step in steps]
    project.agent(
        hooks={"preToolUse": [*hooks, hooks[0]]},
        allowedTools=["shell"],
        toolsSettings={"write": {"allowedPaths": ["a\nb"]}},
    )
    screen = terminal()
    screen.wait_for("> Trust it for this session")
    first = screen.rows.index("  run these tools unasked: shell")
    assert screen.rows[first - 1].endswith("would:")
    assert screen.rows[first + 1 : first + 7] == [
        "  allow these without asking:",
        "    fs_write: `a\\nb`",
        "  run these commands as hooks (.kiro/agents/dev.json):",
        "    Each starts with `python3 scripts/hooks/adapter.py`.",
        "    PreToolUse: `… check-the-first-thing`, `… check-the-second-thing`,",
        "      `… 检查第三件事`, `… check-the-last`",
    ]


@pytest.mark.parametrize(("term", "height"), [("xterm", 24), ("xterm", 16), ("dumb", 24)])
def test_a_tall_trust_question_keeps_the_worst_on_screen(project, terminal, term, height):
    commands = [f"./check-{number:02} {'检查' * 15}" for number in range(30)]
    outside = [project.write(f"~/notes/{number}.md") for number in range(20)]
    project.agent(
        hooks={"preToolUse": [{"command": command} for command in commands]},
        allowedTools=[*(f"@server-number-{number}" for number in range(30)), "shell"],
        toolsSettings={"write": {"allowedPaths": ["/etc/**"]}},
        resources=[f"file://{path}" for path in outside],
    )
    screen = terminal(size=(height, 80), TERM=term)
    screen.wait_for(r"Do not trust it\nYour choice" if term == "dumb" else "Do not trust it")
    visible = "\n".join(screen.rows[-height:])
    assert re.search(
        r"Do you trust.*unasked: shell, .*allow these.*as hooks.*\(\+\d+ rows\)"
        r".*outside the workspace.*Scroll up.*Trust it for this session",
        visible,
        re.DOTALL,
    ), visible
    scrollback = "".join(screen.rows[:-height])
    assert all(command.split()[0] in scrollback for command in commands)


def test_a_recap_fits_and_counts_every_row_that_it_leaves_out():
    chance = random.Random(24)
    for _ in range(200):
        sizes = [chance.randint(1, 9) for _ in range(chance.randint(1, 12))]
        height = chance.randint(2, 30)
        rows = recap([Row("Sure?")], [[Row("entry")] * size for size in sizes], height, 80)
        text = "\n".join(row.text for row in rows)
        counted = text.count("entry") + sum(map(int, re.findall(r"\(\+(\d+) row", text)))
        assert (len(rows), counted) == ((0, 0) if sum(sizes) < height else (height, sum(sizes)))


def test_an_n_typed_at_the_trust_question_does_not_trust(project, terminal):
    project.agent(allowedTools=["shell"])
    screen = terminal()
    screen.wait_for("> Trust it for this session")
    screen.send("n", ENTER)
    assert screen.ended() == 1
    assert "not trusted" in screen.text
