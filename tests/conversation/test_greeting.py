"""A start names what the running agent and its subagents lose, and counts the rest."""

import pytest

from tests.support.hooks import hook, install

GUARD = {"preToolUse": [{"matcher": "shell", "command": "./guard.sh"}]}
LOSSES = [
    ({"prompt": "file://gone.md"}, "gone.md"),
    ({"systemPrompt": "Be brief."}, "systemPrompt"),
    ({"tools": ["read", "shel"]}, "'shel'"),
    ({"tools": ["delegate", "thinking"]}, "tools: delegate."),
    ({"mcpServers": {"db": {}}}, "'db'"),
    ({"tools": ["@gh", "@gh/issue"]}, "server 'gh'"),
    ({"hooks": GUARD}, "guard.sh"),
    ({"hooks": {"beforeShellExecution": [{"command": "true"}]}}, "'beforeShellExecution'"),
    ({"rules": [{"capability": "shell", "effect": "deny"}]}, "'rules'"),
    ({"toolsSettings": {"@git/push": {"deniedPaths": ["main"]}}}, "'@git/push'"),
    ({"hooks": {"preToolUse": [{"matcher": "Edit", "command": "true"}]}}, "Edit"),
    ({"permissions": {"rules": [{"capability": "gpu", "effect": "deny"}]}}, "'gpu'"),
    (
        {"permissions": {"rules": [{"capability": "shell", "effect": "deny", "match": ["^rm"]}]}},
        "'^rm'",
    ),
]


def notices(project, *prompts, **options):
    project.model.script("ok")
    return "\n".join(project.converse(*prompts, trust_workspace=True, **options).notices)


def write_agent(project, name, **fields):
    project.write(f".kiro/agents/{name}.json", {"name": name, "tools": ["read"], **fields})


@pytest.mark.parametrize(("fields", "words"), LOSSES)
def test_a_loss_is_named_for_the_agent_and_for_whoever_delegates_to_it(project, fields, words):
    write_agent(project, "worker", **fields)
    write_agent(project, "lead", tools=["subagent"])
    write_agent(project, "loner")
    others = {"subagent": {"availableAgents": ["loner"]}}
    write_agent(project, "picky", tools=["subagent"], toolsSettings=others)
    named = {
        name: words in notices(project, agent=name) for name in ("worker", "lead", "loner", "picky")
    }
    assert named == {"worker": True, "lead": True, "loner": False, "picky": False}


def test_what_is_harmless_is_only_counted(project):
    hooks = {"postToolUse": [{"command": "./log.sh"}]}
    project.agent(tools=["read", "list", "thinking"], hooks=hooks, colour="red")
    project.write(".kiro/agents/unrelated.json", "{")
    counts = "The configuration has 1 error and 3 warnings; see 'hookline check'."
    assert notices(project) == counts


def test_a_loss_that_agents_share_is_said_once(project):
    for name in ("a", "b", "c"):
        write_agent(project, name, hooks=GUARD)
    [line] = notices(project).splitlines()
    assert "(and 2 other places): './guard.sh' does not exist." in line


def test_changing_agent_names_only_the_new_agents_losses(project):
    install(project, hook("PreToolUse", "./everyones.sh"))
    write_agent(project, "first")
    write_agent(project, "second", prompt="file://gone.md")
    said = notices(project, "/agent swap second", agent="first")
    assert (said.count("everyones.sh"), said.count("gone.md")) == (1, 1)


def test_a_definition_that_another_hides_is_a_loss(project):
    write_agent(project, "dev", tools=["read", "shell"])
    project.write(".kiro/agents/dev.md", "---\ntools: [read]\n---\nI read.")
    assert "dev.json:1: 'dev' is hidden by" in notices(project, agent="dev")


def test_the_sandbox_of_a_repositorys_root_is_named_in_a_package(project):
    project.write("../.git/HEAD", "ref: refs/heads/main\n")
    project.write("../.kiro/settings/sandbox.json", {"enabled": True})
    write_agent(project, "dev")
    assert "These guards are off: the sandbox." in notices(project)
