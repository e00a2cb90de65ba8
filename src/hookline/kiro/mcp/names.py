"""An MCP tool is `@server/tool` to rules, hooks and lists of tools. The model sees another name."""

import re
from fnmatch import fnmatchcase
from hashlib import sha256

_LONGEST_NAME = 64


def is_mcp(tool: str) -> bool:
    return tool.startswith("@")


def model_name(tool: str, *, distinct: bool = False) -> str:
    """V3's spelling. One that is too long, or that another shares, ends in a digest."""
    name = "mcp_" + re.sub("[^a-z0-9_]", "_", tool[1:].lower())
    if distinct or len(name) > _LONGEST_NAME:
        return (
            f"{name[: _LONGEST_NAME - 9]}_{sha256(tool.encode(errors='replace')).hexdigest()[:8]}"
        )
    return name


def rule_pattern(selector: str) -> str:
    """`@mcp`, `@server` or `@server/tool`, as an `mcp` rule writes it."""
    if selector == "@mcp":
        return "*"
    return selector[1:] if "/" in selector else f"{selector[1:]}/*"


def selects_tool(selector: str, tool: str) -> bool:
    if selector in ("*", "@mcp"):
        return True
    if selector.startswith("mcp_"):
        return any(fnmatchcase(model_name(tool, distinct=d), selector) for d in (False, True))
    return is_mcp(selector) and fnmatchcase(tool, selector if "/" in selector else f"{selector}/*")


def may_select_server(selector: str, server: str) -> bool:
    if selector.startswith("mcp_"):
        start, own = re.split(r"[*?]", selector)[0], model_name(f"@{server}/")
        return start.startswith(own) or own.startswith(start)
    return selects_tool(selector.partition("/")[0], f"@{server}/")
