import json
import shutil

import pytest

from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades, write_upgrade
from hookline.workspace.workspace import Workspace
from tests.support.hooks import RECORD, recorded
from tests.support.script import bash

FILE = ".kiro/agents/dev.json"


def upgrade(project, *flags):
    run = project.run("agent", "upgrade", "--format", "json", *flags)
    return json.loads(run.stdout)


def converted(project, **fields):
    project.agent(**fields)
    workspace = Workspace(project.root, project.environ)
    [planned] = plan_upgrades(workspace, None, UpgradeOptions(v3_only=True))
    write_upgrade(planned, workspace.homes.writer, backup=False)
    return json.loads(project.read(FILE)), {w.id: w.message for w in planned.report.warnings}


def tree(project):
    return {
        str(p.relative_to(project.root)): p.read_bytes()
        for p in project.root.rglob("*")
        if p.is_file()
    }


def test_hooks_convert_as_kiros_migration_page_shows(project):
    hooks = {
        "agentSpawn": [{"command": "echo 'starting'"}],
        "preToolUse": [{"command": "npm run lint", "matcher": "fs_read"}],
    }
    agent, warnings = converted(project, hooks=hooks)
    first, second = ({"type": "command", "command": hook["command"]} for [hook] in hooks.values())
    assert json.dumps(agent["hooks"]) == json.dumps(
        [
            {"name": "agentSpawn-0", "trigger": "agentSpawn", "action": first, "timeout": 10},
            {
                "name": "preToolUse-0",
                "trigger": "preToolUse",
                "matcher": "read",
                "action": second,
                "timeout": 10,
            },
        ]
    )
    assert warnings["widened-hook-matcher"].endswith("glob, grep, code, introspect, tool_search.")


def test_what_changes_for_a_hook_is_reported(project):
    project.write("guard.py", "event['tool_input']['file_text']")
    hooks = {
        "codeUpdate": [{"command": "true"}],
        "stop": [{"command": "make test", "timeout_ms": 1500}],
        "preToolUse": [{"command": "python3 guard.py", "matcher": "fs_write|execute_cmd"}],
    }
    agent, warnings = converted(project, hooks=hooks)
    assert [(hook["name"], hook["timeout"]) for hook in agent["hooks"]] == [
        ("stop-0", 2),
        ("preToolUse-0", 10),
    ]
    assert set(warnings) == {
        "unconvertible-hook",
        "stop-hook-exit-code",
        "hook-payload",
        "engine-specific-matcher",
    }
    assert "guard.py reads file_text" in warnings["hook-payload"]


def test_a_converted_hook_keeps_its_payload_until_it_is_moved_out(project, model):
    project.agent(hooks={"preToolUse": [{"command": RECORD, "matcher": "execute_cmd"}]})
    for flags in ((), ("--standalone-hooks",)):
        [report] = upgrade(project, *flags)
        project.results_of(bash("true"))
    assert [event["hook_event_name"] for event in recorded(project)] == ["preToolUse", "PreToolUse"]
    assert json.loads(project.read(".kiro/hooks/dev.json"))["hooks"][0]["trigger"] == "PreToolUse"
    assert [warning["id"] for warning in report["warnings"]] == ["standalone-hooks"]
    assert report["backup"].endswith("dev.json.bak.1")


@pytest.mark.parametrize(
    "tools",
    [
        ["fs_read", "fs_write", "execute_cmd"],
        ["grep", "web_search"],
        ["fsRead", "glob", "code", "@git"],
    ],
)
def test_tools_become_tags_and_none_is_gained(project, tools):
    project.agent(tools=tools)
    before = Workspace(project.root, project.environ).agent().tool_ids
    agent, _ = converted(project, tools=tools)
    assert Workspace(project.root, project.environ).agent().tool_ids == before
    assert not {"fs_read", "fs_write", "execute_cmd", "grep", "glob", "fsRead"} & set(
        agent["tools"]
    )


def test_every_setting_becomes_a_rule(project):
    settings = {
        "shell": {
            "allowedCommands": ["^cargo build[^&;]*$"],
            "deniedCommands": ["^rm -rf"],
            "autoAllowReadonly": True,
        },
        "write": {"allowedPaths": ["src/**"], "deniedPaths": ["*.lock", "src/*.key"]},
        "web_fetch": {"blocked": [r"https://evil\.test/.*"]},
        "subagent": {"availableAgents": ["a", "b"], "trustedAgents": ["a"]},
        "aws": {"deniedServices": ["iam"]},
    }
    agent, warnings = converted(project, allowedTools=["@git", "thinking"], toolsSettings=settings)
    assert [tuple(rule.values()) for rule in agent["permissions"]["rules"]] == [
        ("fs_read", "allow", ["./**"]),
        ("skill", "allow"),
        ("mcp", "allow", ["git/*"]),
        ("shell", "allow", ["cargo build*"], ["*&*", "*;*"]),
        ("shell", "deny", ["rm -rf *"]),
        ("fs_write", "allow", ["src/**"]),
        ("fs_write", "deny", ["*.lock", "src/*.key", "src/**/*.key"]),
        ("web_fetch", "deny", ["evil.test"]),
        ("subagent", "allow", ["a"]),
        ("subagent", "deny", ["*"], ["a", "b"]),
    ]
    assert agent["permissions"]["policies"] == ["read-only-shell"]
    assert agent["excludedTools"] == ["use_aws"]
    assert {"unmapped-allowed-tool", "deprecated-aws-tool", "regex-web-pattern"} <= set(warnings)


def test_deny_by_default_becomes_a_deny_with_exclude(project):
    shell = {"allowedCommands": ["find .*"], "denyByDefault": True, "autoAllowReadonly": True}
    agent, warnings = converted(project, toolsSettings={"shell": shell})
    deny = {"capability": "shell", "effect": "deny", "match": ["*"], "exclude": ["find *"]}
    assert deny in agent["permissions"]["rules"]
    assert "policies" not in agent["permissions"]
    assert "deny-by-default-readonly" in warnings
    lines = ["find src", "find", "find . -delete", "find . >list", "ls"]
    assert list(map(project.judge(), lines)) == ["allow", *["deny"] * 4]


def test_an_allow_for_one_tool_does_not_spread_to_its_capability(project):
    agent, warnings = converted(project, allowedTools=["fs_read", "fs_write"])
    assert (project.judge("grep")("/etc"), project.judge("fs_write")("a")) == ("ask", "allow")
    assert agent["excludedTools"] == ["delete_file"]
    assert "narrower-than-capability" in warnings


def test_three_agents_convert_cleanly_once_and_a_bad_one_is_left(project):
    for name in "abc":
        settings = {"shell": {"allowedCommands": ["wc .*"]}, "@gone/tool": {"x": 1}}
        project.agent(name, hooks={"stop": [{"command": "true"}]}, toolsSettings=settings)
    project.write(".kiro/agents/bad.json", '{"tools": [')
    before = tree(project)
    shown = project.run("agent", "upgrade", "--dry-run", "--v3-only", "--verbose")
    assert (tree(project), shown.returncode) == (before, 1)
    assert shown.stdout.count('\n+  "permissions"') == 3
    assert "'@gone/tool'" in shown.stdout
    assert project.judge()("wc notes.txt") == "allow"
    statuses = [report["status"] for report in upgrade(project, "--no-backup", "--v3-only")]
    assert statuses == ["upgraded", "upgraded", "failed", "upgraded"]
    assert (after := tree(project)).keys() == before.keys()
    assert after[".kiro/agents/bad.json"] == before[".kiro/agents/bad.json"]
    upgrade(project, "--v3-only")
    assert (tree(project), project.judge()("wc notes.txt")) == (after, "allow")


def test_layout_order_and_unknown_fields_stay_and_a_lost_comment_is_reported(project):
    lines = [
        "\ufeff{",
        '\t"x-team": 1, // stays',
        '\t"tools": [',
        '\t\t"execute_bash", // goes',
        "\t],",
        '\t"allowedTools": [],',
        "}",
    ]
    project.write(FILE, original := "\r\n".join(lines))
    [report] = upgrade(project)
    assert project.read(FILE).startswith(
        "\r\n".join(
            [*lines[:2], '\t"tools": ["shell"],', lines[5], '\t"permissions": {', '\t\t"rules": [']
        )
    )
    assert [w["message"] for w in report["warnings"]] == ["This comment is lost: // goes"]
    assert project.read(f"{FILE}.bak") == original


def test_markdown_replaces_the_json_and_loads_alike(project):
    project.write(".kiro/agents/p.txt", "Be terse.\n---\nVery.")
    settings = {"shell": {"deniedCommands": ["git push.*"]}}
    project.agent(prompt="file://p.txt", description="a: b # c", toolsSettings=settings)
    upgrade(project, "--markdown")
    assert not project.path(FILE).exists()
    assert project.judge()("git push") == "deny"
    assert project.first_request(trust_workspace=True).system.startswith("Be terse.\n---\nVery.")


def test_a_workspace_cannot_have_a_file_from_elsewhere_rewritten_or_copied(project):
    outside = project.write("~/other.json", {"tools": ["fs_read"]})
    project.agent(prompt=f"file://{outside}")
    project.path(".kiro/agents/link.json").symlink_to(outside)
    assert [report["status"] for report in upgrade(project, "--markdown")] == ["failed", "skipped"]
    assert project.run("agent", "upgrade", "nowhere").returncode == 2


def test_the_slash_command_asks_and_needs_no_model_headless(project):
    project.write(FILE, original := json.dumps({"tools": ["fs_read"], "allowedTools": []}))
    project.converse("/upgrade-agent", answers=[0])
    settings, project.settings = project.settings, {}
    project.configure({})
    assert "Nothing was written" in project.chat("/upgrade-agent run").stdout
    assert "can be upgraded" in project.chat("/upgrade-agent diagnostics").stdout
    assert project.read(FILE) == original
    project.configure(settings)
    project.converse("/upgrade-agent", answers=[1])
    assert "permissions" in project.read(FILE)


def test_the_diff_is_coloured_at_a_terminal(project):
    project.agent(tools=["execute_bash"])
    shown = project.terminal("agent", "upgrade", "--dry-run", "--verbose").read()
    assert '\x1b[32m+  "tools": ["shell"]' in shown


def test_with_both_generations_a_missing_deny_is_found_and_added(project):
    rules = [{"capability": "shell", "effect": "deny", "match": ["sudo*"]}]
    settings = {
        "shell": {"deniedCommands": [r"sudo\b.*", "rm .*"]},
        "read": {"deniedPaths": ["a/*.key"]},
    }
    project.agent(toolsSettings=settings, permissions={"rules": rules})
    assert [code for _, code, _ in project.findings()].count("loosened-rule") == 2
    upgrade(project)
    assert "loosened-rule" not in [code for _, code, _ in project.findings()]
    assert [rule["match"] for rule in json.loads(project.read(FILE))["permissions"]["rules"]] == [
        ["sudo*"],
        ["rm *"],
        ["a/*.key", "a/**/*.key"],
    ]


def test_check_shows_the_rule_that_kiros_own_upgrade_loosened(project, corpus):
    shutil.copy(corpus / "agents/cairn-proofs+cairn-proofs/implementer.json", project.root)
    output = project.run("check", "implementer.json").stdout
    assert "'*/cdk/scripts/build-lambdas*sh*' allows `rm /cdk/scripts/build-lambdassh`" in output


def test_what_a_subagent_or_a_wildcard_loses_is_said_before_the_write(project):
    hooks = {"preToolUse": [{"matcher": "fs_*", "command": "true"}]}
    project.agent(toolsSettings={"shell": {"allowedCommands": ["wc .*"]}}, hooks=hooks)
    report, _, _ = project.run("agent", "upgrade", "--v3-only").stdout.partition("1 upgraded")
    assert "[subagent-allows]" in report
    assert "'fs_*' misses read_file, list_directory, str_replace" in report
