"""Merges the hooks that several agents move to `.kiro/hooks/`, where each runs for every agent."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from hookline.core.diagnostics import Findings
from hookline.core.files import short_path
from hookline.core.text import one_line, plural
from hookline.core.tool import Change
from hookline.hooks.hookset import DEFAULT_SECONDS
from hookline.hooks.matchers import matches_tool
from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Hook, read_hooks
from hookline.kiro.hooks.triggers import TOOL_TRIGGERS
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import Node
from hookline.kiro.tool_names import TOOLS
from hookline.upgrade.report import Report

_NAMES_SHOWN = 4


def hooks_in(file: Change) -> list[Hook]:
    """Return the hooks of a standalone file that is planned but not yet written."""
    return read_hooks(_hook_list(file), Findings())


def _hook_list(file: Change) -> Node:
    return parse_json(file.after or "", file.path, Findings()).members["hooks"]


class StandaloneHooks:
    """The hooks that run for every agent: those on disk, and those that the upgrade adds."""

    def __init__(
        self, existing: Iterable[Hook], agents: Iterable[Agent], moving: set[Path]
    ) -> None:
        """`moving` holds the files of the agents whose hooks are being moved."""
        self._hooks = [hook for hook in existing if hook.enabled]
        self._agents = list(agents)
        self._moving = moving

    def add(self, file: Change, report: Report) -> tuple[Change | None, set[Path]]:
        """Add the hooks of a planned file, leaving out those that its folder already has.

        Return the file as it is to be written, or None if no hook is left in it, and the other
        files that hold the hooks which were left out.
        """
        line = next(each.line for each in report.warnings if each.id == "standalone-hooks")
        document = json.loads(file.after or "")
        kept, relied_on = [], set[Path]()
        newly_reached: dict[str, list[str]] = {}
        for node in _hook_list(file).items:
            entry = node.plain()
            hook = next(iter(read_hooks(Node([node], node.place), Findings())), None)
            if hook is None:  # It never runs. It moves as it is, so that it can still be corrected.
                kept.append(entry)
                continue
            alike = [other for other in self._hooks if hook.enabled and _is_alike(hook, other)]
            if same := next((other for other in alike if _can_replace(other, hook)), None):
                relied_on.add(same.place.file)
                message = (
                    f"Only {short_path(same.place.file)} holds {_named(hook)}, so it runs once."
                )
                report.warn("merged-hook", line, message)
                continue
            kept.append(entry)
            if hook.enabled:
                self._warn_if_run_twice(hook, alike, line, report)
                newly_reached.setdefault(self._agents_without(hook), []).append(_named(hook))
                self._hooks.append(hook)
        for agents, hooks in newly_reached.items():
            if agents:
                message = f"Moving the hooks makes {agents} run {', '.join(hooks)} too."
                report.warn("standalone-hooks", line, message)
        text = json.dumps(document | {"hooks": kept}, indent=2, ensure_ascii=False) + "\n"
        return Change(file.path, None, text) if kept else None, relied_on - {file.path}

    def _warn_if_run_twice(self, hook: Hook, alike: list[Hook], line: int, report: Report) -> None:
        staying = [
            own for a in self._agents for own in a.hooks if own.place.file not in self._moving
        ]
        for other in (*alike, *staying):
            if _is_alike(hook, other) and _can_fire_together(hook, other):
                where = short_path(other.place.file)
                message = f"{where} also has {_named(hook)}, so it will run twice."
                report.warn("duplicate-hook", line, message)

    def _agents_without(self, hook: Hook) -> str:
        """Return the names of the agents that do not run the hook now, as a phrase."""
        names = [
            agent.name
            for agent in self._agents
            if not any(
                _is_alike(hook, own) and _can_fire_together(hook, own) for own in agent.hooks
            )
        ]
        more = len(names[_NAMES_SHOWN:])
        return ", ".join(names[:_NAMES_SHOWN]) + (f" and {plural(more, 'other')}" if more else "")


def _named(hook: Hook) -> str:
    matcher = f" on '{hook.matchers[0]}'" if hook.matchers else ""
    return f"the {hook.trigger} hook `{one_line(str(hook.command or hook.prompt), 100)}`{matcher}"


def _is_alike(hook: Hook, other: Hook) -> bool:
    return (hook.trigger, hook.command, hook.prompt) == (other.trigger, other.command, other.prompt)


def _tools_of(hook: Hook) -> set[str]:
    """Return the built-in tools that it fires for, less `code`, which both reads and writes."""
    return {tool for tool in TOOLS if matches_tool(hook, "v3", tool)} - {"code"}


def _can_fire_together(hook: Hook, other: Hook) -> bool:
    return hook.matchers == other.matchers or bool(_tools_of(hook) & _tools_of(other))


def _alternatives(hook: Hook) -> set[str]:
    """Return the names in a matcher such as `fs_write|write`, or none if it is another regex."""
    matcher = "|".join(hook.matchers)
    return set(matcher.split("|")) if re.fullmatch(r"[\w|]+", matcher) else set()


def _can_replace(other: Hook, hook: Hook) -> bool:
    """Tell whether `other` does all that `hook` does, so that `hook` can be left out.

    A hook in another folder cannot, since a teammate does not have the user's own hooks.
    """
    is_beside = other.place.file.parent == hook.place.file.parent
    has_time = (other.timeout or DEFAULT_SECONDS["v3"]) >= (hook.timeout or DEFAULT_SECONDS["v3"])
    if hook.trigger in TOOL_TRIGGERS and _alternatives(other) >= _alternatives(hook) > set():
        other = replace(other, matchers=hook.matchers)
    renamed = replace(other, name=hook.name, place=hook.place, timeout=hook.timeout)
    return is_beside and has_time and renamed == hook
