"""Finds the keys and values that a hook's code relies on, and that Kiro V3 does not send.

It reads the code as text, so it misses a key that is computed at run time.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hookline.core.files import short_path
from hookline.hooks.matchers import matches_tool
from hookline.hooks.naming import compares_with
from hookline.hooks.scripts import sources_of
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.hooks.triggers import LEGACY_NAMES, TOOL_TRIGGERS
from hookline.kiro.mcp.names import model_name
from hookline.kiro.tool_names import TOOLS

_READS = ("read_file", "list_directory")
_WRITES = ("fs_write", "str_replace", "fs_append")

# Each key of `tool_input` in 2.x, with the tools that have it and V3's key for each.
_INPUT_KEYS: dict[str, dict[str, str]] = {
    "content": {"fs_write": "text", "fs_append": "text"},
    "file_text": {"fs_write": "text"},
    "old_str": {"str_replace": "oldStr"},
    "new_str": {"str_replace": "newStr", "fs_append": "text"},
    "replaceAll": {"str_replace": "replace_all"},
    "operations": dict.fromkeys(_READS, "path"),
    "start_line": {"read_file": "offset"},
    "end_line": {"read_file": "limit"},
    "working_dir": {"execute_bash": "cwd"},
    "pattern": {"grep_search": "query", "file_search": "query"},
    "include": {"grep_search": "includePattern"},
    "subagents": {"invoke_sub_agent": "name"},
    "stages": {"invoke_sub_agent": "name"},
    "prompt_template": {"invoke_sub_agent": "prompt"},
    "task": {"invoke_sub_agent": "prompt"},
}
_NESTED_KEYS = ("subagents", "start_line", "end_line", "prompt_template")
_UNMISTAKABLE_KEYS = ("file_text", "old_str", "new_str", "working_dir", *_NESTED_KEYS)
_RESPONSE_KEYS = ("success", "result", "items", "error")

# Each `tool_name` of 2.x, with the names that V3 sends for the same calls.
_TOOL_NAMES = {
    "fs_read": _READS,
    "read": _READS,
    "fs_write": _WRITES,
    "write": _WRITES,
    "shell": ("execute_bash",),
    "grep": ("grep_search",),
    "glob": ("file_search",),
    "use_subagent": ("invoke_sub_agent",),
    "subagent": ("invoke_sub_agent",),
    "web_search": ("remote_web_search",),
}

_LOOKUP = re.compile(
    r"""(?:\??\.)?\[\s*\\?["':](\w+)\\?["']?\s*\]
    | \.(?:get|fetch)\(\s*\\?["'](\w+)\\?["']\s*(?:,(?:[^()]|\([^()]*\))*)?\)
    | (?:\??\.|->)\{?["']?(\w+)\??""",
    re.VERBOSE,
)
_EMPTY_DEFAULT = re.compile(r"\s*(?:or|\|\||\?\?|//)\s*\{\}")
_TYPE_ASSERTION = re.compile(r"!(?=[.\[])| as \w+(?:<[^<>()]*>)?(?=\))")
_COMPARED_MCP_NAME = re.compile(
    r"""(?: ==?\ * | \bin\ +[(\[{]? | (?i:starts_?with)\(+ | ^[ \t]* )
    ["']? (@[\w-]+/) (\w+ | (?=[*"']))""",
    re.VERBOSE | re.MULTILINE,
)
"""This matches a comparison with `@server/tool`, or with all the tools of `@server/`."""


class BlindSpot(NamedTuple):
    """One script, or the hook's own command, with what it expects in vain."""

    script: Path | None
    replacements: dict[str, str]
    """For each key or value that the code reads, what V3 sends in its place."""

    @property
    def problem(self) -> str:
        where = short_path(self.script) if self.script else "The hook's command"
        return f"{where} reads {', '.join(self.replacements)}, which Kiro V3 does not send."

    @property
    def fix(self) -> str:
        pairs = (f"{new} as well as {old}" for old, new in self.replacements.items())
        return f"Handle {'; '.join(pairs)}."


def blind_spots(hook: Hook, root: Path) -> list[BlindSpot]:
    """Return what the hook would miss in V3's payload. Code that reads both forms misses none."""
    sources = sources_of(str(hook.command or ""), root)
    whole = _Code("\n".join(sources.values()))
    tools = {id for id in TOOLS if hook.trigger in TOOL_TRIGGERS and matches_tool(hook, "v3", id)}
    spots = []
    for script, text in sources.items():
        code = _Code(text)
        found = dict(_event_names(code, whole, hook))
        if hook.trigger in TOOL_TRIGGERS:
            found.update(_input_keys(code, whole, tools))
            found.update(_tool_names(code, whole, tools))
        if hook.trigger == "PostToolUse":
            found.update(_response_keys(code))
        if found:
            spots.append(BlindSpot(script, found))
    return spots


class _Code:
    """Code in any language, which can be asked for the keys that it looks up."""

    def __init__(self, text: str) -> None:
        self.text = text
        untyped = _TYPE_ASSERTION.sub("", text)
        dotted = _LOOKUP.sub(lambda match: f".{match[1] or match[2] or match[3]}", untyped)
        self._dotted = _EMPTY_DEFAULT.sub("", dotted)
        """The code with `a["b"]`, `a.get("b")` and `a?.b` all written as `a.b`."""

    def reads(self, key: str) -> bool:
        """Tell whether the code looks up the key in any object."""
        pattern = rf"""\.{key}\b(?!\()|["']{key}\\?["']|[{{,]\s*{key}\b[^{{}}]*\}}\s*="""
        return bool(re.search(pattern, self._dotted))

    def reads_from(self, parent: str, key: str) -> bool:
        """Tell whether the code looks up the key in the payload's object `parent`."""
        if key not in self.text:
            return False
        if re.search(rf"""\b(?:grep|sed)\ [^|;\n]*"{key}\\?"\ ?[^\s'"]*:""", self.text):
            return True  # The code searches the payload as text.
        if parent not in self.text:
            return False
        holder = rf"\b(?:{'|'.join(self._names_of(parent))})\b"
        quoted = rf"""["']{key}\\?["']"""
        pattern = rf"""{holder}\)?\.{key}\b(?!\()
            | {holder}["}}]*\s*\|.*(?<![\w)\]])\.{key}\b            # a filter of jq
            | {holder}\s*\|\s*\{{[\w\s,]*\b{key}\s*[,}}]            # an object that jq builds
            | (?<![\w)\]])\.{key}\b.*<<<\ *"?\$\{{?{holder}
            | [{{,]\s*{key}\b[^{{}}]*\}}\s*=[^=;\n]*{holder}(?!\.)  # destructuring
            | {parent}\s*:\s*\{{[^{{}}]*\b{key}\b[^=;]*\}}\s*=
            | {quoted}\ +in\ [\w.]*{holder}
            | {holder}["']?\s*,[^()\n]*{quoted}                     # a helper's arguments
            """
        if re.search(pattern, self._dotted, re.VERBOSE):
            return True
        for function in re.findall(rf"(\w+) *\(\) *\{{[^{{}}]*{holder}\.\$", self._dotted):
            if re.search(rf"""\b{function} +["']?{key}\b""", self.text):
                return True  # A shell function looks up the key that it is given.
        has_variable_key = re.search(rf"{holder}(?:\.get\(|\[)[a-z]", self._dotted)
        return bool(has_variable_key and re.search(rf"[(\[,]\s*{quoted}\s*[,)\]]", self._dotted))

    def _names_of(self, parent: str) -> set[str]:
        """Return `parent`, and the variables and parameters that receive it."""
        code = self._dotted
        value = rf"(?:\s*\(\s*)?[^=;\n]*\b{parent}\b(?!\)?\.| *\| *\.)"
        assigned = re.findall(rf"\b(\w+)(?::[^=\n]+)? *:?=(?!=){value}", code)
        destructured = re.findall(rf"\b{parent} *: *(\w+)[^{{}}]*(?:\{{\}}[^{{}}]*)?\}}\s*=", code)
        names = {parent, *assigned, *destructured}
        calls = rf"\b(\w+)\(([^()\n]*?)\b(?:{'|'.join(names)})[,)]"
        for function, earlier in set(re.findall(calls, code)):
            definition = rf"\b(?:(?:def|function) {function}|{function} *= *(?:async *)?)\("
            skipped = r"[^,()]*,\s*" * earlier.count(",")
            names.update(re.findall(rf"{definition}\s*{skipped}(\w+)", code))
        return names


def _input_keys(code: _Code, whole: _Code, tools: set[str]) -> Iterator[tuple[str, str]]:
    if "tool_tags" in code.text and code.reads("tool_tags") and not whole.reads("tool_name"):
        yield "tool_tags", "tool_name"
    for key, by_tool in _INPUT_KEYS.items():
        if key in _UNMISTAKABLE_KEYS:
            is_read = code.reads(key) and (key not in _NESTED_KEYS or "tool_input" in whole.text)
        else:
            is_read = code.reads_from("tool_input", key)
        if key == "content" and code.reads("subagents"):
            continue  # This is the object that holds the subagents, and not a file's text.
        instead = dict.fromkeys(new for tool, new in by_tool.items() if tool in tools and is_read)
        if missing := [new for new in instead if not _reads_input(whole, new)]:
            yield key, " and ".join(f"tool_input.{new}" for new in missing)
    selects_a_write = "execute_bash" not in tools or compares_with(code.text, "create|strReplace")
    is_handled = compares_with(whole.text, "fs_append")
    if "fs_write" in tools and selects_a_write and not is_handled:
        operations = "create|str_replace|strReplace|insert|append"
        if code.reads_from("tool_input", "command") and compares_with(code.text, operations):
            yield "a write's command", f"tool_name ({', '.join(_WRITES)})"


def _reads_input(code: _Code, key: str) -> bool:
    return (
        code.reads_from("tool_input", key) if key.isalpha() and key.islower() else code.reads(key)
    )


def _tool_names(code: _Code, whole: _Code, tools: set[str]) -> Iterator[tuple[str, str]]:
    if "tool_name" not in whole.text.lower():
        return
    named: set[tuple[str, ...]] = set()
    for old, names in _TOOL_NAMES.items():
        missing = [name for name in names if name in tools and name not in whole.text]
        if old.endswith("subagent") and re.search(r"\bsubagent_", whole.text):
            continue
        if missing and names not in named and compares_with(code.text, old):
            named.add(names)
            label = "the tool name fs_write on an edit" if old in names else f"the tool name {old}"
            yield label, " and ".join(missing)
    for server, tool in _COMPARED_MCP_NAME.findall(code.text):
        new = model_name(server + tool)
        if new not in whole.text:
            yield f"the tool name {server}{tool or '*'}", new if tool else f"{new}*"


def _event_names(code: _Code, whole: _Code, hook: Hook) -> Iterator[tuple[str, str]]:
    old = LEGACY_NAMES.get(hook.trigger)
    if not old or "hook_event_name" not in whole.text or not compares_with(code.text, old):
        return
    ignores_case = old.islower() and re.search(r"(?i)lower|,,\}", code.text)
    if not compares_with(whole.text, hook.trigger) and not (ignores_case and old == "stop"):
        yield f"the event name {old}", hook.trigger


def _response_keys(code: _Code) -> Iterator[tuple[str, str]]:
    if re.search(r"""isinstance\([^\n]*, *str\)|(?:===?|!==?) *["']string["']""", code.text):
        return  # The code is ready for a string.
    if keys := [key for key in _RESPONSE_KEYS if code.reads_from("tool_response", key)]:
        yield ", ".join(f"tool_response.{key}" for key in keys), "tool_response as a string"
