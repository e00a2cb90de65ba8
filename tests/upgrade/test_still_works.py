"""The commands that a team runs keep their decision, or else the upgrade reports them."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from hookline.core.tool import Access
from hookline.policy.session import SessionTrust
from hookline.upgrade.evidence import gather_evidence
from hookline.upgrade.narrowing import narrowed
from hookline.workspace.permissions import policy_for
from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades, write_upgrade
from hookline.workspace.workspace import Workspace
from tests.support.script import bash

CORPUS = os.environ.get("HOOKLINE_CORPUS")
FOLDERS = sorted(p.parent for p in Path(CORPUS).parent.glob("setups/*/.kiro")) if CORPUS else []
FILE = ".kiro/agents/dev.json"
TOOLS = r"""deno (run )?["']?tools/[A-Za-z0-9._-]+\.ts["']?( .*)?"""


def upgraded(project, **options):
    workspace = Workspace(project.root, project.environ)
    upgrades = plan_upgrades(workspace, None, UpgradeOptions(**options))
    for upgrade in upgrades:
        write_upgrade(upgrade, workspace.homes.writer, backup=False)
    return upgrades


def effects(project, commands, name="dev"):
    workspace = Workspace(project.root, project.environ)
    policy = policy_for(workspace, workspace.folder.agents[name], SessionTrust(), trusted=True)
    return [policy.decide("execute_bash", [Access("shell", c)]).effect for c in commands]


def shell_agent(project, prompt="", **settings):
    project.agent(tools=["shell"], prompt=prompt, toolsSettings={"shell": settings})


@pytest.mark.parametrize(
    ("pattern", "command", "match"),
    [
        (TOOLS, "deno tools/a.ts --json", ["deno tools/a.ts *"]),
        (TOOLS, "deno run 'tools/a.ts'", ["deno run 'tools/a.ts'", "deno run 'tools/a.ts' *"]),
        (r"make \w+", "make all", ["make all"]),
        (r"make \w+", "make a b", []),
        (r"npm run [a-z:]+ -- \S+", "npm run test:unit -- x", ["npm run test:unit -- *"]),
        (r"tox( -e [a-z0-9]+)+", "tox -e py312 -e lint", ["tox -e py312 -e lint"]),
        (r"git (?!push).*", "git log -1", ["git log -1"]),
        (r"git (?!push).*", "git push", []),
        (r"cd .* && make .*", "", ["cd * && make **"]),
    ],
)
def test_the_widest_globs_that_cover_a_command_are_kept(pattern, command, match):
    assert narrowed(pattern, (command,)).match == match


def test_every_kind_of_evidence_stays_allowed(project):
    shell_agent(project, "Run `deno tools/prompt.ts <name> | wc`.", allowedCommands=[TOOLS])
    project.write(".kiro/steering/a.md", "\ufeff```sh\r\ndeno tools/steering.ts\r\n```\r\n")
    project.write(".kiro/skills/s/SKILL.md", "---\nname: s\ndescription: d\n---\nSee more.md.")
    project.write(".kiro/skills/s/more.md", "Use `deno tools/skill.ts`.")
    case = "- {tool: shell, input: {command: deno tools/case.ts}, expect: allowed}"
    project.write(".kiro/tests/a.yaml", case)
    project.write(".kiro/tests/broken.yaml", "[")
    project.results_of(bash("true || deno tools/session.ts"))
    upgraded(project, v3_only=True)
    names = ("prompt", "steering", "skill", "case", "session", "other")
    commands = [f"deno tools/{name}.ts --new" for name in names]
    assert effects(project, commands) == ["allow"] * 5 + ["ask"]


@pytest.mark.parametrize(
    ("folder", "files"),
    [("other", "other/.kiro/agents"), ("other/.kiro/agents",) * 2, ("loose", "loose")],
)
def test_a_named_folder_brings_its_own_evidence(project, folder, files):
    agent = {"tools": ["shell"], "toolsSettings": {"shell": {"allowedCommands": [r"make \w+"]}}}
    project.write(f"{files}/a.json", json.dumps(agent | {"prompt": "Run `make all`."}))
    project.write("other/.kiro/steering/a.md", "Run `make docs`.")
    workspace = Workspace(project.root, project.environ)
    [upgrade] = plan_upgrades(workspace, project.path(folder), UpgradeOptions())
    [pattern] = upgrade.report.patterns
    assert pattern.converted.match == ["make all", "make docs"][: 1 if folder == "loose" else 2]


def test_a_quoted_command_that_asked_still_asks(project):
    commands = ["find . -delete", "sudo rm x"]
    prompt = " ".join(f"`{command}`" for command in commands)
    shell_agent(project, prompt, allowedCommands=[r"find \. [a-z-]+", r"sudo \w+ x"])
    assert effects(project, commands) == ["ask", "ask"]
    upgraded(project, v3_only=True)
    assert effects(project, commands) == ["ask", "ask"]


@pytest.mark.parametrize(
    ("command", "settings", "change"),
    [
        ("ls *.py", {"allowedCommands": [r"ls \*\.py"]}, ("allow", "ask")),
        ("ls *.py", {"allowedCommands": [r"ls \*\.py"], "denyByDefault": True}, ("allow", "deny")),
        ("tar ab", {"deniedCommands": [r"tar (\w)\1.*"]}, ("ask", "deny")),
    ],
)
def test_a_changed_decision_comes_with_rules_that_restore_it(project, command, settings, change):
    shell_agent(project, f"Run `{command}`.", **settings)
    [upgrade] = upgraded(project, v3_only=True)
    [changed] = upgrade.report.changed
    assert (changed.sample.command, changed.before, changed.after) == (command, *change)
    agent = json.loads(project.read(FILE))
    for remedy in changed.remedies:
        if remedy.replaces:
            agent["permissions"]["rules"].remove(remedy.replaces)
        agent["permissions"]["rules"].append(remedy.rule)
    project.write(FILE, json.dumps(agent))
    assert effects(project, [command]) == [changed.before]


def test_the_json_report_has_the_rules_that_restore_a_decision(project):
    shell_agent(
        project, "Run `git -C web stash push`.", deniedCommands=["git( -[^ ]+ [^ ]+)* push"]
    )
    [entry] = json.loads(project.run("agent", "upgrade", "--format", "json").stdout)
    [changed] = entry["changed"]
    [remedy] = changed["remedies"]
    assert remedy["replaces"] in json.loads(project.read(FILE))["permissions"]["rules"]
    assert remedy["rule"] == remedy["replaces"] | {"exclude": ["git -C web stash push"]}


@pytest.mark.parametrize("seed", range(20))
def test_globs_made_for_a_command_match_nothing_that_the_regex_does_not(seed):
    rng = random.Random(seed)
    parts = {"[a-z]+": "ab", r"\w{2,}": "a1", r"\S+": "a/b", "(a|b)+": "ba", "[^;]+": "a b"}
    chosen = rng.choices(list(parts), k=2)
    pattern = "go " + " ".join(chosen) + rng.choice(["", "( .*)?"])
    command = "go " + " ".join(map(parts.get, chosen))
    found = narrowed(pattern, (command,)).globs

    def fits(globs, text):
        forms = [form for glob in globs for form in (glob, glob.removesuffix(" *"))]
        return any(re.fullmatch(re.escape(form).replace(r"\*", ".*"), text) for form in forms)

    def is_allowed(text):
        return any(fits(g.match, text) and not fits(g.exclude, text) for g in found)

    assert is_allowed(command)
    for _ in range(200):
        text = " ".join(["go", *rng.choices([*parts.values(), ";", "Z"], k=rng.randint(0, 4))])
        assert not is_allowed(text) or re.fullmatch(pattern, text)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_no_command_of_a_real_set_up_changes_its_decision_unreported(project, folder):
    shutil.copytree(folder, project.root, dirs_exist_ok=True, copy_function=shutil.copyfile)

    def decided():
        workspace = Workspace(project.root, project.environ)
        return {
            (name, command): policy.decide("execute_bash", [Access("shell", command)]).effect
            for name, agent in workspace.folder.agents.items()
            if "execute_bash" in agent.tool_ids
            for policy in [policy_for(workspace, agent, SessionTrust(), trusted=True)]
            for command in commands
        }

    commands = [s.command for s in gather_evidence(Workspace(project.root, project.environ).folder)]
    before, upgrades, after = decided(), upgraded(project, v3_only=True), decided()
    changed = {key for key in before if before[key] != after.get(key)}
    assert commands
    assert changed == {(u.name, c.sample.command) for u in upgrades for c in u.report.changed}
    assert not any(command.startswith("bun .kiro/tools/") for _, command in changed)


@pytest.mark.parametrize("v3_only", [False, True])
@pytest.mark.parametrize(
    ("allowed", "effect"),
    [("knowledge", "allow"), ("@builtin", "allow"), ("*", "allow"), ("fs_read", "ask")],
)
def test_an_agent_may_change_its_knowledge_bases_as_before(project, allowed, effect, v3_only):
    def decision():
        workspace = Workspace(project.root, project.environ)
        policy = policy_for(workspace, workspace.agent("dev"), SessionTrust(), trusted=True)
        return policy.decide("knowledge", [Access("context", "knowledge")]).effect

    project.agent(tools=["fs_read", "knowledge"], allowedTools=[allowed])
    assert decision() == effect
    upgraded(project, v3_only=v3_only)
    assert "permissions" in json.loads(project.read(FILE))
    assert decision() == effect


@pytest.mark.parametrize(("allowed", "excluded"), [("fs_read", True), ("knowledge", False)])
def test_changes_to_knowledge_bases_stay_denied_by_default(project, allowed, excluded):
    project.agent(
        tools=["fs_read", "knowledge"],
        allowedTools=[allowed],
        toolsSettings={"denyByDefault": True},
    )
    upgraded(project, v3_only=True)
    assert ("knowledge" in json.loads(project.read(FILE))["excludedTools"]) is excluded


RUN_IT = "Run `npm run test:unit`."
ASKING_HOOK = {"name": "a", "trigger": "Stop", "action": {"type": "agent", "prompt": RUN_IT}}


@pytest.mark.parametrize(
    "files",
    [
        {"AGENTS.md": RUN_IT},
        {"apps/web/AGENTS.md": RUN_IT},
        {".kiro/steering/a.md": "#[[file:docs/work.md]] #[[file:gone.md]]", "docs/work.md": RUN_IT},
        {".kiro/hooks/a.json": {"version": "v1", "hooks": [ASKING_HOOK]}},
    ],
)
def test_a_command_in_any_instructions_stays_allowed(project, files):
    for name, content in files.items():
        project.write(name, content)
    project.agent(toolsSettings={"shell": {"allowedCommands": ["npm run [a-z:]+"]}})
    upgraded(project)
    assert effects(project, ["npm run test:unit"]) == ["allow"]


@pytest.mark.parametrize("path", ["/srv/*.key", "~/*.key", "../shared/*.key"])
def test_a_deny_that_kiro_may_drop_is_reported(project, path):
    project.agent(toolsSettings={"write": {"deniedPaths": [path]}})
    [upgrade] = upgraded(project)
    assert "outside-workspace" in [warning.id for warning in upgrade.report.warnings]
