"""Reads the language servers in `lsp.json` files, and chooses the one that takes a file."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct, field

from hookline.core.diagnostics import Findings, Place
from hookline.core.globs import expand_braces, glob_covers
from hookline.core.threads import Cancellation
from hookline.core.walk import walk_files
from hookline.kiro.homes import Scope
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import BUILT_IN, Shape, Sourced

_MAX_FILES_SURVEYED = 50_000


class LanguageServer(Struct, frozen=True, kw_only=True):
    """How to start one language server, and which files it takes."""

    language: str
    """The entry's key, such as `python`."""
    name: str
    command: str
    args: tuple[str, ...] = ()
    file_extensions: tuple[str, ...] = ()
    """The suffixes, without their first dot."""
    file_patterns: tuple[str, ...] = ()
    """Globs on a file's name, such as `Dockerfile.*`."""
    project_patterns: tuple[str, ...] = ()
    """The names of the files that mark a project's root."""
    exclude_patterns: tuple[str, ...] = ()
    """Globs on a path in the workspace."""
    initialization_options: dict[str, Any] = field(default_factory=dict)
    multi_workspace: bool = False
    request_timeout_secs: float = 60
    scope: Scope = "workspace"
    place: Place = BUILT_IN
    base: Path | None = None
    """Where the command and the exclusions start, if that is a folder above the workspace."""

    def program(self, root: Path, environ: Mapping[str, str]) -> str | None:
        """Return the program's path, or None if it is not installed.

        A command with a slash in it starts at the workspace `root`, or at `~`.
        """
        command = self.command
        if command.startswith("~/") and "HOME" in environ:
            command = environ["HOME"] + command[1:]
        command = str((self.base or root) / command) if "/" in command else command
        return shutil.which(command, path=environ.get("PATH"))

    def excludes(self, path: Path, root: Path) -> bool:
        """Tell whether a file is excluded. One outside the workspace is judged by its name."""
        top = self.base or root
        relative = path.relative_to(top).as_posix() if path.is_relative_to(top) else path.name
        return any(glob_covers(pattern, relative) for pattern in self.exclude_patterns)

    def rank_for(self, name: str) -> tuple[int, int] | None:
        """Return how closely the server fits a file's name, or None if it does not fit.

        An exact name ranks highest, then the glob with the most fixed characters, then a suffix.
        """
        ranks = []
        for pattern in self.file_patterns:
            for glob in expand_braces(pattern.removeprefix("**/")):
                if fnmatchcase(name, glob):
                    ranks.append((4 if glob == name else 3, sum(c not in "*?" for c in glob)))
        for suffix in self.file_extensions:
            if name.lower().endswith(f".{suffix.lower()}"):
                ranks.append((2 if name.endswith(suffix) else 1, len(suffix)))
        return max(ranks, default=None)


def server_for(servers: Iterable[LanguageServer], path: Path, root: Path) -> LanguageServer | None:
    """Return the server that fits the file best, or the first of several that fit equally."""
    best, best_rank = None, (0, 0)
    for server in servers:
        rank = server.rank_for(path.name)
        if rank and rank > best_rank and not server.excludes(path, root):
            best, best_rank = server, rank
    return best


def preferred(
    servers: Iterable[LanguageServer], root: Path, environ: Mapping[str, str]
) -> list[LanguageServer]:
    """Keep one server for each language: the workspace's, unless only the user's is installed.

    Those that are installed come first, so that they win when two languages take the same file.
    """
    chosen: dict[str, LanguageServer] = {}
    for server in sorted(servers, key=lambda server: not server.program(root, environ)):
        chosen.setdefault(server.language, server)
    return list(chosen.values())


def needed_servers(
    servers: Sequence[LanguageServer], root: Path, cancellation: Cancellation | None = None
) -> list[LanguageServer]:
    """Return the servers that some file in the workspace goes to. Ignored files do not count."""
    samples = sample_files(servers, root, cancellation)
    return [server for server in servers if server.language in samples]


def sample_files(
    servers: Sequence[LanguageServer], root: Path, cancellation: Cancellation | None = None
) -> dict[str, Path]:
    """Map each language that the workspace uses to the file of it that is nearest the top."""
    walk = islice(walk_files(root), _MAX_FILES_SURVEYED)
    paths = cancellation.watching(walk) if cancellation else walk
    samples: dict[str, Path] = {}
    unseen = list(servers)
    for path in sorted(paths, key=lambda path: (path.count("/"), path)):
        name = os.path.basename(path)
        if any(server.rank_for(name) for server in unseen):
            if taker := server_for(servers, Path(path), root):
                samples.setdefault(taker.language, Path(path))
            unseen = [server for server in unseen if server.language not in samples]
    return samples


class LanguageEntry(Shape, kw_only=True, rename=None):
    """The keys of one language in an `lsp.json`."""

    ignored_keys: ClassVar[tuple[str, ...]] = ("description",)
    advice: ClassVar[dict[str, str]] = {
        "extensions": "Write 'file_extensions'.",
        "filetypes": "Write 'file_extensions'.",
        "rootPatterns": "Write 'project_patterns'.",
        "initialization": "Write 'initialization_options'.",
    }

    name: str = ""
    command: Sourced
    args: tuple[str, ...] = ()
    file_extensions: tuple[Sourced, ...] = ()
    file_patterns: tuple[Sourced, ...] = ()
    project_patterns: tuple[str, ...] = ()
    exclude_patterns: tuple[Sourced, ...] = ()
    initialization_options: dict[str, Any] | None = None
    multi_workspace: bool = False
    request_timeout_secs: Annotated[int, Meta(ge=1)] = 60


class LspFile(Shape, kw_only=True):
    """The top level of an `lsp.json`."""

    advice: ClassVar[dict[str, str]] = dict.fromkeys(
        ("servers", "lsp", "lspServers", "languageServers"), "Write 'languages'."
    )

    languages: dict[str, LanguageEntry] = field(default_factory=dict)


def read_lsp_file(
    path: Path, scope: Scope, findings: Findings, base: Path | None = None
) -> list[LanguageServer]:
    """Return the file's usable servers. Raises `ConfigError` if it cannot be parsed."""
    document = parse_json(read_source(path), path, findings)
    servers = []
    for language, entry in (read_shape(LspFile, document, findings) or LspFile()).languages.items():
        server = LanguageServer(
            language=str(language),
            name=str(entry.name or language),
            command=entry.command.strip(),
            args=tuple(map(str, entry.args)),
            file_extensions=_suffixes(entry.file_extensions, findings),
            file_patterns=_valid_globs(entry.file_patterns, findings),
            project_patterns=tuple(map(str, entry.project_patterns)),
            exclude_patterns=_valid_globs(entry.exclude_patterns, findings),
            initialization_options={
                str(key): value for key, value in (entry.initialization_options or {}).items()
            },
            multi_workspace=entry.multi_workspace,
            request_timeout_secs=entry.request_timeout_secs,
            scope=scope,
            place=entry.place,
            base=base,
        )
        if not server.command or "\0" in "".join((server.command, *server.args)):
            message = f"The language server for '{language}' cannot start."
            findings.warning("bad-value", entry.place, message, "Name a program in 'command'.")
        elif not (server.file_extensions or server.file_patterns):
            message = f"The language server for '{language}' takes no file."
            fix = "Give it 'file_extensions' or 'file_patterns'."
            findings.warning("missing-key", entry.place, message, fix)
        else:
            servers.append(server)
    return servers


def _suffixes(written: Iterable[Sourced], findings: Findings) -> tuple[str, ...]:
    suffixes = []
    for text in written:
        suffix = text.strip().lstrip("*.")
        if suffix and suffix != text:
            message = f"'{text}' is read as '{suffix}', but Kiro expects a suffix without its dot."
            findings.warning("bad-value", text.place, message, f"Write '{suffix}'.")
        suffixes.append(suffix)
    return tuple(filter(None, suffixes))


def _valid_globs(patterns: Iterable[Sourced], findings: Findings) -> tuple[str, ...]:
    valid = []
    for pattern in patterns:
        try:
            expand_braces(pattern)
            if "[" in pattern or "\\" in pattern:  # Compiling the others would only slow a start.
                glob_covers(pattern, "any")
            valid.append(str(pattern))
        except ValueError as error:
            message = f"'{pattern}' is not a valid glob: {error}."
            findings.warning("bad-pattern", pattern.place, message, "Correct it.")
    return tuple(valid)
