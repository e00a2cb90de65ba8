"""Works out which operands of `cp`, `mv`, `git checkout` and the like are read and written."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct

from hookline.policy.shell.getopt import Parsed, getopt
from hookline.policy.shell.spellings import split_subcommand
from hookline.policy.shell.syntax import Word
from hookline.policy.shell.usages import OPTIONS

_COPIERS = ("cp", "mv", "git mv", "ln", "install", "rsync")
_WRITERS = ("mkdir", "touch", "tee", "truncate", "unlink", "shred", "rmdir")
_OTHERS = ("rm", "git rm", "git clean", "chmod", "chown", "chgrp", "tar", "unzip")
_RESTORERS = ("git checkout", "git restore", "git stash")
# With these, a command also uses files that its operands do not name.
_INDIRECT = (
    *("--symbolic-link", "--link", "--dereference", "--backup", "--suffix"),
    "--pathspec-from-file",
)
_NO_REVISION = re.compile(r"[./:~]|.*[*?]")
_FROM_THE_TOP = re.compile(r"^:(/|\(top\))")


class FileCommand(Struct, frozen=True):
    """What a command does with its operands."""

    is_complete: bool
    """Whether the command uses no other files than those that are listed here."""
    read: Sequence[Word] = ()
    written: Sequence[Word] = ()
    removed: Sequence[Word] = ()
    replaced: Sequence[Word] = ()
    """The paths that git fills from another revision."""
    reverted: Sequence[Word] = ()
    """The paths whose content changes in place, as when git puts it back as it was."""
    copied: Sequence[Word] = ()
    """The sources of a copy or a move, followed by its target."""
    moves: bool = False
    onto_target: bool = False
    """Whether the target is the copy itself even if it is a folder, as with `cp -T`."""
    keeps_parents: bool = False
    branch_or_path: Word | None = None
    """The lone operand of `git checkout`, which is a path only if such a file exists."""
    folders: Sequence[Word] = ()
    """The folders that `git -C` enters first."""


def file_command(program: str, arguments: Sequence[Word]) -> FileCommand | None:
    """Return what the command does with files, or None if it is not one of these commands."""
    name, rest = split_subcommand(program, arguments)
    if name not in (*_COPIERS, *_WRITERS, *_RESTORERS, *_OTHERS):
        return None
    parsed, leading = getopt(rest, OPTIONS[name]), arguments[: len(arguments) - len(rest)]
    operands = parsed.operands
    is_complete = not parsed.has_unlisted and not parsed.has(*_INDIRECT)
    is_complete &= name != "cp" or not parsed.has("--parents")
    is_complete &= not any(word.splits for word in parsed.options.values() if word)
    folders = [leading[at + 1] for at, word in enumerate(leading[:-1]) if word.text == "-C"]
    if name in _RESTORERS:
        paths, is_foreign = _pathspecs(name, parsed)
        is_complete &= not any(word.text.startswith(":") for word in paths)
        is_complete &= all(word.is_known for word in operands)
        paths = list(map(_fixed_part, paths))
        if name == "git checkout" and len(operands) == 1 and not paths:
            return FileCommand(is_complete, branch_or_path=operands[0], folders=folders)
        if is_foreign:
            return FileCommand(is_complete, replaced=paths, folders=folders)
        return FileCommand(is_complete, reverted=paths, folders=folders)
    if name in _OTHERS:
        return _for_denies_only(name, parsed, folders)
    if name in _WRITERS or (name == "install" and parsed.has("-d")):
        reference = parsed.value("--reference")
        return FileCommand(is_complete, [reference] if reference else [], operands)
    if target := parsed.value("--target-directory"):
        operands = [*operands, target]
    if name == "rsync":  # To rsync, `folder/` means what is in the folder.
        operands = [w.followed_by(".") if w.text.endswith("/") else w for w in operands]
    return FileCommand(
        is_complete,
        copied=operands,
        moves=name.endswith("mv"),
        onto_target=parsed.has("--no-target-directory"),
        keeps_parents=parsed.has("--parents"),
        folders=folders,
    )


def _for_denies_only(name: str, parsed: Parsed, folders: list[Word]) -> FileCommand:
    """Return the paths that a command is sure to change, though it may change others too."""
    paths = parsed.operands
    if name in ("rm", "git rm"):
        return FileCommand(False, removed=() if parsed.has("--cached") else paths, folders=folders)
    if name == "git clean":
        paths = [] if parsed.has("--dry-run") else list(map(_fixed_part, paths))
    elif name in ("tar", "unzip"):
        has_old_key = bool(paths and re.fullmatch("[a-zA-Z]*x[a-zA-Z]*", paths[0].text))
        is_key_first = has_old_key and not parsed.has("--file")
        extracts = name == "unzip" or parsed.has("--extract") or is_key_first
        target = parsed.value("--directory" if name == "tar" else "-d")
        paths = [target] if target and extracts else []
    elif not (parsed.has_unlisted or parsed.has("--reference")):
        paths = paths[1:]  # The first operand is the mode or the owner, except in `chmod -x`.
    return FileCommand(False, reverted=paths, folders=folders)


def _pathspecs(name: str, parsed: Parsed) -> tuple[list[Word], bool]:
    """Return the paths that git would overwrite, and whether it fills them from elsewhere."""
    operands, source = parsed.operands, parsed.value("--source")
    first = operands[0].text if operands and parsed.separator != 0 else None
    if name == "git stash":
        if first not in (None, "push", "save"):
            return [], False
        paths = [] if first == "save" else operands[1 if first else 0 :]
        return paths or ([Word.plain(".")] if parsed.has("-u", "-a") else []), False
    if name == "git checkout" and first is not None:
        if _NO_REVISION.match(first) and parsed.separator is None:
            return operands, False
        source, operands = operands[0], operands[1:]
    is_foreign = source is not None and source.text != "HEAD"
    only_unstages = parsed.has("--staged") and not parsed.has("--worktree") and not is_foreign
    return ([] if only_unstages else operands), is_foreign


def _fixed_part(pathspec: Word) -> Word:
    """Return the folder in which git's own wildcards match, or the path if it has none."""
    text = _FROM_THE_TOP.sub("", pathspec.text)
    if not pathspec.is_known or (text == pathspec.text and not re.search(r"[*?\[]", text)):
        return pathspec
    start, *wildcards = re.split(r"[*?\[]", text, maxsplit=1)
    return Word.plain((os.path.dirname(start) if wildcards else start) or ".")
