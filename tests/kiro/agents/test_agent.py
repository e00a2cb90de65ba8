import pytest

from hookline.core.errors import HooklineError
from hookline.workspace.workspace import Workspace
from tests.support.script import bash, call

READ = ["read_file", "list_directory", "file_search", "grep_search"]
WRITE = ["fs_write", "fs_append", "str_replace", "delete_file"]
SHELL = ["execute_bash", "shell_job"]
BASIC = READ + WRITE + SHELL


def agents(project):
    return Workspace(project.root, project.environ).folder.agents


def test_a_2x_agent_shows_its_prompt_resources_tools_and_welcome(project, model):
    project.agent(
        "my-agent",
        prompt="file://resources/MY_PROMPT.md",
        model="claude-sonnet-4.6",
        tools=["fs_read", "fs_write", "execute_bash", "grep", "glob", "code"],
        toolsSettings={"execute_bash": {"allowedCommands": ["^git status$"]}},
        resources=["file://AGENTS.md"],
        hooks={"agentSpawn": [{"command": "git status", "description": "Context"}]},
        welcomeMessage="Ready when you are.",
    )
    project.write(".kiro/agents/resources/MY_PROMPT.md", "You answer in haiku.")
    project.write("AGENTS.md", "Indent with tabs.")
    model.script("ok")
    run = project.chat("--agent", "my-agent", "--trust-workspace", "hi")
    assert model.last.system.startswith("You answer in haiku.")
    assert model.last.text.count("Indent with tabs.") == 1
    assert model.last.tools == [*READ, *WRITE[:3], *SHELL, "code"]
    assert "Ready when you are." in run.stderr


@pytest.mark.parametrize(
    ("tools", "excluded", "expected"),
    [
        (["read"], [], READ),
        (["fs_read"], [], READ[:2]),
        (["grep", "file_search", "web", "@mcp", "@git/log", "thinking"], [], READ[2:]),
        (["write", "execute_cmd"], [], WRITE + SHELL),
        ("read, shell", [], READ + SHELL),
        ("*", ["shell"], READ + WRITE),
        (["@builtin"], ["fs_write", "Grep"], READ[:3] + SHELL),
        (["@builtin/*_search"], [], READ[2:]),
        ([], [], []),
    ],
)
def test_tools_are_selected_in_any_vocabulary(project, tools, excluded, expected):
    project.agent(tools=tools, excludedTools=excluded)
    assert [name for name in project.first_request().tools if name in BASIC] == expected


def test_an_alias_renames_a_tool_for_the_model(project, model):
    project.agent(tools=["shell"], toolAliases={"shell": "run"})
    [result] = project.results_of(call("run", command="echo hi"))
    assert (model.last.tools, result.text) == (["run", "shell_job"], "hi\n")


def test_agents_come_from_every_folder_and_the_workspace_wins(project):
    for path in (".kiro/agents/ops/db", ".amazonq/cli-agents/q", "~/.aws/amazonq/cli-agents/old"):
        project.write(f"{path}.json", {"tools": []})
    project.write("~/.kiro/agents/any.json", {"name": "same", "tools": []})
    project.write(".kiro/agents/same.MD", "\ufeff---\r\ntools: [read]\r\n---\r\n\r\nBody.\r\n")
    project.write(".kiro/agents/notes.md", "# No front matter")
    found = agents(project)
    assert sorted(found) == ["kiro_default", "kiro_planner", "old", "ops/db", "q", "same"]
    same = found["same"]
    assert (same.scope, same.prompt, same.prompt.place.line) == ("workspace", "Body.", 5)
    assert ("warning", "shadowed", 1) in project.findings()


def test_a_file_may_replace_a_built_in(project):
    project.write(".kiro/agents/x.json", {"name": "kiro_default", "tools": [], "prompt": "Mine."})
    assert project.first_request().system.startswith("Mine.")


def test_the_planner_cannot_change_anything(project):
    results = project.results_of(
        [bash("touch a"), call("fs_write", path="a", text="")], agent="kiro_planner"
    )
    assert [result.status for result in results] == ["invalid", "invalid"]
    assert not project.path("a").exists()


@pytest.mark.parametrize(
    "front_matter",
    [
        "resources:\n  - {type: knowledgeBase, source: file://./docs, name: Docs}",
        "permissions:\n  - {capability: shell, effect: deny}",
    ],
)
def test_an_agent_that_kiro_would_drop_loads_with_a_warning(project, front_matter):
    project.write(".kiro/agents/odd.md", f"---\ntools: [read]\n{front_matter}\n---\nI am odd.")
    assert project.first_request(agent="odd").system.startswith("I am odd.")
    assert [severity for severity, *_ in project.findings()] == ["warning"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"toolsSettings": {"shell": {"deniedCommands": "rm .*"}}}, "must be a list"),
        ({"toolsSettings": {"shell": {"denied_commands": []}}}, "Did you mean 'deniedCommands'"),
        ({"toolsSettings": {"shell": {"blockedCommands": []}}}, "deniedCommands"),
        ({"toolsSettings": {"bash": {"deniedCommands": []}}}, "Did you mean 'shell'"),
        ({"toolsSettings": {"deniedPaths": []}}, "Move it into"),
        ({"toolSettings": {}}, "Did you mean 'toolsSettings'"),
        ({"deniedCommands": []}, "Move it into"),
        ({"excludedTools": ["shel"]}, "Did you mean 'shell'"),
        ({"excludedTools": {"shell": True}}, "must be a list"),
        (
            {"permissions": {"rules": [{"capability": "shell", "effect": "allow", "matches": []}]}},
            "'match'",
        ),
        (
            {"permissions": {"rules": [{"capability": "shell", "effect": "allow", "match": None}]}},
            "no value",
        ),
        ({"permissions": {"rules": [{"capability": "write", "effect": "deny"}]}}, "'fs_write'"),
        ({"hooks": {"preToolUse": [{"comand": "guard"}]}}, "no 'command'"),
        ({"hooks": {"preToolUze": [{"command": "guard"}]}}, "no trigger"),
    ],
)
def test_doubt_about_a_restriction_makes_the_agent_an_error(project, model, fields, cause):
    project.agent(**fields)
    with pytest.raises(HooklineError, match=rf"(?s)cannot be used.*dev\.json:\d+: .*{cause}"):
        project.converse()
    assert not model.requests


@pytest.mark.parametrize("name", ["kiro_default", "named"])
def test_a_broken_agent_is_listed_with_its_error_and_never_replaced(project, model, name):
    project.write("~/.kiro/agents/named.json", {"tools": ["*"]})
    project.write(".kiro/agents/kiro_default.json", '{\n  "name": "named",\n  "tools": [],,\n}')
    run = project.chat("--agent", name, "hi")
    assert (run.returncode, model.requests) == (4, [])
    assert "kiro_default.json:3" in run.stderr
    assert "extra comma" in project.run("agent", "list").stdout


def test_a_missing_agent_is_exit_code_4(project):
    project.agent("reviewer")
    run = project.chat("--agent", "reviwer", "hi")
    assert run.returncode == 4
    assert "Did you mean 'reviewer'?" in run.stderr


def test_a_kiro_model_id_resolves_through_the_users_aliases(project, model):
    project.agent(model="claude-sonnet-4.6")
    project.configure({"modelAliases": {"claude-sonnet-4.6": "mock:qwen"}})
    model.script("ok")
    assert "mock:qwen" in project.chat("hi").stderr
    assert model.last.body["model"] == "qwen"


def test_a_kiro_model_id_never_changes_the_provider(project):
    project.agent(model="claude-sonnet-4.6")
    project.write(".kiro/settings/cli.json", {"chat.defaultModel": "auto"})
    project.environ |= {"ANTHROPIC_API_KEY": "unused", "ANTHROPIC_BASE_URL": project.model.url}
    assert project.first_request().body["model"] == "m"


def test_a_swap_keeps_the_history_and_changes_the_rest(project, model):
    project.write(".kiro/agents/b.md", "---\ntools: []\nmodel: mock:big\n---\nI am B.")
    model.script("one", "two")
    project.converse("first", "/agent swap b", "second")
    assert (model.last.prompts, model.last.tools) == (["first", "second"], [])
    assert (model.last.system[:7], model.last.body["model"]) == ("I am B.", "big")


@pytest.mark.parametrize(
    "more",
    [
        "the user asks: about tides",
        "<example>\nuser: a\n</example>\n<example>\nuser: tides\n</example>",
    ],
)
def test_a_description_that_goes_on_at_the_margin_is_kept_whole(project, more):
    project.write(
        ".kiro/agents/a.md", f"---\ndescription: Use when\n{more}\ntools: [read]\n---\nHi"
    )
    agent = agents(project)["a"]
    assert agent.file.description == " ".join(f"Use when {more}".split())
    assert (agent.tools, agent.errors) == (("read",), [])
