"""Lists the files that a command line's redirections and operands name."""

import os
import re
from pathlib import Path

from hookline.core.tool import Capability
from hookline.policy.shell import programs
from hookline.policy.shell.effects import Command, Effects, FileUse
from hookline.policy.shell.places import Folders, likely_paths, paths_of
from hookline.policy.shell.read_only import files_read_by
from hookline.policy.shell.syntax import Redirect, Word

_NOWHERE = ("/dev/null", "/dev/stdout", "/dev/stderr")


class FileUses:
    """Adds the files that redirections and programs use to an `Effects`."""

    def __init__(self, effects: Effects, cwd: Path, home: Path | None) -> None:
        self._effects = effects
        self._cwd = cwd
        self._home = home
        self._visited: set[Path | None] = set()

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
        if operator.startswith("<<") or target.literal in _NOWHERE or is_process or is_descriptor:
            return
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
            if folder not in self._visited:
                self._visited.add(folder)
                files.append(FileUse("fs_read", folder, "the folder that it runs in"))
        reading = files_read_by(command.words)
        if reading and command.harmless_assignments:
            uses = (self._uses("fs_read", w, folders, deep=reading.deep) for w in reading.paths)
            command.reads = [use for each in uses for use in each]
        named = programs.named_files(
            command.program, command.words[1:], reading.paths if reading else None
        )
        for capability, word in named:
            if word.literal not in _NOWHERE:
                deep = capability == "fs_write" and _is_removed(word, command)
                files += self._uses(capability, word, folders, needs_allow=False, deep=deep)
                self._guess(capability, word, folders)

    def _uses(
        self, capability: Capability, word: Word, folders: Folders, **how: bool
    ) -> list[FileUse]:
        if (paths := paths_of(word, folders, self._home)) is None:
            return [FileUse(capability, None, word.source, **how)]
        return [FileUse(capability, path, word.source, **how) for path in paths]

    def _guess(self, capability: Capability, word: Word, folders: Folders) -> None:
        """Record the likely paths of an unknown word, so that a deny of `.env` sees `$dir/.env`."""
        if paths_of(word, folders, self._home) is None:
            likely = (p for p in likely_paths(word, self._cwd) if os.path.lexists(p.parent))
            self._effects.files += (
                FileUse(capability, p, word.source, needs_allow=False) for p in likely
            )


def _is_removed(word: Word, command: Command) -> bool:
    """Tell whether the command removes the path that `word` names, with all that is under it."""
    sources = command.words[:-1] if command.program == "mv" else command.words
    return command.program in ("rm", "mv") and word in sources
