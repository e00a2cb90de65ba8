"""Recognizes a shell command that only runs `apply_patch`, as GPT models write it."""

import re
import shlex
from contextlib import suppress

from hookline.core.errors import ToolError

_LITERAL_WORD = r"""(?:'[^']*'|"[^"$`\\]*"|\\.|[^\s'"$`\\;&|<>()*?])+"""
_PROGRAM = r"apply_?patch(?=[\s<])"
_START = re.compile(
    rf"""\s*(?:set[ ]-[eu]+(?:o[ ]pipefail)?[ ]*[;\n]\s*)?
    (?:cd\s+(?P<folder>{_LITERAL_WORD})[ \t]*(?:&&|;|\n)\s*)?
    (?:{_PROGRAM} | cat[ ]*(?P<piped><<[^|\n]+)\|[ ]*{_PROGRAM})[ \t]*(?P<rest>.*)""",
    re.DOTALL | re.VERBOSE,
)
_AFTER_OTHER_COMMANDS = re.compile(rf"""(?:[^'"<]|'[^']*'|"[^"]*")*?[;&\n][ \t]*{_PROGRAM}""")
_HERE_DOCUMENT = re.compile(r"""<<(-?)[ \t]*\\?(['"]?)([\w-]+)\2[ \t]*\r?\n(.*)""", re.DOTALL)
_NOT_ALONE = "Nothing ran. Send apply_patch with its patch alone, and the rest separately."


def patch_in(command: str) -> tuple[str, str] | None:
    """Return the folder that the command enters first, if any, and its patch.

    The patch is taken as it is written: nothing in it is expanded. Raises `ToolError` if the
    command also does something else, since no such program exists in the shell.
    """
    start = _START.fullmatch(command)
    if not start and _AFTER_OTHER_COMMANDS.match(command):
        raise ToolError(_NOT_ALONE)
    if not start or "*** Begin Patch" not in start["rest"]:
        return None
    folder = "".join(shlex.split(start["folder"] or ""))
    if document := _HERE_DOCUMENT.fullmatch((start["piped"] or "") + start["rest"]):
        strips_tabs, _, delimiter, body = document.groups()
        body = re.sub(r"(?m)^\t+", "", body) if strips_tabs else body
        patch, *after = re.split(rf"(?m)^{delimiter}[ \t\r]*$", body, maxsplit=1)
        if not "".join(after).strip():
            return folder, patch
    else:
        with suppress(ValueError):
            [patch] = shlex.split(start["rest"])
            return folder, re.sub(r"\\([$`])", r"\1", patch) if start["rest"][0] == '"' else patch
    raise ToolError(_NOT_ALONE)
