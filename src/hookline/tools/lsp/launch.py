"""Decides which command starts a language server, for which folder, and when to start anew."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from glob import glob
from pathlib import Path

from hookline.core.file_states import FileState, states_of
from hookline.core.git import project_root
from hookline.kiro.settings.lsp import LanguageServer

TYPESCRIPT_LANGUAGE_SERVER = "typescript-language-server"
_NODE_MODULES = ("node_modules", "node_modules/@*")
_PACKAGE_FOLDERS = {
    "py": (".venv/lib/*/site-packages", "venv/lib/*/site-packages"),
    "js": _NODE_MODULES,
    "ts": _NODE_MODULES,
}


def commands_for(
    definition: LanguageServer, workspace: Path, environ: Mapping[str, str]
) -> list[list[str]]:
    """Return the installed commands that may start the server, in the order to try them."""
    program = definition.program(workspace, environ)
    commands = [[program, *definition.args]] if program else []
    if Path(definition.command).name == TYPESCRIPT_LANGUAGE_SERVER:
        # It refuses to work with TypeScript 7, whose compiler is a language server itself.
        beside = shutil.which(str(Path(program).with_name("tsc"))) if program else None
        if compiler := beside or shutil.which("tsc", path=environ.get("PATH")):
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


def package_states(definition: LanguageServer, roots: Iterable[Path]) -> dict[str, FileState]:
    """Return a value that changes when a package is installed for the projects, or removed.

    Those folders are ignored and too large to watch, and a server goes on missing a new package.
    """
    suffixes = definition.file_extensions
    patterns = {pattern for suffix in suffixes for pattern in _PACKAGE_FOLDERS.get(suffix, ())}
    folders = {folder for root in roots for folder in (root, *root.parents)}
    return states_of(
        str(folder / name)
        for folder in folders
        for pattern in patterns
        for name in glob(pattern, root_dir=folder)
    )


def _has_any(folder: Path, patterns: Sequence[str]) -> bool:
    try:
        return any(next(folder.glob(pattern), None) for pattern in patterns)
    except (OSError, ValueError, IndexError):
        return False
