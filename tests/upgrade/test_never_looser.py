"""The real evaluator judges the same commands and paths before and after `--v3-only`."""

import json
import random
import shutil

import pytest

from hookline.core.tool import Access
from hookline.kiro.agents.tools_settings import PathSettings, ShellSettings
from hookline.policy.session import SessionTrust
from hookline.workspace.permissions import policy_for
from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades, write_upgrade
from hookline.workspace.workspace import Workspace
from tests.upgrade.generated import command_pattern, near, path_pattern, paths_near

STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}


def upgraded(project, **options):
    workspace = Workspace(project.root, project.environ)
    [planned] = plan_upgrades(workspace, None, UpgradeOptions(**options))
    write_upgrade(planned, workspace.homes.writer, backup=False)
    return planned


def as_a_call(project, name, resource):
    if name == "shell":
        return "execute_bash", [Access("shell", resource)]
    tool = {"fs_read": "read_file", "grep": "grep_search"}.get(name, name)
    return tool, [Access("fs_read" if name == "grep" else name, str(project.root / resource))]


def assert_never_looser(project, agent, rng, count):
    calls = [
        ("shell", "cat /etc/hosts"),
        ("fs_read", "/etc/hosts"),
        ("grep", "/etc"),
        ("fs_write", "a"),
    ]
    for settings in (section.settings for section in agent.tool_settings):
        if isinstance(settings, ShellSettings):
            patterns = (*settings.allowed_commands, *settings.denied_commands)
            calls += (
                ("shell", line) for p in patterns for line in near(p, rng, count) if line.strip()
            )
        elif isinstance(settings, PathSettings):
            for pattern in (*settings.allowed_paths, *settings.denied_paths):
                paths = paths_near(pattern, rng, count, project.home)
                calls += ((rng.choice(["fs_read", "fs_write"]), path) for path in paths)
    calls = [call for call in calls if call[0] != "grep" or "grep_search" in agent.tool_ids]

    def effects():
        workspace = Workspace(project.root, project.environ)
        policy = policy_for(workspace, workspace.agent(agent.name), SessionTrust(), trusted=True)
        return [STRICTNESS[policy.decide(*as_a_call(project, *call)).effect] for call in calls]

    before = effects()
    assert upgraded(project, v3_only=True).status in ("upgraded", "unchanged", "skipped")
    looser = [call for call, old, new in zip(calls, before, effects(), strict=True) if new < old]
    assert not looser, agent.file.written["tools_settings"].plain()
    assert upgraded(project, v3_only=True).status != "upgraded"


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(metafunc.config.getoption("--agents") // 10))


def test_generated_agents(project, seed):
    rng = random.Random(seed)
    for _ in range(10):
        shell = {
            key: [command_pattern(rng) for _ in range(rng.randrange(3))]
            for key in ("allowedCommands", "deniedCommands")
        }
        shell |= {key: rng.random() < 0.3 for key in ("denyByDefault", "autoAllowReadonly")}
        settings = {"shell": shell}
        for tool in rng.sample(["read", "fs_read", "write", "fs_write"], 2):
            settings[tool] = {key: [path_pattern(rng)] for key in ("allowedPaths", "deniedPaths")}
            settings[tool]["denyByDefault"] = rng.random() < 0.1
        trusted = rng.sample(["fs_read", "grep", "write", "shell"], rng.choice([0, 0, 1]))
        project.agent(toolsSettings=settings, allowedTools=trusted)
        workspace = Workspace(project.root, project.environ)
        if not any(finding.severity == "error" for finding in workspace.findings):
            assert_never_looser(project, workspace.agent(), rng, 25)


@pytest.mark.parametrize("part", range(4))
def test_every_real_agent_converts_loads_and_is_no_looser(project, corpus, part):
    rng, tried = random.Random(part), 0
    for path in sorted(corpus.glob("agents/*/*.json*"))[part::4]:
        shutil.copy(path, project.write(".kiro/agents/real.json"))
        workspace = Workspace(project.root, project.environ)
        if not any(finding.severity == "error" for finding in workspace.findings):
            [agent] = (a for a in workspace.folder.agents.values() if a.scope == "workspace")
            assert_never_looser(project, agent, rng, 4)
            shutil.copy(path, project.path(".kiro/agents/real.json"))
            upgraded(project)
            json.loads(project.read(".kiro/agents/real.json").lstrip("\ufeff"))
            assert upgraded(project).status != "upgraded"
            tried += 1
    assert tried > 30
