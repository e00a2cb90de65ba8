"""Which paths a word names, given the folders that the shell may be in."""

import glob
import os
from itertools import islice
from pathlib import Path

from hookline.core.files import real_path
from hookline.policy.shell.syntax import Word
from hookline.policy.shell.wrappers import is_special_file

Folders = frozenset[Path] | None
"""None if it could be anywhere."""

_MOST_FOLDERS = 16
_MOST_MATCHES = 2000


def either(*choices: Folders) -> Folders:
    merged: set[Path] = set()
    for folders in choices:
        if folders is None:
            return None
        merged |= folders
    return frozenset(merged) if len(merged) <= _MOST_FOLDERS else None


def paths_of(word: Word, folders: Folders, home: Path | None) -> list[Path] | None:
    """None if they cannot be known. A glob is tried on the files that are there now."""
    from_home = word.source == "~" or word.source.startswith("~/")
    text, skipped = word.text, 2 * from_home
    bases = frozenset({Path("/")}) if text.startswith("/") else folders
    if from_home:
        bases = frozenset({home}) if home else None
    if not word.is_known or bases is None:
        return None
    paths = []
    for base in sorted(bases):
        names = [text[skipped:].lstrip("/") if from_home else text]
        if word.is_glob:
            if "[" in word.bare or "/." in f"/{text}".replace("/./", "/").replace("/../", "/"):
                return None  # Bash and Python differ on sets, and on `.*`.
            pattern = "".join(
                p.text if p.kind == "bare" else glob.escape(p.text) for p in word.pieces
            )
            found = list(islice(glob.iglob(pattern[skipped:], root_dir=base), _MOST_MATCHES))
            if len(found) == _MOST_MATCHES or any(name.startswith("-") for name in found):
                return None
            names = sorted(found) or names
        paths += [base / name for name in names]
    is_special = any(is_special_file(str(path)) and _is_system(path) for path in paths)
    return None if is_special else paths


def _is_system(path: Path) -> bool:
    return any(real_path(above) in (Path("/proc"), Path("/dev")) for above in path.parents)


def after_cd(target: Word, folders: Folders, home: Path | None) -> Folders:
    paths = None if target.text.startswith(("-", "+")) else paths_of(target, folders, home)
    if paths is None or target.is_glob:
        return None
    # Bash takes `link/..` by its spelling, and by the link only if that fails.
    spelt = {path: Path(os.path.normpath(path)) for path in paths}
    linked = (real_path(p) for p in paths if real_path(p) != real_path(spelt[p]))
    return either(frozenset((*spelt.values(), *linked)))
