"""Adds a note to an edit's result if the file has a syntax error that it did not have before."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from hookline.core.text import well_formed
from hookline.core.tool import Change, ToolOutput
from hookline.tools.syntax import Fault, data, grammars, python

MAX_CHECKED_CHARACTERS = 2**20

_CHECKS: dict[str, Callable[[str], list[Fault]]] = {
    **{suffix: partial(grammars.faults, name) for suffix, name in grammars.LANGUAGES.items()},
    **dict.fromkeys((".py", ".pyi"), python.faults),
    **dict.fromkeys((".json", ".jsonc"), data.json_faults),
    **dict.fromkeys((".yaml", ".yml"), data.yaml_faults),
    ".toml": data.toml_faults,
}


def with_syntax_notes(outputs: Sequence[ToolOutput]) -> list[ToolOutput]:
    """Judge each file once, after its last edit, since it may be broken between two edits."""
    originals: dict[Path, str | None] = {}
    last: dict[Path, tuple[int, Change]] = {}
    for index, output in enumerate(outputs):
        if change := output.change:
            originals.setdefault(change.path, change.before)
            last[change.path] = index, change
    noted = list(outputs)
    for path, (index, change) in last.items():
        if fault := new_fault(path, originals[path] or "", change.after or ""):
            note = f"{path.name} has a new syntax error at line {fault.line}: {fault.message}."
            warning = f"[{note} The edit was made.]"
            noted[index] = replace(outputs[index], warning=warning, is_silent=False)
    return noted


def new_fault(path: Path, before: str, after: str) -> Fault | None:
    """Return the first error in `after` that is not one of those in `before`. In doubt, None."""
    check = _CHECKS.get(path.suffix.lower())
    if not check or max(len(before), len(after)) > MAX_CHECKED_CHARACTERS:
        return None
    before, after = (well_formed(text).replace("\r\n", "\n") for text in (before, after))
    if not (faults := check(after)):
        return None
    old_faults = check(before)
    old_lines, lines = ([line.strip() for line in text.split("\n")] for text in (before, after))
    faults, old_faults = _within(lines, faults), _within(old_lines, old_faults)
    known = set(old_lines)
    if not old_faults:
        return min(faults, key=lambda fault: lines[fault.line - 1] in known)
    # One error can hide another, so an error on a line that was there before may be old too.
    for fault in faults:
        if lines[fault.line - 1] not in known:
            elsewhere = {*lines[fault.line :], *(lines[other.line - 1] for other in faults)}
            moved = (old for old in old_faults if old_lines[old.line - 1] not in elsewhere)
            if _kind(fault) not in map(_kind, moved):
                return fault
    return None


def _within(lines: list[str], faults: list[Fault]) -> list[Fault]:
    """Put an error at the end of the file on its last line that is not blank."""
    last = max((number for number, line in enumerate(lines, 1) if line), default=1)
    return [Fault(min(fault.line, last), fault.message.rstrip(".")) for fault in faults]


def _kind(fault: Fault) -> str:
    return re.sub(r"\d+", "", fault.message)  # A message may name a line.
