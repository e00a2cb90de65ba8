import json

from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades, write_upgrade
from hookline.workspace.workspace import Workspace

GUARD = """import json, sys
given = json.load(sys.stdin)["tool_input"]
sys.exit(2 if "SECRET" in ({}) else 0)
"""
HOOKS = {"preToolUse": [{"command": "python3 guard.py", "matcher": "fs_write"}]}
CASE = {
    "name": "No secret",
    "tool": "fs_write",
    "input": {"command": "create", "path": "a", "file_text": "SECRET"},
    "expect": "blocked",
}


def guarded(project, reads='given.get("content", "")'):
    project.write("guard.py", GUARD.format(reads))
    project.write(".kiro/tests/cases.yaml", [CASE])
    return project.agent(hooks=HOOKS)


def test_a_case_that_the_upgrade_breaks_stops_it(project):
    agent = guarded(project)
    original = agent.read_text()
    assert "not trusted" in project.run("agent", "upgrade", "--test").stderr
    run = project.run("agent", "upgrade", "--test", "--trust-workspace", "--standalone-hooks")
    assert (run.returncode, agent.read_text()) == (1, original)
    assert "FAIL  No secret" in run.stdout
    assert "as well as content" in run.stdout


def test_a_hook_that_never_runs_is_moved_with_the_others(project):
    action = {"type": "command", "command": "true"}
    hooks = [{"name": name, "trigger": name, "action": action} for name in ("Someday", "Stop")]
    project.agent(allowedTools=["read"], hooks=hooks)
    assert project.run("agent", "upgrade", "--standalone-hooks").returncode == 0
    assert json.loads(project.read(".kiro/hooks/dev.json"))["hooks"] == hooks


def test_a_guard_that_reads_both_forms_passes(project):
    guarded(project, 'given.get("content") or given["text"]')
    flags = ("--test", "--trust-workspace", "--standalone-hooks", "--format", "json")
    run = project.run("agent", "upgrade", *flags)
    [report] = json.loads(run.stdout)
    assert (run.returncode, report["status"]) == (0, "upgraded")
    assert [(case["before"], case["after"]) for case in report["cases"]] == [(None, None)]


def test_check_notes_a_blind_guard_and_warns_once_v3_would_run_it(project):
    guarded(project)
    for severity in ("note", "warning"):
        assert [s for s, code, _ in project.findings() if code == "hook-payload"] == [severity]
        assert "hook-payload" in str(project.findings(".kiro/agents/dev.json"))
        project.run("agent", "upgrade")


def moved(project):
    workspace = Workspace(project.root, project.environ)
    return plan_upgrades(workspace, None, UpgradeOptions(standalone_hooks=True)), workspace


def test_a_shared_hook_is_written_once_and_names_who_gains_it(project):
    for name, hooks in (("a", HOOKS), ("b", HOOKS), ("c", {})):
        project.agent(name, hooks=hooks)
    upgrades, workspace = moved(project)
    for upgrade in upgrades:
        write_upgrade(upgrade, workspace.homes.writer)
    assert [path.name for path in project.path(".kiro/hooks").iterdir()] == ["a.json"]
    assert "makes c run the PreToolUse hook" in upgrades[0].report.warnings[-1].message
    assert upgrades[1].report.warnings[-1].id == "merged-hook"


def test_a_hook_that_will_run_twice_is_reported(project):
    action = {"type": "command", "command": "python3 guard.py"}
    hook = {"name": "mine", "trigger": "PreToolUse", "matcher": "write", "action": action}
    project.write("~/.kiro/hooks/mine.json", {"version": "v1", "hooks": [hook]})
    project.agent(hooks=HOOKS)
    [upgrade], _ = moved(project)
    assert upgrade.hook_file
    assert upgrade.report.warnings[-1].message.endswith("so it will run twice.")


def test_a_hook_that_the_folder_has_with_a_wider_matcher_is_not_written_again(project):
    action = {"type": "command", "command": "python3 guard.py"}
    hook = {"name": "g", "trigger": "PreToolUse", "matcher": "shell|write", "action": action}
    project.write(".kiro/hooks/guards.json", {"version": "v1", "hooks": [hook]})
    project.agent(hooks=HOOKS)
    [upgrade], _ = moved(project)
    assert (upgrade.hook_file, upgrade.report.warnings[-1].id) == (None, "merged-hook")


def test_an_agent_keeps_its_hook_if_the_shared_file_was_not_written(project):
    project.agent("a", hooks=HOOKS)
    project.agent("b", hooks=HOOKS)
    (_, second), workspace = moved(project)
    write_upgrade(second, workspace.homes.writer)
    assert second.status == "failed"
    assert json.loads(project.read(".kiro/agents/b.json"))["hooks"] == HOOKS


def test_why_names_the_guards_that_see_the_call(project):
    guarded(project)
    assert "guard  The hook `python3 guard.py`" in project.run("why", "fs_write", "a").stdout
    assert json.loads(project.run("why", "shell", "ls", "--format", "json").stdout)["guards"] == []


def test_cases_take_2x_arguments(project):
    project.agent(toolsSettings={"fs_read": {"deniedPaths": ["key"]}})
    reads = [{"mode": "Line", "path": path} for path in ("a", "key")]
    stages = [{"name": "s", "role": "dev", "prompt_template": "p"}]
    cases = [
        ("fs_read", {"operations": reads}, "denied"),
        ("read", {"operations": [{"mode": "Directory", "path": "."}]}, "allowed"),
        ("write", {"command": "strReplace", "path": "a", "oldStr": "x", "newStr": "y"}, "asked"),
        ("fs_write", {"command": "insert", "path": "a", "insert_line": 1, "new_str": "y"}, "asked"),
        ("shell", {"command": "make", "working_dir": "."}, "asked"),
        ("grep", {"pattern": "x", "include": "*.py"}, "allowed"),
        ("subagent", {"task": "t", "stages": stages}, "asked"),
    ]
    listed = [dict(zip(("tool", "input", "expect"), case, strict=True)) for case in cases]
    project.write(".kiro/tests/cases.yaml", listed)
    run = project.run("test", "--trust-workspace")
    assert run.stdout.endswith("7 cases passed, 0 failed.\n"), run.stdout
