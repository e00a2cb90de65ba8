"""Groups a folder's grants for the trust question, with the worst first.

Every command and pattern is shown in full. Only long lists of agents and files are shortened.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from hookline.core.files import short_path
from hookline.core.frontend import Section
from hookline.kiro.tool_names import TOOLS, granted_by, names_mcp
from hookline.workspace.grants import Grant, Kind, described

_HEADINGS = {
    Kind.ALLOW: "allow these without asking",
    Kind.SERVER: "start these MCP servers",
    Kind.COMMAND: "run these commands as hooks",
    Kind.LANGUAGE_SERVER: "start these language servers, which may run its code",
    Kind.OUTSIDE_FILE: "read these files, outside the workspace",
    Kind.INSTRUCTION: "instruct the agent from hooks",
}
_CAPABILITY_RANKS = {"all": 0, "shell": 1, "fs_write": 2, "subagent": 4, "fs_read": 5}
_USUAL_RANK = 3
_HARMLESS_RANK = 6
_NAMES_SHOWN = 3
_PREFIX_WORTH_SHARING = 20


def summary(grants: Iterable[Grant], of_other_agents: Sequence[Grant]) -> Iterator[Section]:
    """Yield a section for each kind of grant, in words that follow "it would"."""
    for kind, group in groupby(sorted(grants, key=lambda each: each.kind), lambda each: each.kind):
        yield from _sections(kind, list(group))
    if agents := sorted({grant.agent for grant in of_other_agents if grant.agent}):
        yield _section(f"run or allow more if these agents are used: {_first_few(agents)}")
    elif of_other_agents:
        yield _section("start servers or read files for other agents, if those are used")


def _sections(kind: Kind, grants: Sequence[Grant]) -> Iterator[Section]:
    if kind is Kind.TOOL:
        grants = sorted(grants, key=_tool_rank)
        names = ("every tool (*)" if grant.item == "*" else grant.item for grant in grants)
        yield _section(f"run these tools unasked: {', '.join(dict.fromkeys(names))}")
        return
    if kind not in _HEADINGS:
        yield from map(_section, described(grants))
        return
    if kind is Kind.ALLOW:
        grants = sorted(grants, key=_rank)
    prefix = _shared_prefix([command for grant in grants for command in grant.commands])
    items_of: dict[str, list[str]] = {}
    for grant in grants:
        commands = [f"`{'… ' if prefix else ''}{c.removeprefix(prefix)}`" for c in grant.commands]
        items_of.setdefault(grant.label, []).extend(filter(None, (*commands, grant.item)))
    entries = [f"Each starts with `{prefix.rstrip()}`."] if prefix else []
    for label, items in items_of.items():
        unique = list(dict.fromkeys(items))
        listed = _first_few(unique) if label == "subagent" else ", ".join(unique)
        entries.append(f"{label}: {listed}" if listed else label)
    files = list(dict.fromkeys(short_path(grant.place.file) for grant in grants if grant.place))
    yield _section(_HEADINGS[kind] + (f" ({_first_few(files)}):" if files else ":"), *entries)


def _rank(allow: Grant) -> int:
    return _CAPABILITY_RANKS.get(allow.label.partition(" ")[0], _USUAL_RANK)


def _tool_rank(tool: Grant) -> int:
    """Rank a name by the most harmful tool that it selects."""
    capabilities = (TOOLS[id].capability for id in granted_by(tool.item))
    ranks = [_CAPABILITY_RANKS.get(each, _USUAL_RANK) for each in capabilities if each]
    return min(ranks, default=_USUAL_RANK if names_mcp(tool.item) else _HARMLESS_RANK)


def _shared_prefix(commands: Sequence[str]) -> str:
    """Return the words that all of several commands start with, if it saves room to name them."""
    shared = os.path.commonprefix(commands)  # noqa: RUF071  # These are not paths.
    words = shared[: shared.rfind(" ") + 1]
    return words if len(set(commands)) > 2 and len(words) >= _PREFIX_WORTH_SHARING else ""


def _first_few(names: Sequence[str]) -> str:
    if len(names) <= _NAMES_SHOWN + 1:
        return ", ".join(names)
    return f"{', '.join(names[:_NAMES_SHOWN])} and {len(names) - _NAMES_SHOWN} more"


def _section(*lines: str) -> Section:
    # A line break in a command could pass for another entry.
    return Section("\n  ".join(line.replace("\n", "\\n") for line in lines))
