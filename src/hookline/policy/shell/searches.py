"""Knows which of the files under a folder a recursive command reaches.

Wherever a filter is not fully understood, the command is taken to reach more, and never less.
"""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from hookline.core.git import common_git_folder, repository_of, small_text
from hookline.core.globs import expand_braces

Options = Sequence[tuple[str, str]]

_PLAIN_GLOB = re.compile(r"[\w.*?+@-]+", re.ASCII)
_RIPGREP_TYPES = {
    "go": ".go",
    "java": ".java .jsp .jspx .properties",
    "js": ".js .jsx .cjs .mjs .vue",
    "py": ".py .pyi",
    "rust": ".rs",
    "ts": ".ts .tsx .cts .mts",
}


class Search:
    """A recursive command that reaches everything under a folder, as `du` does."""

    def __init__(self, *, follows_links: bool = False) -> None:
        self.follows_links = follows_links

    def enters(self, folder: str) -> bool:
        """Tell whether the command may look into this folder."""
        return True

    def shows(self, path: str, *, is_folder: bool) -> bool:
        """Tell whether the command may show the name or the content of this path."""
        return True


class GrepSearch(Search):
    """A recursive `grep`, with its `--include`, `--exclude` and `--exclude-dir` filters."""

    def __init__(self, options: Options, *, follows_links: bool) -> None:
        super().__init__(follows_links=follows_links)
        self._folders = [g for name, g in options if name == "--exclude-dir" and _is_plain(g)]
        self._filters = [(name, g) for name, g in options if name in ("--include", "--exclude")]

    def enters(self, folder: str) -> bool:
        return not any(_is_named(folder, glob) for glob in self._folders)

    def shows(self, path: str, *, is_folder: bool) -> bool:
        if is_folder:
            return False
        for name, glob in reversed(self._filters):  # The last filter that matches decides.
            if name == "--exclude" and _is_plain(glob) and _is_named(path, glob):
                return False
            # BSD's grep also tries the glob on the whole path.
            if name == "--include" and (_may_be_named(path, glob) or fnmatchcase(path, glob)):
                return True
        return not self._filters or self._filters[0][0] == "--exclude"


class RipgrepSearch(Search):
    """An `rg`, which leaves out hidden files and has filters by glob and by type."""

    def __init__(self, options: Options, home: Path) -> None:
        names = {name for name, _ in options}
        super().__init__(follows_links=bool(names & {"-L", "--follow"}))
        self._skips_hidden = names.isdisjoint({"--hidden", "-u"})
        self._types = [value for name, value in options if name in ("-t", "--type")]
        self._globs = [
            glob for name, value in options if name in ("-g", "--glob") for glob in _globs_of(value)
        ]
        self._home = home
        self._exceptions_in = cache(self._read_exceptions)

    def enters(self, folder: str) -> bool:
        by_glob = self._by_glob(folder)
        return not self._is_hidden(folder) if by_glob is None else by_glob

    def shows(self, path: str, *, is_folder: bool) -> bool:
        if is_folder:
            return False
        if (by_glob := self._by_glob(path)) is not None:
            return by_glob
        if any(not glob.startswith("!") for glob in self._globs):
            return False
        if self._types:  # A file of a wanted type is searched even if it is hidden.
            endings = (_RIPGREP_TYPES.get(name, "").split(" ") for name in self._types)
            return any(path.endswith(tuple(each)) for each in endings)
        return not self._is_hidden(path)

    def _by_glob(self, path: str) -> bool | None:
        """Return what the last glob that matches says about the path, or None if none does."""
        for glob in reversed(self._globs):
            if not glob.startswith("!"):
                if _may_be_named(path, glob):
                    return True
            elif _is_plain(glob[1:]) and _is_named(path, glob[1:]):
                return False
        return None

    def _is_hidden(self, path: str) -> bool:
        """Tell whether the path is hidden, and no `!` line of an ignore file brings it back."""
        if not self._skips_hidden or not os.path.basename(path).startswith("."):
            return False
        exceptions = (glob for above in Path(path).parents for glob in self._exceptions_in(above))
        return not any(_may_be_named(path, glob) for glob in exceptions)

    def _read_exceptions(self, folder: Path) -> list[str]:
        """Return the last part of each `!` line in the ignore files that start at this folder."""
        files = [folder / name for name in (".gitignore", ".ignore", ".rgignore")]
        if folder == repository_of(folder):
            files += [common_git_folder(folder) / "info/exclude", self._home / ".config/git/ignore"]
        lines = (line.strip() for file in files for line in small_text(file).splitlines())
        return [os.path.basename(line[1:].rstrip("/")) for line in lines if line.startswith("!")]


class FindSearch(Search):
    """A `find` that prints only the paths that pass every one of some `-name` tests."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self._names = names

    def shows(self, path: str, *, is_folder: bool) -> bool:
        return all(_may_be_named(path.lower(), glob.lower()) for glob in self._names)


def _globs_of(value: str) -> list[str]:
    """Return the alternatives of one of ripgrep's globs, without a `**/` that changes nothing."""
    try:
        return [re.sub(r"^(!?)\*\*/", r"\1", glob) for glob in expand_braces(value)]
    except ValueError:
        return ["*"]


def _is_plain(glob: str) -> bool:
    """Tell whether the glob is on one name, in syntax that every program reads alike."""
    return bool(_PLAIN_GLOB.fullmatch(glob))


def _is_named(path: str, glob: str) -> bool:
    name = os.path.basename(path)
    return fnmatchcase(name, glob) and (name.isascii() or "?" not in glob)


def _may_be_named(path: str, glob: str) -> bool:
    """Tell whether the glob could match. A `?` is one byte to some programs, so it is widened."""
    return not _is_plain(glob) or fnmatchcase(os.path.basename(path), glob.replace("?", "*"))
