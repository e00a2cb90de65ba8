"""Every name by which configuration may refer to a built-in tool."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import filter as filter_names
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from hookline.core.text import caseless
from hookline.core.tool import Capability
from hookline.kiro.syntax.keywords import keyword


class ToolName(Struct, frozen=True):
    id: str
    """V3's id, which is what the model sees."""
    legacy: str | None
    """The 2.x tool that could do the same."""
    tags: tuple[str, ...]
    capability: Capability | None
    provided: bool = True
    """Whether Hookline has it. The others are listed so that their names are not typos."""
    in_v3: bool = True


def _only_in_v2(name: str, *tags: str) -> ToolName:
    return ToolName(name, name, tags, None, provided=False, in_v3=False)


TOOLS = {
    tool.id: tool
    for tool in (
        ToolName("read_file", "fs_read", ("read",), "fs_read"),
        ToolName("list_directory", "fs_read", ("read",), "fs_read"),
        ToolName("file_search", "glob", ("read",), "fs_read"),
        ToolName("grep_search", "grep", ("read",), "fs_read"),
        ToolName("fs_write", "fs_write", ("write",), "fs_write"),
        ToolName("fs_append", "fs_write", ("write",), "fs_write"),
        ToolName("str_replace", "fs_write", ("write",), "fs_write"),
        ToolName("delete_file", None, ("write",), "fs_write"),
        ToolName("execute_bash", "execute_bash", ("shell",), "shell"),
        ToolName("shell_job", "execute_bash", ("shell",), "shell"),
        ToolName("disclose_context", None, ("context",), "skill"),
        ToolName("code", "code", ("read", "write"), "fs_read"),
        ToolName("introspect", "introspect", ("read",), None),
        ToolName("web_fetch", "web_fetch", ("web",), "web_fetch"),
        ToolName("remote_web_search", "web_search", ("web",), "web_search"),
        ToolName("invoke_sub_agent", "use_subagent", ("subagent",), "subagent"),
        ToolName("kiro_powers", None, ("@powers",), "power"),
        ToolName("knowledge", "knowledge", (), None, provided=False),
        ToolName("createHook", None, ("spec",), None, provided=False),
        ToolName("tool_search", "tool_search", ("read",), None, in_v3=False),
        ToolName("use_aws", "use_aws", (), "aws", in_v3=False),
        ToolName("todo_list", "todo_list", (), None, in_v3=False),
        *map(_only_in_v2, ("thinking", "delegate", "report_issue")),
        *map(_only_in_v2, ("session", "goal")),
    )
}

ALIASES = {
    "fsRead": "fs_read",
    "fsWrite": "fs_write",
    "execute_cmd": "execute_bash",
    "executeBash": "execute_bash",
    "executeCmd": "execute_bash",
    "execute_pwsh": "execute_bash",
    "run_command": "execute_bash",
    "@subagent": "use_subagent",
    "crew": "use_subagent",
    "agent_crew": "use_subagent",
    "agentCrew": "use_subagent",
    "aws": "use_aws",
    "useAws": "use_aws",
    "todo": "todo_list",
    "task": "todo_list",
    "report": "report_issue",
    "gh_issue": "report_issue",
}

# Names from other agents, and guesses, that are too far from ours for a spelling match.
LIKELY_MEANT = {
    "bash": "shell",
    "edit": "write",
    "multiedit": "write",
    "fsreplace": "write",
    "fs_list": "read",
    "ls": "read",
    "list": "list_directory",
    "fetch": "web_fetch",
    "task": "subagent",
    "use_mcp": "@mcp",
}


@cache
def spellings(tool: ToolName) -> frozenset[str]:
    aliases = (alias for alias, name in ALIASES.items() if name in (tool.id, tool.legacy))
    return frozenset({tool.id, tool.legacy or tool.id, *tool.tags, *aliases})


def known_names() -> list[str]:
    return sorted({"@builtin", "@mcp"}.union(*map(spellings, TOOLS.values())))


@cache
def exact_spelling(selector: str) -> str:
    """Return a name, tag or wildcard in Kiro's letter case and width.

    The names of agents and MCP servers in it are the user's own, and keep their case.
    """
    known = known_names()
    group, slash, member = selector.replace("\uff0f", "/").partition("/")
    group = keyword(re.sub("^\uff20", "@", group), known)
    if slash:
        return f"{group}/{keyword(member, known) if group == '@builtin' else member}"
    folded = caseless(group)
    is_miscased_wildcard = not filter_names(known, group) and filter_names(known, folded)
    return folded if is_miscased_wildcard or re.fullmatch(r"mcp_[\w*]+", folded) else group


def names_mcp(selector: str) -> bool:
    is_shaped_so = selector.startswith(("@", "mcp_")) and not selector.startswith("@builtin/")
    return is_shaped_so and not granted_by(selector)


@cache
def granted_by(selector: str) -> frozenset[str]:
    """The ids of the tools that a name, tag or wildcard grants."""
    selector = exact_spelling(selector)
    pattern = "*" if selector == "@builtin" else selector.removeprefix("@builtin/")
    if pattern.startswith("subagent/"):
        pattern = "subagent"
    return frozenset(
        tool.id
        for tool in TOOLS.values()
        if any(fnmatchcase(name, pattern) for name in spellings(tool))
    )


def guarded_by(selector: str) -> frozenset[str]:
    """The same for a name that guards or excludes, which reads as widely as it can."""
    ids = granted_by(selector)
    return ids | granted_by("write") if "fs_write" in ids else ids


def selected(names: Iterable[str], excluded: Iterable[str]) -> set[str]:
    whole = (name for name in excluded if not name.startswith("subagent/"))
    return set().union(*map(granted_by, names)).difference(*map(guarded_by, whole))


def aliased_tool(name: str, aliases: Mapping[str, str]) -> str | None:
    """The id of the built-in tool that `toolAliases` renames under `name`, if that can be done."""
    ids = {name} if name in TOOLS else granted_by(name) - {"shell_job"}
    return next(iter(ids)) if len(ids) == 1 and is_free_alias(name, aliases) else None


def is_free_alias(name: str, aliases: Mapping[str, str]) -> bool:
    is_unused = (alias := aliases[name]) not in TOOLS and list(aliases.values()).count(alias) == 1
    return is_unused and bool(re.fullmatch("[a-zA-Z0-9_-]{1,64}", alias))
