"""Shorthands for writing hooks in tests."""

import json
import shlex

RECORD = "{ cat; echo; } >>events.log"


def hook(trigger, command=None, *, prompt=None, **fields):
    action = (
        {"type": "command", "command": command} if command else {"type": "agent", "prompt": prompt}
    )
    return {"name": "mine", "trigger": trigger, "action": action, **fields}


def install(project, *hooks, name="~/.kiro/hooks/hooks.json"):
    return project.write(name, {"version": "v1", "hooks": hooks})


def printing(**answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


def recorded(project):
    log = project.path("events.log")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
