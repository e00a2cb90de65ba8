"""Resolves shell words to paths, given the working directories that the shell may be in."""

import glob
import os
import re
from itertools import islice
from pathlib import Path

from hookline.core.files import real_path
from hookline.core.git import repository_of
from hookline.core.globs import expand_braces
from hookline.policy.shell.syntax import Piece, Word

Folders = frozenset[Path] | None
"""The possible working directories of the shell, or None if it could be anywhere."""

_MAX_FOLDERS = 16
_MAX_MATCHES = 2000
_HOME = ("~", "$HOME", "${HOME}")
_HERE = ("$PWD", "${PWD}", "$(pwd)", "`pwd`")
_REPOSITORY = "$(git rev-parse --show-toplevel)"
# Bash's bracket expressions have more syntax than Python's, and before 5.2 `.*` also matched `..`.
_UNLIKE_PYTHON = re.compile(r"\[\^|\[[:=.]|(^|/)\.[*?\[]|(/.*){32}")


def either(*choices: Folders) -> Folders:
    """Return the union of the choices, or None if one is unknown or the union is too large."""
    merged: set[Path] = set()
    for folders in choices:
        if folders is None:
            return None
        merged |= folders
    return frozenset(merged) if len(merged) <= _MAX_FOLDERS else None


def paths_of(word: Word, folders: Folders, home: Path | None) -> list[Path] | None:
    """Return the paths that `word` names, or None if they cannot be known.

    A `home` of None means that the command line changes variables such as HOME or PWD.
    """
    bases, rest = _start_of(word, folders, home)
    if rest.splits and rest.bare == rest.text:
        return _of_braces(rest, bases)
    if bases is None or not rest.is_known or (rest.is_glob and _UNLIKE_PYTHON.search(rest.text)):
        return None
    paths = []
    for base in sorted(bases):
        names = _expand_glob(rest, base) if rest.is_glob else []
        if len(names) == _MAX_MATCHES or any(name.startswith("-") for name in names):
            return None
        paths += [base / name for name in names or [rest.text]]
    is_special = any(is_special_file(str(path)) and _is_system(path) for path in paths)
    return None if is_special else paths


def likely_paths(word: Word, folder: Path) -> list[Path]:
    """Guess the paths of a word that cannot be resolved, from its literal suffix in `folder`."""
    computed = [at for at, piece in enumerate(word.pieces) if piece.kind not in ("bare", "quoted")]
    end = Word("", word.pieces[computed[-1] + 1 :] if computed else word.pieces, [])
    if end.is_glob and not computed and end.text.count("/") < 32:
        return [folder / name for name in _expand_glob(end, folder)]
    return [folder / end.text.lstrip("/")] if end.text.strip("/") else []


def _start_of(word: Word, folders: Folders, home: Path | None) -> tuple[Folders, Word]:
    """Return the folders that the word may be relative to, and the rest of the word."""
    name, slash, _ = word.text.partition("/")
    first = word.pieces[0] if word.pieces else Piece("quoted", "")
    is_tilde = word.source == "~" or word.source.startswith("~/")
    if not is_tilde and (first.kind not in ("value", "fields") or first.text != name):
        return (frozenset({Path("/")}) if slash and not name else folders), word
    bases = None
    if home and name in _HOME:
        bases = frozenset({home})
    elif home and name in _HERE:
        bases = folders
    elif home and name == _REPOSITORY and folders and all(map(repository_of, folders)):
        bases = frozenset(filter(None, (repository_of(real_path(folder)) for folder in folders)))
    if first.kind == "fields" and any(re.search(r"[\s*?\[]", str(base)) for base in bases or ()):
        bases = None
    after = ([Piece("bare", first.text[1:])] if is_tilde else []) + word.pieces[1:]
    return bases, Word("", [Piece("bare", "."), *after], [])


def _of_braces(word: Word, folders: Folders) -> list[Path] | None:
    try:
        texts = expand_braces(word.text)
    except ValueError:
        return None
    paths: list[Path] = []
    for text in texts:
        if re.search(r"[{}]|^[-~]|^$", text):
            return None
        more = paths_of(Word("", [Piece("bare", text)], []), folders, None)
        if not more:
            return None
        paths += more
    return paths


def _expand_glob(word: Word, base: Path) -> list[str]:
    """Expand a glob against the files that exist now."""
    pattern = "".join(p.text if p.kind == "bare" else glob.escape(p.text) for p in word.pieces)
    return sorted(islice(glob.iglob(pattern, root_dir=base), _MAX_MATCHES))


def is_special_file(path: str) -> bool:
    """Tell whether the meaning of `path` depends on the process that opens it, as under /proc."""
    names = set(path.split("/"))
    return "proc" in names or ("dev" in names and bool(names & {"stdin", "fd", "tcp", "udp"}))


def _is_system(path: Path) -> bool:
    return any(real_path(above) in (Path("/proc"), Path("/dev")) for above in path.parents)


def after_cd(target: Word, folders: Folders, home: Path | None) -> Folders:
    """Return the possible working directories after a successful `cd` to `target`."""
    paths = None if target.text.startswith(("-", "+")) else paths_of(target, folders, home)
    if paths is None or target.is_glob or "{" in target.bare:
        return None
    # Bash resolves `link/..` as text first, and follows the link only if that fails.
    spelt = {path: Path(os.path.normpath(path)) for path in paths}
    linked = (real_path(p) for p in paths if real_path(p) != real_path(spelt[p]))
    return either(frozenset((*spelt.values(), *linked)))
