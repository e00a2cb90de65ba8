"""Lists the events on which a hook can run, and every spelling of their names."""

from typing import Literal

from hookline.core.text import caseless

Trigger = Literal[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostFileCreate",
    "PostFileSave",
    "PostFileDelete",
    "Stop",
    "SessionEnd",
    "PreCompact",
    "PostCompact",
    "PreTaskExec",
    "PostTaskExec",
    "SubagentStop",
    "Manual",
]

LEGACY_NAMES: dict[Trigger, str] = {
    "SessionStart": "agentSpawn",
    "UserPromptSubmit": "userPromptSubmit",
    "PreToolUse": "preToolUse",
    "PostToolUse": "postToolUse",
    "Stop": "stop",
}
GUARDS: tuple[Trigger, ...] = ("PreToolUse", "PermissionRequest")
TOOL_TRIGGERS: tuple[Trigger, ...] = (*GUARDS, "PostToolUse")
FILE_TRIGGERS: tuple[Trigger, ...] = ("PostFileCreate", "PostFileSave", "PostFileDelete")
INHERITED: tuple[Trigger, ...] = (*TOOL_TRIGGERS, *FILE_TRIGGERS, "SubagentStop")
"""An agent's hooks on these triggers also fire for its subagents."""

_OTHER_NAMES: dict[Trigger, tuple[str, ...]] = {
    "SessionStart": ("sessionStart", "agentSpawn"),
    "UserPromptSubmit": ("userPromptSubmit", "promptSubmit"),
    "PreToolUse": ("preToolUse",),
    "PermissionRequest": ("permissionRequest",),
    "PostToolUse": ("postToolUse",),
    "PostFileCreate": ("fileCreated",),
    "PostFileSave": ("fileEdited", "AfterFileEdit"),
    "PostFileDelete": ("fileDeleted",),
    "Stop": ("stop", "agentStop"),
    "SessionEnd": (),
    "PreCompact": ("preCompact",),
    "PostCompact": ("postCompact",),
    "PreTaskExec": ("preTaskExecution",),
    "PostTaskExec": ("postTaskExecution",),
    "SubagentStop": ("subagentStop",),
    "Manual": ("userTriggered",),
}
SPELLINGS = {name: trigger for trigger, names in _OTHER_NAMES.items() for name in (trigger, *names)}
"""This maps each spelling that Kiro accepts to its trigger."""

_FOLDED = {name.lower(): trigger for name, trigger in SPELLINGS.items()}


def trigger_named(name: str) -> Trigger | None:
    """Return the trigger that a name means, ignoring letter case, width, `_` and `-`."""
    return _FOLDED.get(caseless(name).strip().replace("_", "").replace("-", ""))
