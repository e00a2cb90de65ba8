"""Lists every name by which configuration may refer to a built-in tool."""

import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import filter as filter_names
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from hookline.core.errors import did_you_mean
from hookline.core.text import caseless
from hookline.core.tool import Capability
from hookline.kiro.syntax.keywords import keyword


class ToolName(Struct, frozen=True):
    """One built-in tool's names in each generation of Kiro, and the capability that it needs."""

    id: str
    """The tool's id in V3, which is the name that the model sees."""
    legacy: str | None
    """The name of the 2.x tool that does the same job, if there is one."""
    tags: tuple[str, ...]
    capability: Capability | None
    provided: bool = True
    """Whether Hookline has the tool. Others are listed so that they are not reported as typos."""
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
        ToolName("knowledge", "knowledge", (), None),
        ToolName("createHook", None, ("spec",), None, provided=False),
        ToolName("tool_search", "tool_search", ("read",), None, in_v3=False),
        ToolName("use_aws", "use_aws", (), "aws", in_v3=False),
        ToolName("todo_list", "todo_list", (), None, in_v3=False),
        *map(_only_in_v2, ("thinking", "delegate", "report_issue")),
        *map(_only_in_v2, ("session", "goal")),
    )
}

TASK_OUTCOME_TOOL = "report_task_outcome"
"""The tool that only a spec's task has. No configuration can grant, exclude or guard it."""

PATCH_TOOL = "apply_patch"
MULTI_EDIT_TOOL = "multi_edit"
EXPANDING_TOOLS = (PATCH_TOOL, MULTI_EDIT_TOOL)
"""The tools that only stand for calls of the file tools. Grants and hooks apply to those calls."""

ALIASES = {
    "fsRead": "fs_read",
    "fsWrite": "fs_write",
    PATCH_TOOL: "fs_write",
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

# These names come from other agents or are guesses, and are too unlike ours for a spelling match.
LIKELY_MEANT = {
    "bash": "shell",
    "edit": "write",
    "multiedit": "write",
    "fsreplace": "write",
    "fs_list": "read",
    "ls": "read",
    "list": "list_directory",
    "search": "grep_search",
    "fetch": "web_fetch",
    "task": "subagent",
    "use_mcp": "@mcp",
}


@cache
def spellings(tool: ToolName) -> frozenset[str]:
    """Return every name, tag and alias that selects the tool."""
    aliases = (alias for alias, name in ALIASES.items() if name in (tool.id, tool.legacy))
    return frozenset({tool.id, tool.legacy or tool.id, *tool.tags, *aliases})


def known_names() -> list[str]:
    return sorted({"@builtin", "@mcp"}.union(*map(spellings, TOOLS.values())))


def spelling_hint(name: str) -> str:
    """Return a sentence that suggests a tool for an unknown name, or "" if none is close."""
    return did_you_mean(LIKELY_MEANT.get(name.lower(), name), known_names()).strip()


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
    """Tell whether a selector refers to MCP tools rather than to built-in ones."""
    looks_like_mcp = selector.startswith(("@", "mcp_")) and not selector.startswith("@builtin/")
    return looks_like_mcp and not granted_by(selector)


@cache
def granted_by(selector: str) -> frozenset[str]:
    """Return the ids of the tools that a name, tag or wildcard grants."""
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
    """Return the ids of the tools that a selector covers in a hook's matcher or an exclusion.

    A restriction is read as widely as possible, so `fs_write` covers every tool that writes.
    """
    ids = granted_by(selector)
    return ids | granted_by("write") if "fs_write" in ids else ids


def capability_of(selector: str) -> Capability | None:
    """Return the capability of the first tool that a selector grants and that needs one."""
    ids = granted_by(selector)
    return next((t.capability for t in TOOLS.values() if t.id in ids and t.capability), None)


def selected(names: Iterable[str], excluded: Iterable[str]) -> set[str]:
    """Return the ids of the tools that `names` grant and `excluded` does not take away."""
    whole = (name for name in excluded if not name.startswith("subagent/"))
    return set().union(*map(granted_by, names)).difference(*map(guarded_by, whole))


def may_patch(ids: Collection[str]) -> bool:
    """Tell whether an agent with these tools can make any of the changes in a patch."""
    return any(id in ids for id in ("fs_write", "str_replace", "delete_file"))


def aliased_tool(name: str, aliases: Mapping[str, str]) -> str | None:
    """Return the id of the built-in tool that the `toolAliases` entry `name` renames.

    Return None unless the entry names exactly one tool and gives it a usable alias.
    """
    ids = {name} if name in TOOLS else granted_by(name) - {"shell_job"}
    return next(iter(ids)) if len(ids) == 1 and is_free_alias(name, aliases) else None


def is_free_alias(name: str, aliases: Mapping[str, str]) -> bool:
    """Tell whether the alias for `name` is a valid tool name that nothing else uses."""
    alias = aliases[name]
    is_unused = alias not in TOOLS and list(aliases.values()).count(alias) == 1
    return is_unused and bool(re.fullmatch("[a-zA-Z0-9_-]{1,64}", alias))
