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


def test_an_n_typed_at_the_trust_question_does_not_trust(project, terminal):
    project.agent(allowedTools=["shell"])
    screen = terminal()
    screen.wait_for("> Trust it for this session")
    screen.send("n", ENTER)
    assert screen.ended() == 1
    assert "not trusted" in screen.text
