"""Tells, before a call runs, whether it may change files. In doubt, it may."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from hookline.core.tool import Access
from hookline.kiro.homes import Homes

if TYPE_CHECKING:
    from hookline.policy.shell.effects import Command


def may_write(accesses: Iterable[Access], homes: Homes, environ: Container[str]) -> bool:
    """Tell whether a call with these accesses may change a file, not counting its nested calls."""
    return any(
        _line_may_write(access, homes, environ)
        if access.capability == "shell"
        else access.capability in ("fs_write", "mcp", "aws")
        for access in accesses
    )


def written_paths(accesses: Iterable[Access], homes: Homes, environ: Container[str]) -> list[Path]:
    """Return the paths that the command lines among `accesses` are known to write."""
    from hookline.policy.shell.analysis import effects_of

    lines = (access for access in accesses if access.capability == "shell")
    effects = (effects_of(a.resource, a.cwd or homes.root, homes.user, environ) for a in lines)
    uses = (use for effect in effects for use in effect.files)
    return [use.path for use in uses if use.capability == "fs_write" and use.path]


def _line_may_write(access: Access, homes: Homes, environ: Container[str]) -> bool:
    from hookline.policy.shell.analysis import effects_of

    if access.typed_into:  # In a program that already runs, `ls` may mean anything.
        return True
    effects = effects_of(access.resource, access.cwd or homes.root, homes.user, environ)
    writes_a_file = any(use.capability == "fs_write" for use in effects.files)
    return writes_a_file or not all(map(_only_reads, effects.commands))


def _only_reads(command: "Command") -> bool:
    if command.unknown:
        return False
    if command.reads is None:
        return not command.needs_allow
    return all(use.path for use in command.reads)  # An unknown operand could be an option.
