"""Decides whether a hook's matcher matches a tool or a path.

A matcher that Kiro would fail to match still fires here if its meaning is clear.
"""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from hookline.core.globs import glob_covers
from hookline.core.regexes import repeats_too_often
from hookline.hooks.dialects.v3 import SUBAGENT_PREFIX
from hookline.kiro.hooks.reader import Dialect, Hook
from hookline.kiro.mcp.names import is_mcp, model_name, selects_tool
from hookline.kiro.tool_names import TOOLS, ToolName, granted_by, guarded_by

_REGEX_SYNTAX = re.compile(r"[\\^$()\[\]|+{}]|\.[*?]")
_REGEX_SECONDS = 0.1
_CLASSIC_ALIASES = {"read": "fs_read", "write": "fs_write", "web": "", "@mcp": ""}


def is_regex(matcher: str) -> bool:
    return bool(_REGEX_SYNTAX.search(matcher))


def matches_tool(hook: Hook, dialect: Dialect, tool: str) -> bool:
    """Tell whether the hook fires for a tool. A hook without matchers fires for every tool."""
    if is_mcp(tool):
        return not hook.matchers or any(
            _matches_mcp(m.strip(), dialect, tool) for m in hook.matchers
        )
    return not hook.matchers or any(tool in tools_matching(m, dialect) for m in hook.matchers)


def matches_subagent(hook: Hook, agent: str) -> bool:
    """Tell whether the hook matches `subagent_<agent>`, V3's name for a call of that agent."""
    name = f"{SUBAGENT_PREFIX}{agent}"
    for matcher in hook.matchers:
        # Otherwise a regex such as `write.*` would fit a call of the agent "writer".
        if "subagent" not in matcher:
            continue
        if re.fullmatch(r"[\w@/*?| -]+", matcher):
            if any(fnmatchcase(name, pattern.strip()) for pattern in matcher.split("|")):
                return True
        elif _search(matcher.strip(), name):
            return True
    return False


def _matches_mcp(matcher: str, dialect: Dialect, tool: str) -> bool:
    names = [name.strip() for name in matcher.split("|") if dialect != "v1" or name != "@mcp"]
    if not matcher or any(selects_tool(name.lower(), tool.lower()) for name in names):
        return True
    is_only_names = re.fullmatch(r"[\w@/*| -]+", matcher)
    return (
        not is_only_names
        and is_regex(matcher)
        and any(_search(matcher, n) for n in (tool, model_name(tool)))
    )


@cache
def tools_matching(matcher: str, dialect: Dialect) -> frozenset[str]:
    """Return the ids of the built-in tools that a matcher selects."""
    matcher = matcher.strip()
    if matcher in ("", "*", "@builtin"):
        return frozenset(TOOLS)
    names = matcher.split("|") if re.fullmatch(r"[\w@/*| ]+", matcher) else [matcher]
    found = set[str]().union(*(_tools_named(name.strip(), dialect) for name in names))
    if is_regex(matcher):
        found |= {tool.id for tool in TOOLS.values() if _regex_matches(matcher, tool)}
    # `shell_job` has no command to check. Its input reaches these guards as `execute_bash`.
    is_meant = "shell_job" in matcher or found == set(TOOLS)
    return frozenset(found if is_meant else found - {"shell_job"})


def _tools_named(name: str, dialect: Dialect) -> frozenset[str]:
    """Return the ids of the tools that one name, tag or wildcard in a matcher selects."""
    if dialect == "v1" and ("*" in name or "?" in name):  # A v1 wildcard never matches a tag.
        return frozenset(t.id for t in TOOLS.values() if fnmatchcase(t.legacy or t.id, name))
    name = _CLASSIC_ALIASES.get(name, name) if dialect == "v1" else name
    # A rewrite calls `fs_write` for each file, so a guard on that need not stop `code` reading.
    return guarded_by(name) if "code" in granted_by(name.lower()) else guarded_by(name) - {"code"}


def _regex_matches(matcher: str, tool: ToolName) -> bool:
    legacy = "fs_write" if tool.id == "delete_file" else tool.legacy or tool.id
    in_name = any(_search(matcher, name) for name in (tool.id, legacy))
    return in_name or any(_search(f"^(?:{matcher})$", tag) for tag in tool.tags)


def matches_path(hook: Hook, path: str, root: Path) -> bool:
    """Tell whether a file hook fires for a path. A hook without matchers fires for every path."""
    relative = path.removeprefix(f"{root}/")
    for matcher in hook.matchers:
        # With the whole absolute path, `src/` would fit every file of ~/src/project.
        subjects = [path if matcher.startswith("^/") else relative]
        if not matcher.startswith("^"):
            subjects.append(f"/{relative}")
        if not hook.from_ide and any(_search(matcher, subject) for subject in subjects):
            return True
        with suppress(ValueError):
            if (hook.from_ide or is_path_glob(matcher)) and glob_covers(matcher, relative):
                return True
    return not hook.matchers


def is_path_glob(matcher: str) -> bool:
    return bool(re.search(r"(^|/)\*", matcher)) and not re.search(r"[\\^$|()]", matcher)


def regex_problem(matcher: str) -> str | None:
    """Return the reason why the matcher is not a valid regex, or None if it is one."""
    import regex

    if repeats_too_often(matcher):
        return "it repeats too often"
    try:
        regex.compile(matcher)
    except (regex.error, RecursionError) as error:
        return str(error)
    return None


def _search(matcher: str, subject: str) -> bool:
    import regex  # It is slow to import, but unlike `re` it has a timeout.

    if repeats_too_often(matcher):
        return False
    try:
        return bool(regex.search(matcher, subject, timeout=_REGEX_SECONDS))
    except TimeoutError:
        return True  # Running a guard once too often is the lesser harm.
    except (regex.error, RecursionError):
        return False
