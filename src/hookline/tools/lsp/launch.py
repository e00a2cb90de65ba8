"""Decides which command starts a language server, and for which folder."""

import shutil
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from hookline.core.git import project_root
from hookline.core.pipes import Sink
from hookline.core.process import Child
from hookline.kiro.settings.lsp import LanguageServer

TYPESCRIPT_LANGUAGE_SERVER = "typescript-language-server"


class Launcher(Protocol):
    """Starts programs for one agent: without model keys, and in the sandbox if that is on."""

    def confinement(self) -> Hashable | None:
        """Return a value that is equal for equal sandbox rules, or None without a sandbox."""

    async def start(self, argv: Sequence[str], cwd: Path, sink: Sink, error_sink: Sink) -> Child:
        """Start a program whose input stays open."""


def commands_for(
    definition: LanguageServer, workspace: Path, environ: Mapping[str, str]
) -> list[list[str]]:
    """Return the installed commands that may start the server, in the order to try them."""
    program = definition.program(workspace, environ)
    commands = [[program, *definition.args]] if program else []
    # It refuses to work with TypeScript 7, whose compiler is a language server itself.
    is_typescript = Path(definition.command).name == TYPESCRIPT_LANGUAGE_SERVER
    if is_typescript and (compiler := shutil.which("tsc", path=environ.get("PATH"))):
        commands.append([compiler, "--lsp", "--stdio"])
    return commands


def root_for(definition: LanguageServer, path: Path, workspace: Path) -> Path:
    """Return the nearest folder above a file that has a project marker, or else the workspace.

    The search ends at the top of the workspace's repository.
    """
    if not path.is_relative_to(workspace):
        return workspace
    top = project_root(workspace)
    folders = [folder for folder in path.parents if folder.is_relative_to(top)]
    markers = [name for name in definition.project_patterns if name and not name.startswith("/")]
    if "Cargo.toml" in markers:  # Each crate's server would load the whole Cargo workspace.
        locked = (folder for folder in folders if _has_any(folder, ["Cargo.lock"]))
        if root := next(locked, None):
            return root
    return next((folder for folder in folders if _has_any(folder, markers)), workspace)


async def start_watchdog(server: Child) -> Child:
    """Start a shell that kills the server's process group if Hookline itself is killed.

    It waits on a pipe that only Hookline holds open. Not every server exits when its input ends.
    """
    argv = ["/bin/sh", "-c", 'read -r line; kill -s KILL -- "-$1"', "watchdog", str(server.pid)]
    return await Child.start(argv, cwd=Path("/"), environ={}, sink=lambda _: None, keeps_stdin=True)


def _has_any(folder: Path, patterns: Sequence[str]) -> bool:
    try:
        return any(next(folder.glob(pattern), None) for pattern in patterns)
    except (OSError, ValueError, IndexError):
        return False
