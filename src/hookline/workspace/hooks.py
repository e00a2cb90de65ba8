"""Summarises an agent's hooks, for `hookline hooks list` and `/hooks`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.diagnostics import Place
from hookline.hooks.dialects.v3 import SUBAGENT_PREFIX
from hookline.hooks.matchers import matches_tool
from hookline.hooks.naming import translator_for
from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Dialect, Hook
from hookline.kiro.hooks.triggers import FILE_TRIGGERS, TOOL_TRIGGERS
from hookline.kiro.settings.files import ToolNames
from hookline.kiro.tool_names import TOOLS

__all__ = ["Hook", "HookSummary", "summaries"]


class HookSummary(Struct, frozen=True):
    """One row of `hookline hooks list`."""

    name: str
    trigger: str
    dialect: Dialect
    place: Place
    enabled: bool
    from_ide: bool
    action: str
    matches: list[str] | None
    """The agent's tools that it fits, or its patterns for paths. None if it needs no match."""
    tool_names: Literal["long", "short"] | None
    """Which names a 2.x tool hook is sent. It is None for any other hook."""


def summaries(
    hooks: Sequence[Hook], agent: Agent, engine: Dialect | None, setting: ToolNames, root: Path
) -> list[HookSummary]:
    """Describe each hook. `setting` is the value of `hooks.toolNames`."""

    def summary(hook: Hook) -> HookSummary:
        dialect, matches = engine or hook.dialect, None
        tool_names: Literal["long", "short"] | None = None
        if hook.trigger in TOOL_TRIGGERS:
            tools = (name for name in agent.tool_ids if TOOLS[name].provided)
            matches = [name for name in tools if _may_fit(hook, dialect, name)]
            if dialect == "v2" and hook.command:
                is_short = translator_for(hook, dialect, setting, root).short_names
                tool_names = "short" if is_short else "long"
        elif hook.trigger in FILE_TRIGGERS and hook.matchers:
            matches = list(map(str, hook.matchers))
        action = str(hook.command or f"Tell the agent: {hook.prompt}")
        return HookSummary(
            hook.name,
            hook.trigger,
            dialect,
            hook.place,
            hook.enabled,
            hook.from_ide,
            action,
            matches,
            tool_names,
        )

    return list(map(summary, hooks))


def _may_fit(hook: Hook, dialect: Dialect, tool: str) -> bool:
    if tool == "invoke_sub_agent" and any(SUBAGENT_PREFIX in each for each in hook.matchers):
        return True
    return matches_tool(hook, dialect, tool)
