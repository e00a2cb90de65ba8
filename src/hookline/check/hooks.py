"""Reports hooks that will never fire, or whose scripts or variables are missing."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from hookline.core.diagnostics import Findings
from hookline.core.files import absolute_path, open_regular
from hookline.hooks.matchers import is_path_glob, is_regex, regex_problem, tools_matching
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.hooks.triggers import FILE_TRIGGERS, GUARDS, TOOL_TRIGGERS
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import TOOLS, names_mcp, spelling_hint

_TOOLS_OF_OTHER_AGENTS = re.compile(r"\b(Bash|Edit|MultiEdit|Write|Read|Grep|Glob|Task|WebFetch)\b")
_SCRIPT = re.compile(
    r"""(?:^|[;&|]\s*)(?:\w+=\S*\s+)*
    (?: (?:(?:ba|z)?sh|python[\d.]*|node|bun(?:\ run)?|deno\ run|ruby|perl|uv\ run(?:\ python)?)\ +
        (?:(?!-\w*[cm]\ )--?\w[\w-]*\ +)*  # options, unless a command or a module follows
        ["']?(?P<argument>[\w.~/-]+\.(?:sh|py|[cm]?js|ts|rb|pl))
      | ["']?(?P<program>[\w.~-]*/[\w./-]+) )(?![^\s"';&|])""",
    re.VERBOSE,
)
_EXPECTED = re.compile(
    r"\$\{?((?:CLAUDE|KIRO|CURSOR|HOOK|TOOL)_\w+|(?:CHANGED_)?FILE(?:S|_?PATH|_?NAME)?|file(?:Path)?)\b"
    r"|(\{\{ *[A-Za-z_]+ *\}\})"
)
_OPTIONAL = re.compile(r"\$\{\w+:?[-=+]")
"""This matches an expansion that handles an unset variable, such as `${NAME:-8}`."""
_PROVIDED = ("KIRO_SESSION_ID", "KIRO_FILE_PATH", "KIRO_HOME", "{{filePath}}", "{{end}}")
_CODES_THAT_DISABLE_A_GUARD = ("missing-script", "dead-matcher", "bad-pattern", "unset-variable")
_LONGEST_LIKELY_SECONDS = 3600


def check_hooks(hooks: Iterable[Hook], root: Path, findings: Findings) -> None:
    for hook in hooks:
        if hook.trigger == "Manual":
            message = f"The Manual hook '{hook.name}' is left over from IDE 0.x, and never fires."
            fix = "Run it with '/hooks run NAME', or make it a saved prompt."
            findings.warning("manual-hook", hook.place, message, fix)
        elif hook.from_ide:
            message = "Kiro CLI ignores the IDE's older hooks. Here they need hooks.ideHooks."
            findings.note("ide-hook", hook.place, message, "Rewrite it as a v1 hook file.")
        if hook.confirm and (hook.trigger != "Stop" or not hook.command):
            message = "'confirm' works only on a Stop hook's command, so this one runs unasked."
            findings.warning("unused-key", hook.confirm.place, message, "Remove it.")
        if hook.dialect == "v3" and _LONGEST_LIKELY_SECONDS < (hook.timeout or 0) < float("inf"):
            message = f"A timeout of {hook.timeout:g} is in seconds, so it is over an hour."
            findings.warning("bad-value", hook.place, message, "Divide it by 1,000.")
        own = Findings()
        for matcher in hook.matchers:
            _check_matcher(hook, matcher, own)
        if hook.command and hook.enabled:
            _check_command(hook.command, root, own)
        is_guard = hook.trigger in GUARDS and hook.enabled
        for found in own:
            findings.append(
                replace(found, is_loss=is_guard and found.code in _CODES_THAT_DISABLE_A_GUARD)
            )


def _check_matcher(hook: Hook, matcher: Sourced, findings: Findings) -> None:
    if hook.trigger in TOOL_TRIGGERS:
        _check_tool_matcher(hook, matcher, findings)
    elif hook.trigger not in FILE_TRIGGERS:
        if matcher.strip() not in ("*", ".*"):
            message = f"A {hook.trigger} hook has nothing to match, so it always fires."
            findings.warning("unused-key", matcher.place, message, "Remove the matcher.")
    elif hook.from_ide or matcher == "*":
        return
    elif is_path_glob(matcher):
        message = f"'{matcher}' is read as a glob here, but Kiro takes it as a regex."
        findings.warning(
            "matcher-dialect", matcher.place, message, r"Write a regex, such as \.py$."
        )
    elif problem := regex_problem(matcher):
        message = f"'{matcher}' is not a valid regex: {problem}."
        findings.warning("bad-pattern", matcher.place, message, "Correct it.")


def _check_tool_matcher(hook: Hook, matcher: Sourced, findings: Findings) -> None:
    tools, place = tools_matching(matcher, hook.dialect), matcher.place
    if is_regex(matcher) and not tools and (problem := regex_problem(matcher)):
        report = (
            findings.error if hook.trigger in GUARDS and not hook.from_ide else findings.warning
        )
        report("bad-pattern", place, f"'{matcher}' is not a valid regex: {problem}.", "Correct it.")
    elif foreign := _TOOLS_OF_OTHER_AGENTS.findall(matcher):
        message = f"Kiro does not have these tools of another agent: {', '.join(foreign)}."
        findings.warning("dead-matcher", place, message, "Use 'shell', 'write' or 'read'.")
    elif not tools and not names_mcp(matcher) and not re.search("mcp|@|subagent_", matcher):
        hint = spelling_hint(matcher)
        message = f"'{matcher}' matches no built-in tool, so it can fire only for an MCP tool."
        findings.warning("dead-matcher", place, message, hint or "Name a tool, or a group of them.")
    elif hook.from_ide or not tools:
        return
    elif hook.dialect == "v2" and (is_regex(matcher) or _is_v3_only_name(matcher)):
        message = f"'{matcher}' fires here and in Kiro V3, but never in Kiro 2.x."
        fix = "Use one hook for each group, such as 'write' or 'shell'."
        findings.warning("matcher-dialect", place, message, fix)
    elif hook.dialect == "v3" and (missed := _missed_by_v3(matcher, tools)):
        message = f"'{matcher}' also fires for {', '.join(missed)} here, but not in Kiro V3."
        findings.warning("matcher-dialect", place, message, "Use a group, such as 'write'.")


def _is_v3_only_name(matcher: str) -> bool:
    return matcher in TOOLS and TOOLS[matcher].legacy != matcher


def _missed_by_v3(matcher: str, tools: frozenset[str]) -> list[str]:
    """Return those of `tools` that the matcher selects here but not in Kiro V3."""
    if not re.fullmatch(r"[\w|]+", matcher):
        return []
    words = matcher.split("|")
    return [
        tool.id
        for tool in TOOLS.values()
        if tool.id in tools
        and tool.provided
        and not (matcher in tool.tags or any(word in tool.id for word in words))
        and (tool.id != "delete_file" or "write" in words)
    ]


def _check_command(command: Sourced, root: Path, findings: Findings) -> None:
    is_conditional = re.search(r"\b(cd|test|if)\s|\[\s", command)
    scripts = () if is_conditional else _SCRIPT.finditer(command.replace("${WORKSPACE_ROOT}", "."))
    for match in scripts:
        name = match["argument"] or match["program"]
        path = absolute_path(name, root)
        if not os.path.exists(path):
            fix = "Correct the path, which starts from the workspace."
            findings.warning("missing-script", command.place, f"'{name}' does not exist.", fix)
        elif match["program"] and not os.access(path, os.X_OK):
            fix = f"Run: chmod +x {name}"
            findings.warning("missing-script", command.place, f"'{name}' is not executable.", fix)
        elif (match["program"] or name.endswith(".sh")) and _has_crlf(path):
            message = f"'{name}' has Windows line endings, which a shell cannot read."
            findings.warning("missing-script", command.place, message, "Save it with LF.")
    for name in _unset_names(command):
        fix = "Read the JSON on stdin, or use $KIRO_FILE_PATH or $USER_PROMPT."
        findings.warning("unset-variable", command.place, f"Nothing sets {name} for a hook.", fix)


def _unset_names(command: str) -> list[str]:
    """Return the variables and templates that the command relies on but nothing provides."""
    names = []
    for match in _EXPECTED.finditer(command):
        variable, template = match.groups()
        if template:
            names.append(template.replace(" ", ""))
        elif not (_OPTIONAL.match(command, match.start()) or _handles_variable(command, variable)):
            names.append(variable)
    return [name for name in dict.fromkeys(names) if name not in _PROVIDED]


def _handles_variable(command: str, variable: str) -> bool:
    """Tell whether the command sets the variable itself, or uses it only if it is set."""
    return bool(
        re.search(
            rf"""(?<![\w-]){variable}(?:\[\w*\])?\+?=     # an assignment
            | \$\{{{variable}:?[=+]                       # a default, or a use if it is set
            | (?<!\w)(?:for|select|printf\ +-v|getopts\ +\S+|--arg(?:json)?)\ +{variable}\b
            | \b(?:read|mapfile|readarray)\ (?:[^;&|<\n]*\ )?{variable}\b
            """,
            command,
            re.VERBOSE,
        )
    )


def _has_crlf(script: Path) -> bool:
    with suppress(OSError), open_regular(script) as file:
        return file.readline(1000).endswith(b"\r\n")
    return False
