"""Lists the files that a command line's redirections and operands name."""

import os
import re
from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path

from hookline.core.tool import Capability
from hookline.policy.shell import programs
from hookline.policy.shell.effects import Command, Effects, FileUse
from hookline.policy.shell.file_commands import FileCommand, file_command
from hookline.policy.shell.places import Folders, after_cd, likely_paths, paths_of
from hookline.policy.shell.read_only import files_read_by
from hookline.policy.shell.syntax import Redirect, UnsupportedError, Word

MAX_FILES = 2000
_NOT_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")
_WORDS_KEPT = 50


class FileUses:
    """Adds the files that redirections and programs use to an `Effects`."""

    def __init__(
        self, effects: Effects, cwd: Path, home: Path | None, environ: Container[str]
    ) -> None:
        self._configures_ripgrep = "RIPGREP_CONFIG_PATH" in environ
        self._effects = effects
        self._cwd = cwd
        self._home = home
        self._visited: dict[Path | None, FileUse] = {}
        self._resolved: dict[tuple[str, str, str, Folders], list[Path] | None] = {}
        self._removed: set[Path] = set()

    def of_redirect(self, redirect: Redirect, words: list[Word], folders: Folders) -> None:
        """Record the file that a redirection opens. `words` is the command that it belongs to."""
        operator, target = redirect.operator, redirect.target
        spelt = [Word.plain(f"{redirect.descriptor}{operator}"), target]
        # Through /dev/stdout, a file that was opened to read could be opened again to write.
        is_odd_input = operator.startswith("<") and redirect.descriptor not in ("", "0")
        if is_odd_input or (operator.endswith("&") and target.literal not in ("1", "2", "-")):
            self._effects.commands.append(Command(spelt, unknown="how that descriptor is used"))
        is_process = len(target.pieces) == 1 and target.source.startswith(("<(", ">("))
        is_descriptor = operator.endswith("&") and re.fullmatch(r"[0-9]*-?", target.text)
        if operator.startswith("<<") or target.literal in _NOT_FILES or is_process or is_descriptor:
            return
        if len(words) > 2 * _WORDS_KEPT:
            words = words[:_WORDS_KEPT] + words[-_WORDS_KEPT:]
        self._effects.redirected.append(" ".join(word.source for word in (*words, *spelt)))
        capabilities: list[Capability] = ["fs_read"] if operator.startswith("<") else []
        capabilities += ["fs_write"] if operator != "<" else []
        where = None if target.is_glob or "{" in target.bare else folders
        for capability in capabilities:
            self._effects.files += self._uses(capability, target, where, is_redirection=True)
            self._guess(capability, target, where)

    def of_program(self, command: Command, folders: Folders) -> None:
        """Record a command's working directory, and the files that its operands name."""
        files = self._effects.files
        for folder in {None} if folders is None else folders:
            if folder not in self._visited or not self._visited[folder].needs_allow:
                self._visited[folder] = FileUse("fs_read", folder, "the folder that it runs in")
                files.append(self._visited[folder])
        reading = files_read_by(command.words, None if self._configures_ripgrep else self._home)
        if reading and command.harmless_assignments:
            uses = (self._uses("fs_read", w, folders) for w in reading.paths)
            command.reads = [use for each in uses for use in each]
            command.reading, command.folders = reading, folders
        named = programs.named_files(
            command.program, command.words[1:], reading.paths if reading else None
        )
        for capability, word in named:
            if word.literal not in _NOT_FILES:
                operand = self._uses(capability, word, folders, needs_allow=False)
                files += operand
                if not all(use.path for use in operand):
                    self._guess(capability, word, folders)
        if found := file_command(command.program, command.words[1:]):
            for word in found.folders:
                folders = after_cd(word, folders, self._home)
            start = len(files)
            for use in self._of_operands(found, folders):
                use.needs_allow = False
                files.append(use)
            if found.is_complete and folders:
                is_git = command.program == "git"  # It changes the repository that it runs in.
                command.files = files[start:] + [
                    FileUse("fs_write", f, ".") for f in folders if is_git
                ]

    def _of_operands(self, found: FileCommand, folders: Folders) -> Iterator[FileUse]:
        reverted = list(found.reverted)
        if (lone := found.branch_or_path) and any(
            map(os.path.lexists, self._paths_of(lone, folders) or ())
        ):
            reverted.append(lone)
        groups = (
            (found.read, FileUse("fs_read", None, "")),
            (found.written, FileUse("fs_write", None, "")),
            (found.removed, FileUse("fs_write", None, "", deep=True)),
            (found.replaced, FileUse("fs_write", None, "", deep=True, change="replaced")),
            (reverted, FileUse("fs_write", None, "", deep=True, change="reverted")),
        )
        for words, kind in groups:
            for word in (word for word in words if word.literal not in _NOT_FILES):
                paths = self._paths_of(word, folders)
                if paths is None:
                    self._guess(kind.capability, word, folders)
                    yield replace(kind, source=word.source)
                elif found.removed:
                    self._removed.update(paths)
                for path in paths or ():
                    yield FileUse(
                        kind.capability, path, word.source, deep=kind.deep, change=kind.change
                    )
        if found.copied:
            choices: list[Folders] = [frozenset({folder}) for folder in folders or ()]
            for where in choices or [None]:
                yield from self._of_a_copy(found, where)

    def _of_a_copy(self, found: FileCommand, folder: Folders) -> Iterator[FileUse]:
        """Yield what a copy or a move reads and writes, if it runs in one given folder."""
        operands: list[tuple[Word, Path | None]] = []
        for word in found.copied:
            operands += [(word, p) for p in self._paths_of(word, folder) or ()] or [(word, None)]
        *sources, (named, target) = operands
        is_folder = bool(target and os.path.isdir(target) and target not in self._removed)
        is_file = bool(target and os.path.exists(target) and not os.path.isdir(target))
        # After another command, a target that is no folder yet may have become one.
        is_first = len(self._effects.commands) == 1
        stays_no_folder = not is_folder and (is_first or (is_file and target not in self._removed))
        is_the_copy = found.onto_target or stays_no_folder
        if not target:
            self._guess("fs_write", named, folder)
            yield FileUse("fs_write", None, named.source)
        for word, source in {(w.source, path): (w, path) for w, path in sources}.values():
            yield FileUse("fs_read", source, word.source, deep=True)
            if not source:
                self._guess("fs_read", word, folder)
            if found.moves:
                yield FileUse("fs_write", source, word.source, deep=True)
                self._removed.update([source] if source else [])
                self._guess("fs_write", word, folder)
            name = _name_of_copy(word, source, keeps_parents=found.keeps_parents)
            if not target:
                self._guess("fs_write", named.followed_by(f"/{name}"), folder)
                continue
            copies = [] if is_the_copy else [target / name]
            if not copies or (not is_folder and len(sources) == 1):
                copies.append(target)
            for copy in copies:
                yield FileUse(
                    "fs_write", copy, named.source, deep=True, change="replaced", origin=source
                )

    def _uses(
        self,
        capability: Capability,
        word: Word,
        folders: Folders,
        *,
        needs_allow: bool = True,
        is_redirection: bool = False,
    ) -> list[FileUse]:
        paths = self._paths_of(word, folders)
        return [
            FileUse(capability, path, word.source, needs_allow, is_redirection=is_redirection)
            for path in ([None] if paths is None else paths)
        ]

    def _paths_of(self, word: Word, folders: Folders) -> list[Path] | None:
        """Resolve a word once, however often the line repeats it.

        Past the limit, it raises `UnsupportedError`, and the line counts as using any file.
        """
        key = word.text, word.bare, word.source, folders
        if key not in self._resolved:
            if len(self._resolved) == MAX_FILES:
                self._effects.files += (
                    FileUse(capability, None, word.source, is_redirection=True)
                    for capability in ("fs_read", "fs_write")
                )
                raise UnsupportedError(f"a line that names more than {MAX_FILES:,} files")
            self._resolved[key] = paths_of(word, folders, self._home)
        return self._resolved[key]

    def _guess(self, capability: Capability, word: Word, folders: Folders) -> None:
        """Record the likely paths of an unknown word, so that a deny of `.env` sees `$dir/.env`."""
        if self._paths_of(word, folders) is None:
            likely = (p for p in likely_paths(word, self._cwd) if os.path.lexists(p.parent))
            self._effects.files += (
                FileUse(capability, p, word.source, needs_allow=False) for p in likely
            )


def _name_of_copy(word: Word, source: Path | None, *, keeps_parents: bool) -> str:
    """Return where a source goes within the target folder. `t/.` goes into that folder itself."""
    if keeps_parents:
        return word.text.lstrip("/")
    name = os.path.basename(word.text.rstrip("/"))
    if name in (".", ".."):
        return "."
    return source.name if source else name
