"""Converts 2.x hooks to the array that Kiro's converter writes, or to a standalone file."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.core.text import Json
from hookline.hooks.blind_spots import blind_spots
from hookline.hooks.hookset import DEFAULT_SECONDS
from hookline.hooks.matchers import tools_matching
from hookline.kiro.hooks.reader import Hook, read_hooks
from hookline.kiro.hooks.triggers import LEGACY_NAMES, TOOL_TRIGGERS, trigger_named
from hookline.kiro.syntax.nodes import Node
from hookline.kiro.tool_names import ALIASES, TOOLS, granted_by
from hookline.upgrade.report import Report

_CONVERTED = ("command", "matcher", "timeout_ms", "name", "description")
_CANNOT_FAIL = re.compile(r"(?:\|\||;)\s*(?:true|:|exit 0)\s*$|^(?:echo|printf) [^;&|]*$")


def as_array(hooks: Node, root: Path, report: Report) -> list[Json]:
    """Convert a 2.x `hooks` object to V3's array, and warn of each hook that is dropped."""
    entries, counts = [], Counter[str]()
    for key, listed in hooks.members.items():
        items = listed.items if isinstance(listed.value, list) else [listed]
        for item in (item for item in items if item.value is not None):
            problems = Findings()
            found = read_hooks(Node({key: Node([item], item.place)}, item.place), problems)
            if not found or found[0].trigger == "Manual":
                why = problems[-1].message if problems else "V3 has no such trigger."
                report.warn(
                    "unconvertible-hook", item.place.line, f"A {key} hook is dropped. {why}"
                )
                continue
            trigger = LEGACY_NAMES.get(found[0].trigger, found[0].trigger)
            entries.append(_entry(found[0], item, trigger, counts[trigger], report))
            counts[trigger] += 1
            warn_of_changes(found[0], entries[-1]["name"], root, report)
    return entries


def warn_of_changes(hook: Hook, name: str, root: Path, report: Report) -> None:
    for id, message in _what_changes(hook):
        report.warn(id, hook.place.line, message, hook=name)
    for spot in blind_spots(hook, root):
        report.warn("hook-payload", hook.place.line, f"{spot.problem} {spot.fix}", hook=name)


def as_standalone(entries: list[Json]) -> Json:
    """Return the content of a standalone hook file that holds `entries`."""

    def renamed(entry: Json) -> Json:
        trigger = isinstance(entry, dict) and trigger_named(str(entry.get("trigger")))
        return entry | {"trigger": trigger} if trigger else entry

    return {"version": "v1", "hooks": list(map(renamed, entries))}


def _entry(hook: Hook, written: Node, trigger: str, index: int, report: Report) -> Json:
    entry: Json = {"name": f"{trigger}-{index}", "trigger": trigger}
    for matcher in hook.matchers:
        group = _group_of(matcher) if hook.trigger in TOOL_TRIGGERS else None
        entry["matcher"] = group or str(matcher)
        if group and (gained := _in_2x(group) - _in_2x(matcher)):
            names = ", ".join(
                n for n in dict.fromkeys(t.legacy for t in TOOLS.values()) if n in gained
            )
            message = f"{entry['name']}: '{matcher}' becomes '{group}', which also matches {names}."
            report.warn("widened-hook-matcher", matcher.place.line, message)
        if hook.trigger in TOOL_TRIGGERS and (missed := _missed_by_a_wildcard(matcher)):
            message = f"{entry['name']}: in Kiro V3, '{matcher}' misses {', '.join(missed)}."
            report.warn("engine-specific-matcher", matcher.place.line, message)
    entry["action"] = {"type": "command", "command": str(hook.command)}
    entry["timeout"] = math.ceil(hook.timeout or DEFAULT_SECONDS["v2"])
    limits = {
        "max_output_size": ("maxOutputSize", hook.max_output),
        "cache_ttl_seconds": ("cacheTtlSeconds", hook.cache_seconds),
    }
    for key in (key for key in written.members if key in limits):
        entry.update([limits[key]])
        message = f"{entry['name']}: Kiro V3 ignores {key}. It is kept for Hookline."
        report.warn("hook-limit", written.members[key].place.line, message)
    for key in (key for key in written.members if key not in (*limits, *_CONVERTED)):
        message = f"{entry['name']}: '{key}' meant nothing in 2.x, and is left out."
        report.warn("setting-dropped", written.members[key].place.line, message)
    if about := written.members.get("description") or written.members.get("name"):
        entry["description"] = str(about.plain())
    return entry


def _group_of(matcher: str) -> str | None:
    """Return the V3 tag that stands for a 2.x tool's name, such as `write` for `fs_write`."""
    name = ALIASES.get(matcher.strip(), matcher.strip())
    tags = {tool.tags for tool in TOOLS.values() if tool.legacy == name and name != "introspect"}
    return next((tag[0] for tag in tags if len(tag) == 1), None) if granted_by(name) else None


def _missed_by_a_wildcard(matcher: str) -> list[str]:
    """Return the tools that a wildcard matcher selects only by their 2.x names."""
    return [
        tool.id
        for tool in TOOLS.values()
        if "*" in matcher and tool.legacy and tool.in_v3 and fnmatchcase(tool.legacy, matcher)
        if not any(fnmatchcase(name, matcher) for name in (tool.id, *tool.tags))
    ]


def _in_2x(matcher: str) -> set[str]:
    return {name for id in tools_matching(matcher, "v2") if (name := TOOLS[id].legacy)}


def _what_changes(hook: Hook) -> Iterator[tuple[str, str]]:
    """Yield a warning id and a message for each way in which the hook behaves differently in V3."""
    command = str(hook.command)
    if hook.trigger == "Stop" and not _CANNOT_FAIL.search(command):
        yield (
            "stop-hook-exit-code",
            "In Kiro V3, a stop hook that exits with 1 starts another turn. "
            "If you do not want that, end its command with '|| true'.",
        )
    if hook.trigger not in LEGACY_NAMES:
        yield "hook-payload", "It has no 2.x trigger, so from now on it gets V3's payload."
