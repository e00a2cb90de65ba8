"""Reports the programs that hooks and MCP servers need, and that this machine does not have.

A CI runner seldom has them all, so a missing program is a note unless it switches a guard off.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from shutil import which

from hookline.core.diagnostics import Findings
from hookline.core.files import absolute_path, open_regular
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.hooks.triggers import GUARDS
from hookline.kiro.mcp.files import McpServer
from hookline.policy.shell.parser import parse
from hookline.policy.shell.syntax import Script, SimpleCommand, UnsupportedError, Word
from hookline.policy.shell.wrappers import inner_commands

_BUILTINS = re.compile(
    r"[:.]|\[\[?|alias|bg|break|builtin|caller|cd|command|compgen|continue|declare|dirs|disown|echo"
    r"|enable|eval|exec|exit|export|false|fg|getopts|hash|jobs|kill|let|local|mapfile|popd|printf"
    r"|pushd|pwd|read|readarray|readonly|return|set|shift|shopt|source|test|time|times|trap|true"
    r"|type|typeset|ulimit|umask|unalias|unset|wait"
)
_FINDS_ITS_OWN = re.compile(
    r"\bPATH\+?=|\(\)\s*[{(]|(^|[;&|({!\n]|\bif)\s*"
    r"(command -v|which|type|hash|source|\.|eval|function) "
)
"""This matches a command that probes for its programs, defines them, or changes the PATH."""
_SHEBANG = re.compile(r"#!\s*(\S+)(?:[ \t]+(?:(?:-\S+|\w+=\S*)[ \t]+)*(\S+))?")


def check_hook_programs(
    hooks: Iterable[Hook], root: Path, environ: Mapping[str, str], findings: Findings
) -> None:
    search_path = environ.get("PATH", os.defpath)
    for hook in hooks:
        if not hook.command or not hook.enabled:
            continue
        for program in _needed_by(hook.command, root):
            if _is_installed(program, root, search_path):
                continue
            place = hook.command.place
            if hook.trigger in GUARDS:
                message = f"'{program}' is not installed here, so this guard cannot check a call."
                fix = "Install it. By default, a guard that fails lets every call through."
                findings.warning("missing-program", place, message, fix, is_loss=True)
            else:
                message = f"'{program}' is not installed here, so this hook cannot do its work."
                findings.note("missing-program", place, message, "Install it, or correct the name.")


def check_server_programs(
    servers: Mapping[str, McpServer], root: Path, environ: Mapping[str, str], findings: Findings
) -> None:
    for server in servers.values():
        search_path = server.env.get("PATH", environ.get("PATH", os.defpath))
        command, folder = server.command, server.cwd or "."
        if not command or server.disabled or "$" in command + folder + search_path:
            continue
        if not _is_installed(command, absolute_path(folder, root), search_path):
            message = f"'{command}' is not installed here, so this MCP server cannot start."
            fix = "Install it, or correct the name."
            if " " in command.strip():
                fix = "Give 'command' the program alone, and put the rest in 'args'."
            findings.note("missing-program", command.place, message, fix)


def _is_installed(program: str, folder: Path, search_path: str) -> bool:
    if "\0" in program:
        return False
    if "/" in program:
        return bool(which(absolute_path(program, folder)))
    folders = (str(folder / each) for each in search_path.split(os.pathsep))
    return bool(which(program, path=os.pathsep.join(folders)))


def _needed_by(command: str, root: Path) -> list[str]:
    """Return the programs that a command names, with each script replaced by its interpreter."""
    if _FINDS_ITS_OWN.search(command):
        return []
    try:
        programs = list(_programs_in(parse(re.sub(r"\$\{WORKSPACE_ROOT}", ".", command))))
    except UnsupportedError:
        return []
    needed = (_interpreter(absolute_path(each, root)) if "/" in each else each for each in programs)
    return [each for each in dict.fromkeys(needed) if each and not _BUILTINS.fullmatch(each)]


def _programs_in(script: Script) -> Iterator[str]:
    pipelines = (pipeline for statement in script for pipeline in statement.pipelines)
    for stage in (stage for pipeline in pipelines for stage in pipeline.stages):
        if isinstance(stage, SimpleCommand):
            yield from _programs_run_by(stage.words)
            words = (*stage.assignments, *stage.words)
            nested = [each for word in words for each in word.scripts]
        else:
            nested = stage.bodies
        for each in nested:
            yield from _programs_in(each)


def _programs_run_by(words: Sequence[Word]) -> Iterator[str]:
    """Yield a command's program and, if that is a wrapper such as `timeout`, what it runs."""
    if words and (program := words[0].literal) and "{{" not in program:
        yield program
        if os.path.basename(program) in ("env", "exec", "nice", "nohup", "timeout"):
            for inner in inner_commands(os.path.basename(program), words[1:]):
                yield from _programs_run_by(inner.words)
        elif os.path.basename(program) in ("bash", "sh") and len(words) > 2:
            code = words[2].literal if words[1].literal == "-c" else None
            if code and not _FINDS_ITS_OWN.search(code):
                yield from _programs_in(parse(code))


def _interpreter(script: Path) -> str | None:
    with suppress(OSError, ValueError), open_regular(script) as file:
        if match := _SHEBANG.match(file.readline(1000).decode()):
            return match[2] if os.path.basename(match[1]) == "env" else match[1]
    return None
