"""Whatever a file holds, reading it gives a result or an error that is meant to be read."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from hookline.agent.specs.schedule import waves_of
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.file_writer import FileWriter
from hookline.kiro.tasks import mark_task, read_tasks
from hookline.sessions.reader import reload
from hookline.workspace.check import check
from hookline.workspace.options import Options
from hookline.workspace.permissions import why
from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades
from hookline.workspace.workspace import Workspace
from tests.models.asking import sent
from tests.policy.shell.lines import command_line
from tests.stress.mutations import spoilt_bytes, spoilt_text, spoilt_value

RULES = {
    "rules": [
        {"capability": "shell", "effect": "allow", "match": ["git *"], "exclude": ["git push*"]},
        {"capability": "filesystem", "effect": "deny", "match": ["~/.ssh/**", "./*.{key,pem}"]},
        {"capability": "web_fetch", "effect": "ask", "match": ["*.test"]},
    ],
    "policies": ["read-only-shell"],
}
HOOK = {"name": "h", "trigger": "PreToolUse", "matcher": "write|shell", "timeout": 5}
HOOKS = [
    HOOK | {"action": {"type": "command", "command": "sh scripts/a.sh {{filePath}}"}},
    HOOK | {"trigger": "PostFileSave", "action": {"type": "agent", "prompt": "Look."}},
]
SERVERS = {"a": {"command": "a", "args": ["${X}"], "env": {"K": "v"}, "autoApprove": ["b"]}}
AGENT = {
    "name": "dev",
    "prompt": "file://./prompt.md",
    "model": "claude-sonnet-4.5",
    "tools": ["fs_read", "write", "shell", "@a/b", "subagent/x"],
    "toolAliases": {"shell": "run"},
    "resources": ["file://docs/**/*.md", "skill://one"],
    "keyboardShortcut": "ctrl+o",
    "mcpServers": SERVERS,
}
LEGACY = {
    "allowedTools": ["grep", "@a"],
    "toolsSettings": {
        "shell": {"allowedCommands": ["^ls( .*)?$", "npm *"], "deniedCommands": ["rm -[rf]+"]},
        "fs_write": {"allowedPaths": ["src/**"], "deniedPaths": ["*.lock"], "denyByDefault": True},
        "web_fetch": {"trusted": [r"https://a\.test/.*"], "blocked": [".*evil.*"]},
        "aws": {"allowedServices": ["s3"]},
    },
    "hooks": {"preToolUse": [{"matcher": "fs_write", "command": "true", "timeout_ms": 50}]},
}
FILES = {
    "2.x agent": (".kiro/agents/dev.json", AGENT | LEGACY),
    "V3 agent": (".kiro/agents/dev.md", AGENT | {"permissions": RULES, "hooks": HOOKS}),
    "hooks": (".kiro/hooks/a.json", {"version": "v1", "hooks": HOOKS}),
    "rules": ("~/.kiro/settings/permissions.yaml", RULES),
    "servers": (".kiro/settings/mcp.json", {"mcpServers": SERVERS}),
    "steering": (".kiro/steering/a.md", {"inclusion": "fileMatch", "fileMatchPattern": ["*.py"]}),
}
QUESTIONS = [
    ("shell", "git log | tee src/a.key && rm -rf b"),
    ("fs_write", "src/a.py"),
    ("web_fetch", "https://a.test/"),
    ("mcp", "a/b"),
]
TASKS = """# Plan
- [ ] 1. Parent
  - [x] 1.1 Done
    - _Requirements: 1.2_
  - [ ]* 1.2 Optional
  - [-] 1.3 Started
<!-- - [ ] Not a task -->
- [ ] 2. Last
```json
{"waves": [{"id": 0, "tasks": ["1.1", "1.3"]}, {"id": 1, "tasks": ["2"]}]}
```
"""


@pytest.mark.parametrize("kind", FILES)
def test_configuration(project, rng, kind):
    name, value = FILES[kind]
    agent = "dev" if "agent" in kind else None
    for _ in range(60):
        in_bytes = rng.random() < 0.3
        text = json.dumps(value if in_bytes else spoilt_value(value, rng), indent=1)
        data = (f"---\n{text}\n---\n#[[file:a:1-2]]" if name.endswith(".md") else text).encode()
        project.write(name, spoilt_bytes(data, rng) if in_bytes else data)
        workspace = Workspace(project.root, project.environ)
        for finding in check(workspace):
            assert finding.message, finding
            assert finding.fix, finding
            assert finding.place.line >= 1, finding
        for question in QUESTIONS:
            with suppress(HooklineError):
                why(workspace, *question, Options(agent=agent))
        plan_upgrades(workspace, None, UpgradeOptions())


def test_no_command_line_is_allowed_by_rules_that_allow_no_program_in_it(project, rng):
    project.rules(("deny", "shell", "bad *"), ("deny", "fs_write", "no"))
    project.agent(permissions={"policies": ["read-only-shell"]})
    effect_of = project.judge()
    for _ in range(500):
        line = spoilt_text(command_line(rng), rng).replace("\0", "")
        assert effect_of(f"unheard-of; {line}") != "allow"


def test_ticking_a_task_changes_one_box(project, rng):
    for _ in range(300):
        path = project.write("tasks.md", before := spoilt_bytes(TASKS.encode(), rng))
        with suppress(HooklineError):
            listed = read_tasks(path, Findings())
            due = [t for wave in waves_of(listed, (), optional=True) for lane in wave for t in lane]
            assert len(due) == len(set(due))
            for task in due[:1]:
                mark_task(path, task, "done", FileWriter(project.home))
                lines = zip(before.splitlines(), path.read_bytes().splitlines(), strict=True)
                assert [n for n, (a, b) in enumerate(lines, 1) if a != b] == [task.place.line]


def test_a_spoilt_log_gives_a_history_that_the_api_accepts(project, model, api, rng):
    project.use_api(api, "another")  # A spoilt signature can be noticed only by its own model.
    whole = (Path(__file__).parents[1] / "sessions/formats/v1.jsonl").read_bytes()
    records = list(map(json.loads, whole.splitlines()))
    for _ in range(40):
        kept = records[: rng.randrange(2, len(records) + 1)]
        spoilt = "".join(f"{json.dumps(record)}\n" for record in spoilt_value(kept, rng))
        data = rng.choice([spoilt.encode(), spoilt_bytes(whole, rng)])
        with suppress(HooklineError):
            history = reload(project.write("log.jsonl", data)).history
            sent(project, *history.context, *history.missing_results())
    assert len(model.requests) > 20
