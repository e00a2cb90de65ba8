"""Converts the arguments of other agents that differ from ours in unit or shape.

A value of an unexpected type is left as it is, so that validation reports it.
"""

import json
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hookline.core.errors import ToolError
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.text import Json

_RECURSIVE_DEPTH = 20
_BASH = "((/usr)?/bin/)?(ba)?sh"
_SHELL_TEST = LazyPattern(r'\s*\[ +("[^"]*" +)?\]\s*')
"""Matches a command such as `[ "$CI" ]`, which only happens to be a JSON array."""
_CODEX_PERMISSIONS = {
    "use_default": False,
    "require_escalated": True,
    "with_additional_permissions": True,
}
"""Whether each value of Codex's `sandbox_permissions` asks for more than the sandbox gives."""
_INSTEAD_OF_CODE_OPERATIONS = {
    "get_completions": "To see what a class or a module has, use get_document_symbols on its file.",
    "format": "Run the project's formatter in the shell.",
}
_SEARCH_AND_REPLACE = LazyPattern(
    r"^[-<]{3,} SEARCH\n(.*?)^={7}\n(.*?)^[+>]{3,} REPLACE$", re.DOTALL | re.MULTILINE
)


def put(given: Json, name: str, value: Any, written_as: str) -> None:
    """Set an argument that the model wrote under another name. Two values for it are refused."""
    if given.get(name) not in (None, value):
        raise ToolError(f"'{written_as}' disagrees with another argument. Give only '{name}'.")
    given[name] = value


def as_list(value: Any) -> Any:
    """Return the list that a string holds as JSON, or else the value itself."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _integer(value: Any) -> int | None:
    return int(float(value)) if re.fullmatch(r"-?\d{1,15}(\.0)?", str(value)) else None


def _is_true(value: Any) -> bool:
    return value in (True, "true")


def _read(given: Json, called: str) -> None:
    if called in ("Read", "read") and (first := _integer(given.get("offset"))) and first > 0:
        given["offset"] = first - 1  # Under these names it is the first line's number.
    match as_list(given.pop("view_range", None)):
        case [start, end]:
            put(given, "start_line", start, "view_range")
            put(given, "end_line", end, "view_range")
        case None:
            pass
        case _:
            raise ToolError("Give the lines as offset and limit.")
    if "start_line" in given or "end_line" in given:
        start, end = _integer(given.pop("start_line", 1)), _integer(given.pop("end_line", -1))
        if start is None or end is None or start < 0 or end < -1:
            raise ToolError("Give the lines as offset and limit, counted from the file's start.")
        skipped = max(start - 1, 0)
        put(given, "offset", skipped, "start_line")
        if end != -1:
            put(given, "limit", end - skipped, "end_line")
    match given.get("image_paths"):
        case [path]:
            del given["image_paths"]
            put(given, "path", path, "image_paths")


def _list(given: Json, called: str) -> None:
    if called != "list_directory":
        given.setdefault("path", ".")
    if called == "fs_read" and (depth := _integer(given.get("depth"))) is not None:
        given["depth"] = depth + 1  # Kiro counts the levels beneath the first.
    if _is_true(given.pop("recursive", False)):
        given.setdefault("depth", _RECURSIVE_DEPTH)


def _grep(given: Json, called: str) -> None:
    for name in ("-i", "ignore_case", "case_insensitive"):
        if name in given:
            put(given, "caseSensitive", not _is_true(given.pop(name)), name)
    sides = [_integer(given.pop(name, 0)) or 0 for name in ("-A", "-B", "before", "after")]
    if any(sides):
        given["context"] = max(*sides, _integer(given.get("context")) or 0)
    flags = [_is_true(given.pop(name, False)) for name in ("literal", "fixed_strings")]
    if (any(flags) or called == "fs_read") and isinstance(given.get("query"), str):
        given["query"] = re.escape(given["query"])
    if given.get("multiline") is False:
        del given["multiline"]
    included, excluded = _globs(given.get("includePattern")), _globs(given.get("excludePattern"))
    excluded += [glob[1:] for glob in included if glob.startswith("!")]  # ripgrep's negation.
    if included:
        given["includePattern"] = _one_glob([glob for glob in included if not glob.startswith("!")])
    if excluded:
        given["excludePattern"] = _one_glob(excluded)


def _globs(value: Any) -> list[str]:
    """Return the globs of an array, or of a string that separates them with commas."""
    if isinstance(listed := as_list(value), list) and all(isinstance(one, str) for one in listed):
        return listed
    if not isinstance(value, str):
        return []
    globs, depth = [""], 0
    for token in re.findall(r"\\.|, *|.", value, re.DOTALL):
        depth += (token in "{[") - (token in "}]")
        if token[0] == "," and depth <= 0:
            globs.append("")
        else:
            globs[-1] += token
    return list(filter(None, globs))


def _one_glob(globs: list[str]) -> str:
    return "{" + ",".join(globs) + "}" if len(globs) > 1 else "".join(globs)


def _replace(given: Json, called: str) -> None:
    if given.get("expected_replacements") == 1:
        del given["expected_replacements"]
    if given.get("edits") == [] and "oldStr" in given:
        del given["edits"]
    if isinstance(diff := given.get("diff"), str):
        blocks = _SEARCH_AND_REPLACE.findall(diff)
        if not blocks or _SEARCH_AND_REPLACE.sub("", diff).strip():
            raise ToolError("The diff is not whole SEARCH/REPLACE blocks. Give oldStr and newStr.")
        del given["diff"]
        put(given, "edits", [{"oldStr": old, "newStr": new} for old, new in blocks], "diff")


def _bash(given: Json, called: str) -> None:
    command = given.get("command")
    words = command if _SHELL_TEST.fullmatch(str(command)) else as_list(command)
    if isinstance(words, list) and all(isinstance(word, str) for word in words):
        given["command"] = _command_line(words)
    if re.fullmatch(_BASH, str(given.get("shell"))):
        del given["shell"]
    if (timeout := _integer(given.get("timeout"))) and _is_in_milliseconds(timeout, called):
        given["timeout"] = timeout / 1000
    _put_seconds(given, "timeout", "timeout_ms")
    if (wanted := str(given.get("unsandboxed"))) in _CODEX_PERMISSIONS:
        given["unsandboxed"] = _CODEX_PERMISSIONS[wanted]


def _put_seconds(given: Json, ours: str, *names_in_milliseconds: str) -> None:
    for name in names_in_milliseconds:
        if (milliseconds := _integer(given.get(name))) is not None:
            del given[name]
            put(given, ours, milliseconds / 1000, name)


def _command_line(words: list[str]) -> str:
    match words:
        case [line]:
            return line
        case [shell, "-c" | "-lc", line] if re.fullmatch(_BASH, shell):
            return line
    return shlex.join(words)


def _is_in_milliseconds(timeout: int, called: str) -> bool:
    """Tell a timeout's unit. Agents differ on it for `bash` and `shell`, so the number decides."""
    if called in ("bash", "shell"):
        return timeout > 3600 or (timeout >= 1000 and timeout % 500 == 0)
    return called == "Bash"


def _job(given: Json, called: str) -> None:
    if called.lower().startswith("kill") or called.lower().endswith("stop"):
        given["stop"] = True
    _put_seconds(given, "wait", "yield_time_ms", "timeout_ms")
    if called == "TaskOutput":
        _put_seconds(given, "wait", "timeout")
        if not _is_true(given.pop("block", True)):
            given["wait"] = 0
    elif "timeout" in given:
        put(given, "wait", given.pop("timeout"), "timeout")


def _patch(given: Json, called: str) -> None:
    match as_list(given.get("patch")):
        case ["apply_patch", patch]:
            given["patch"] = patch


def _todos(given: Json, called: str) -> None:
    tasks = as_list(given.get("tasks"))
    if isinstance(tasks, list) and all(isinstance(task, dict) for task in tasks):
        given["tasks"] = list(map(_task, tasks))


def _task(task: Json) -> Json:
    for name in ("text", "content", "step", "description"):
        if name in task:
            return {"text": task[name], "status": task.get("status", "pending")}
    return task


def _code(given: Json, called: str) -> None:
    operation = str(given.get("operation"))
    if advice := _INSTEAD_OF_CODE_OPERATIONS.get(operation):
        raise ToolError(f"There is no operation '{operation}'. {advice}")
    if operation == "lookup_symbols":
        given["operation"] = "search_symbols"
        match as_list(given.pop("symbols", None)):
            case [name] | (str() as name):
                put(given, "symbol_name", name, "symbols")
            case [_, *_]:
                raise ToolError("Make one call of search_symbols for each symbol_name.")
    if isinstance(column := given.get("column"), str) and _integer(column) is None:
        put(given, "symbol_name", given.pop("column"), "column")


def _fetch(given: Json, called: str) -> None:
    if "url" in given:
        given.pop("prompt", None)  # The model gets the page, and can answer that itself.


CONVERSIONS: dict[str, Callable[[Json, str], None]] = {
    "read_file": _read,
    "list_directory": _list,
    "grep_search": _grep,
    "str_replace": _replace,
    "apply_patch": _patch,
    "execute_bash": _bash,
    "shell_job": _job,
    "code": _code,
    "todo_list": _todos,
    "web_fetch": _fetch,
}
"""For each tool, what changes its arguments in place, given the name that the model called."""
