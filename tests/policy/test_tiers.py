import random
import shlex
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from hookline.core.frontend import Approval
from hookline.core.tool import Access
from hookline.kiro.permissions.saving import save_rule
from hookline.policy.tiers import remember, tiers_for
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.workspace import Workspace
from tests.support.script import bash, call

USER_FILE = "~/.kiro/settings/permissions.yaml"


def trusting(index, keep="session"):
    return lambda request: Approval(granted=True, tier=request.tiers[index], keep=keep)


def offered(project, step):
    project.model.script(step, "ok")
    [request] = project.converse(answers=[False]).asked
    return {tier.label: tier.patterns for tier in request.tiers}


def test_a_command_has_kiros_four_tiers_for_just_the_part_that_asks(project):
    assert offered(project, bash("git status && git pull --rebase")) == {
        "Full command": ["git pull --rebase"],
        "Partial command": ["git pull *"],
        "Base command": ["git *"],
        "Entire Tool": ["*"],
    }
    assert list(offered(project, bash("sudo make"))) == ["Full command", "Entire Tool"]


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        ("python -m pytest tests/a.py -q", "python -m pytest *"),
        (".venv/bin/python3.12 -m pytest -m slow", ".venv/bin/python3.12 -m pytest *"),
        (
            "cd . && timeout 60 python3 -u -W error -m unittest a",
            "python3 -u -W error -m unittest *",
        ),
        ("python -mpytest a", "python -mpytest *"),
        ("python run.py -m pytest", None),
        ("python -c 'import a' -m pytest", None),
    ],
)
def test_the_partial_command_of_python_names_its_module(project, line, pattern):
    assert offered(project, bash(line)).get("Partial command") == (pattern and [pattern])


def test_only_a_command_that_the_preset_would_allow_offers_read_only_shell(project):
    tiers = offered(project, bash("sed -n 1p a | wc -l"))
    assert list(tiers.items())[-2] == ("Read-only commands", ["read-only-shell"])
    for line in ("sed -i 1p a", "cat a > b", "cat a && make", "cat ~/a"):
        assert "Read-only commands" not in offered(project, bash(line))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("yaml", "# Why\n"),
        ("yaml", "policies: [read-workspace]  # Why\n"),
        ("json", '{"rules": []} // Why'),
    ],
)
def test_read_only_shell_is_saved_as_a_preset(project, model, name, text):
    path = project.write(f"~/.kiro/settings/permissions.{name}", text)
    model.script(bash("ls"), bash("sed -n 1p a"), bash("touch a"), "ok")
    seen = project.converse("go", "/tools", answers=[trusting(-2, "user"), False])
    assert len(seen.asked) == 2
    assert seen.outcome.endswith("preset read-only-shell (saved for the user)")
    assert "Why" in path.read_text()
    assert [project.judge()(line) for line in ("wc a", "touch a")] == ["allow", "ask"]


def test_enter_never_trusts_the_entire_tool_in_the_plain_terminal(project, model):
    model.script(bash("bash <<E\ntouch a\nE"), bash("touch b"), "Done.")
    terminal = project.terminal("chat", "go")
    for shown, typed in (("Allow", "t"), (r"1. Just this once.*choice", ""), ("Allow", "n")):
        terminal.expect(shown)
        terminal.sendline(typed)
    terminal.expect("Done")
    terminal.close()
    assert [project.path(name).exists() for name in "ab"] == [True, False]


def test_a_path_has_three(project):
    assert offered(project, call("read_file", path="~/.config/app/settings.json")) == {
        "Specific paths": ["~/.config/app/settings.json"],
        "Complete directory": ["~/.config/app"],
        "Entire Tool": ["*"],
    }


def test_an_ask_that_a_rule_made_offers_no_tier(project):
    project.rules(("ask", "shell", "make *"))
    assert offered(project, bash("make")) == {}


@pytest.mark.parametrize("keep", ["workspace", "user"])
def test_a_long_awkward_command_is_asked_about_once_in_all(project, model, keep):
    line = f"""echo "it's: [a] #1" '{{b}}' *.py \\\n {"x" * 120} > 'out [1]*.txt'"""
    model.script(bash(line), bash(line), "ok", bash(line), "ok")
    first, second = project.converse(answers=[trusting(0, keep)]), project.converse(answers=[])
    assert len(first.asked) == 1
    assert [result.status for result in first.results + second.results] == ["ok"] * 3


def test_an_exact_rule_matches_its_own_command_and_no_other(project):
    rng, workspace = random.Random(7), Workspace(project.root, project.environ)

    def line():
        words = (
            "".join(rng.choices("a*[]? \n$", k=rng.randrange(1, 3)))
            for _ in range(rng.randrange(3))
        )
        return " ".join(["tool", *(w if w in ("*", "a*") else shlex.quote(w) for w in words)])

    for saved in {line() for _ in range(60)}:
        policy = policy_for(workspace, workspace.agent(), trust_from(Options()), trusted=True)
        asked = policy.decide("execute_bash", accesses := [Access("shell", saved)])
        remember(policy, tiers_for(policy, "execute_bash", accesses, asked)[0], "session")
        tried = {saved, *(line() for _ in range(60))}
        allowed = {
            t
            for t in tried
            if policy.decide("execute_bash", [Access("shell", t)]).effect == "allow"
        }
        assert allowed == {saved}


def test_session_trust_is_listed_in_a_2x_agents_own_dialect(project, model):
    project.agent(allowedTools=[])
    model.script(bash("echo pull --rebase"), "ok")
    seen = project.converse("go", "/tools", answers=[trusting(1)])
    assert seen.outcome.endswith("allowedCommands: echo pull( .*)?")
    assert not project.path("~/.kiro").exists()


def test_a_protected_file_can_be_granted_for_the_session_and_stays_in_view(project, model):
    edits = (call("fs_append", path=".kiro/agents/reviewer.md", text=f"{n}\n") for n in range(6))
    model.script(*edits, call("fs_write", path=".kiro/agents/other.md", text=""), "ok")
    seen = project.converse(answers=[trusting(0), False], trust_all_tools=True)
    assert "what agents may do" in seen.asked[0].reason
    assert [result.status for result in seen.results] == ["ok"] * 6 + ["refused"]
    assert seen.notices[-1].endswith("+5")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "yaml",
            "# Top\nrules:\n- capability: shell  # Why\n  effect: deny\n  match: ['rm *']\n# End\n",
        ),
        ("yaml", "\ufeff# Top\r\nrules: []  # Why\r\n# End\r\n"),
        ("yaml", "# Top\n# Why\n# End"),
        ("json", '// Top\n{"rules": [{"capability": "mcp", "effect": "ask"}, // Why\n]} // End'),
    ],
)
def test_saving_a_rule_keeps_the_comments(project, model, name, text):
    path = project.write(f"~/.kiro/settings/permissions.{name}", text)
    model.script(bash("touch a"), "ok")
    project.converse(answers=[trusting(0, "user")])
    assert [word in path.read_text() for word in ("Top", "Why", "End")] == [True] * 3
    assert project.judge()("touch a") == "allow"


def test_two_writers_both_get_their_rules(project):
    homes = Workspace(project.root, project.environ).homes
    rules = [{"capability": "shell", "effect": "allow", "match": [f"t{n}"]} for n in range(20)]
    with ProcessPoolExecutor(2, get_context("spawn")) as writers:
        list(writers.map(save_rule, [homes] * 20, ["user"] * 20, rules))
    assert {project.judge()(f"t{n}") for n in range(20)} == {"allow"}


def test_the_terminal_shows_the_rule_and_its_file_before_saving(project, model):
    model.script(bash("touch a"), "Done.")
    terminal = project.terminal("chat", "go")
    for shown, typed in (("Allow", "t"), (r"Full command +→ touch a.*choice", "1")):
        terminal.expect(shown)
        terminal.sendline(typed)
    terminal.expect(rf"allow shell: touch a.*{USER_FILE}.*choice")
    terminal.sendline("3")
    terminal.expect("Done")
    terminal.close()
    assert (
        project.read(USER_FILE)
        == "rules:\n  - capability: shell\n    effect: allow\n    match:\n      - touch a\n"
    )
