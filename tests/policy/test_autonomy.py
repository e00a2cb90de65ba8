"""What autonomy lifts, and what stands. Nothing runs here."""

import pytest

from benchmarks.autonomy import decisions


@pytest.fixture
def guarded(project):
    project.write(".env", "TOKEN=1")
    project.rules(
        ("deny", "fs_read", ".env"),
        ("deny", "fs_write", "vendor/**"),
        ("deny", "shell", "git push *", "rm -rf *"),
        ("ask", "shell", "npm publish *"),
        ("ask", "fs_write", "LICENSE"),
    )
    return project


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("make test && python x.py > out.txt", "allow"),
        ("echo x > /tmp/scratch", "allow"),
        ('sort < "$input" > "$output"', "allow"),
        ("grep -r TOKEN .", "allow"),
        ("cat .env", "deny"),
        ("echo x > vendor/a", "deny"),
        ("echo x > .kiro/settings/sandbox.json", "deny"),
        ("cd src; env A=1 git push origin", "deny"),
        ("bash -c 'rm -rf build'", "deny"),
        ("git $verb origin", "ask"),
        ('eval "$line"', "ask"),
        ("npm publish", "ask"),
        ("echo x > LICENSE", "ask"),
        ("echo x > .git/hooks/pre-commit", "ask"),
    ],
)
def test_a_command(guarded, command, effect):
    assert guarded.judge(autonomous=True)(command) == effect


@pytest.mark.parametrize(
    ("path", "effect"),
    [
        ("src/new.py", "allow"),
        ("../outside.txt", "ask"),
        ("link/outside.txt", "ask"),
        ("LICENSE", "ask"),
        (".kiro/hooks/a.json", "ask"),
        (".git/config", "ask"),
        ("vendor/a", "deny"),
        (".kiro/settings/sandbox.json", "deny"),
    ],
)
def test_an_edit(guarded, path, effect):
    guarded.path("link").symlink_to(guarded.home)
    assert guarded.judge("fs_write", autonomous=True)(path) == effect


@pytest.mark.parametrize(
    ("capability", "resource"),
    [("fs_read", "../outside.txt"), ("web_fetch", "https://example.com"), ("mcp", "db/query")],
)
def test_what_the_sandbox_does_not_hold_still_asks(project, capability, resource):
    assert project.judge(capability, autonomous=True)(resource) == "ask"


def test_the_sandbox_alone_lifts_nothing(project):
    assert project.judge(sandbox=True)("make") == "ask"


def test_an_agent_that_denies_by_default_still_does(project):
    project.agent(toolsSettings={"shell": {"allowedCommands": ["ls"], "denyByDefault": True}})
    assert project.judge(autonomous=True)("make") == "deny"


def test_nearly_all_real_commands_start_unasked_beside_three_denies(corpus):
    effects = [decision.effect for decision in decisions(corpus)]
    assert effects.count("allow") >= 0.99 * len(effects)
    assert "deny" in effects
