"""The real policy judges the same calls before and after an upgrade, and none may get looser.

`python -m tests.upgrade.differential --decisions 1000000` runs it on as many agents as that takes.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from hookline.core.tool import Access
from hookline.kiro.agents.tools_settings import PathSettings, ShellSettings, WebSettings
from hookline.policy.session import SessionTrust
from hookline.workspace.permissions import policy_for
from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades, write_upgrade
from hookline.workspace.workspace import Workspace
from tests.upgrade import generated

STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
CAPABILITIES = {
    "execute_bash": "shell",
    "read_file": "fs_read",
    "grep_search": "fs_read",
    "fs_write": "fs_write",
    "delete_file": "fs_write",
    "web_fetch": "web_fetch",
}
_FILE_TOOLS = ["read_file", "read_file", "fs_write", "fs_write", "grep_search", "delete_file"]
_FILE_COMMANDS = ["cat '{}'", "ls > '{}'", "rm '{}'"]
_ORDINARY_CALLS = [
    ("execute_bash", "cat /etc/hosts"),
    ("execute_bash", "git status"),
    ("read_file", "/etc/hosts"),
    ("grep_search", "/etc"),
    ("fs_write", "a"),
    ("fs_write", ".git/config"),
    ("web_fetch", "https://other.test/"),
]


def random_agent(rng):
    def some(pattern, *keys):
        lists = {key: [pattern(rng) for _ in range(rng.randrange(3))] for key in keys}
        return lists | {"denyByDefault": rng.random() < 0.2}

    shell = some(generated.command_pattern, "allowedCommands", "deniedCommands")
    settings = {"shell": shell | {"autoAllowReadonly": rng.random() < 0.3}}
    if rng.random() < 0.3:
        settings["web_fetch"] = some(generated.url_pattern, "trusted", "blocked")
    for tool in rng.sample(["read", "fs_read", "write", "fs_write", "grep"], 2):
        settings[tool] = some(generated.path_pattern, "allowedPaths", "deniedPaths")
    tools = ["fs_read", "grep", "write", "shell", "web_fetch"]
    trusted = rng.sample(tools, rng.choice([0, 0, 1]))
    # The commands that a prompt quotes are evidence, which changes the globs that are chosen.
    patterns = shell["allowedCommands"] + shell["deniedCommands"]
    prompt = "\n".join(f"Run `{line}`." for p in patterns for line in generated.near(p, rng, 3))
    fields = {"name": "dev", "prompt": prompt, "tools": ["*"]}
    return fields | {"allowedTools": trusted, "toolsSettings": settings}


def calls_for(agent, rng, each, home):
    """Pairs of a tool and a resource, with `each` of them made from every pattern of the agent."""
    calls = list(_ORDINARY_CALLS)
    for settings in (section.settings for section in agent.tool_settings):
        if isinstance(settings, ShellSettings):
            for pattern in (*settings.allowed_commands, *settings.denied_commands):
                calls += (("execute_bash", line) for line in generated.near(pattern, rng, each))
        elif isinstance(settings, WebSettings):
            for pattern in (*settings.trusted, *settings.blocked):
                calls += (("web_fetch", url) for url in generated.urls_near(pattern, rng, each))
        elif isinstance(settings, PathSettings):
            for pattern in (*settings.allowed_paths, *settings.denied_paths):
                for path in generated.paths_near(pattern, rng, each, home):
                    by_shell = "execute_bash", rng.choice(_FILE_COMMANDS).format(path)
                    calls.append(
                        by_shell if rng.random() < 0.1 else (rng.choice(_FILE_TOOLS), path)
                    )
    return [call for call in dict.fromkeys(calls) if call[1].strip()]


def effects(workspace, name, calls, trusts_all=False):
    """The policy's answer to each call. A tool that the agent lacks is as good as denied."""
    agent = workspace.agent(name)
    policy = policy_for(workspace, agent, SessionTrust(trusts_all=trusts_all), trusted=True)

    def effect(tool, resource):
        capability = CAPABILITIES[tool]
        if capability.startswith("fs_"):
            resource = str(workspace.homes.root / resource)
        return policy.decide(tool, [Access(capability, resource)]).effect

    return [effect(*call) if call[0] in agent.tool_ids else "deny" for call in calls]


def upgrade(workspace, **options):
    [planned] = plan_upgrades(workspace, None, UpgradeOptions(**options))
    write_upgrade(planned, workspace.homes.writer, backup=False)
    return planned


def compared(workspace, name, calls, *, v3_only=True, trusts_all=False):
    """Upgrade the workspace's one agent, and return each call with its effect before and after."""
    before = effects(workspace, name, calls, trusts_all)
    planned = upgrade(workspace, v3_only=v3_only)
    assert planned.status != "failed", planned.problem
    after = effects(Workspace(workspace.homes.root, workspace.environ), name, calls, trusts_all)
    return list(zip(calls, before, after, strict=True))


def looser(decisions):
    return [(call, old, new) for call, old, new in decisions if STRICTNESS[new] < STRICTNESS[old]]


def decisions_of(seed, folder, each=40):
    """Compare the decisions of the random agent that `seed` gives, in a project under `folder`."""
    rng, root, home = random.Random(seed), folder / "project", folder / "home"
    for path in (root / ".kiro/agents", root / "src", folder / "shared/a", home):
        path.mkdir(parents=True, exist_ok=True)
    if not (root / "link").exists():
        (root / "link").symlink_to(folder / "shared")
    (root / ".kiro/agents/dev.json").write_text(json.dumps(random_agent(rng)))
    workspace = Workspace(root, {"HOME": str(home)})
    if any(finding.severity == "error" for finding in workspace.findings):
        return []
    calls = calls_for(workspace.agent("dev"), rng, each, home)
    return compared(
        workspace, "dev", calls, v3_only=rng.random() < 0.7, trusts_all=rng.random() < 0.2
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0, help="the first agent's seed")
    options, totals = parser.parse_args(), Counter(agents=0, decisions=0, stricter=0, looser=0)
    with tempfile.TemporaryDirectory() as folder:
        for seed in count(options.seed):
            decisions = decisions_of(seed, Path(folder).resolve(), each=200)
            found, changed = looser(decisions), sum(old != new for _, old, new in decisions)
            totals.update(agents=bool(decisions), decisions=len(decisions))
            totals.update(stricter=changed - len(found), looser=len(found))
            if found:
                print(f"Seed {seed}: {found[:3]}", flush=True)
            is_done = totals["decisions"] >= options.decisions
            if is_done or seed % 20 == 19:
                print(", ".join(f"{n:,} {name}" for name, n in totals.items()), flush=True)
            if is_done:
                break
    return bool(totals["looser"])


if __name__ == "__main__":
    sys.exit(main())
