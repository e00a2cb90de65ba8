"""Hooks as people see them."""

from collections.abc import Sequence

from msgspec import Struct

from hookline.core.diagnostics import Place
from hookline.hooks.matchers import fits_tool
from hookline.kiro.agent import Agent
from hookline.kiro.hooks import Dialect, Hook
from hookline.kiro.tool_names import TOOLS
from hookline.kiro.triggers import FILE_TRIGGERS, TOOL_TRIGGERS

__all__ = ["Hook", "HookSummary", "summaries"]


class HookSummary(Struct, frozen=True):
    name: str
    trigger: str
    dialect: Dialect
    place: Place
    enabled: bool
    from_ide: bool
    action: str
    matches: list[str] | None
    """The agent's tools that it fits, or its patterns for paths. None if it needs no match."""


def summaries(hooks: Sequence[Hook], agent: Agent, engine: Dialect | None) -> list[HookSummary]:
    def summary(hook: Hook) -> HookSummary:
        dialect, matches = engine or hook.dialect, None
        if hook.trigger in TOOL_TRIGGERS:
            tools = (name for name in agent.tool_ids if TOOLS[name].provided)
            matches = [name for name in tools if fits_tool(hook, dialect, name)]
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
        )

    return list(map(summary, hooks))
