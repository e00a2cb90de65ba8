"""Defines a knowledge base's source, and chooses the files of it that may be indexed and shown."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.core.files import real_path, short_path
from hookline.core.globs import expand_braces, glob_covers
from hookline.core.walk import IgnoreRules, walk_folders

HiddenIn = Callable[[str, Sequence[str]], set[str]]
"""Returns the paths that the read rules hide among a folder's names, as `ToolContext` does."""

_SECRET = (".env", ".key", ".p12", ".pem", ".pfx", ".tfstate", "id_ecdsa", "id_ed25519", "id_rsa")
_GENERATED = ("-lock.json", "-lock.yaml", ".lock", ".map", ".min.css", ".min.js", ".svg")
_MEDIA = (".gif", ".ico", ".jpeg", ".jpg", ".mp3", ".mp4", ".png", ".ttf", ".webp", ".woff2")
_PACKED = (".a", ".class", ".dll", ".exe", ".gz", ".jar", ".o", ".pyc", ".so", ".wasm", ".zip")
_LEFT_OUT_ENDINGS = (*_SECRET, *_GENERATED, *_MEDIA, *_PACKED)


class KnowledgeError(HooklineError):
    """A base cannot be indexed or searched. The message names the cause and the fix."""


class Source(Struct, frozen=True, kw_only=True):
    """What a knowledge base is made of, and how its files are cut into chunks."""

    path: Path
    """The absolute path of a file or a folder."""
    include: tuple[str, ...] = ()
    """Globs relative to the folder. If there are any, a file must match one."""
    exclude: tuple[str, ...] = ()
    max_files: int = 10_000
    chunk_words: int = 200
    overlap_words: int = 0
    """How many words of whole lines a chunk repeats from the one before it in its section."""


class Selection:
    """The files of a source, under the ignore files and read rules as they stand now.

    The source itself may be a link, hidden or ignored by git, since it was named outright. Links
    beneath it are never followed. Paths are absolute, and have no links.
    """

    def __init__(self, source: Source, hidden_in: HiddenIn) -> None:
        self._source = source
        self._hidden_in = hidden_in
        self._top = str(real_path(source.path))
        self._prefix = os.path.join(self._top, "")
        self._rules: dict[str, IgnoreRules | None] = {}
        for pattern in (*source.include, *source.exclude):
            try:
                glob_covers(pattern, "")
            except ValueError as error:
                raise KnowledgeError(f"The pattern '{pattern}' is not valid: {error}.") from None
        included = (one for pattern in source.include for one in expand_braces(pattern))
        self._explicit = list(filter(_is_left_out, included))

    def files(self) -> Iterator[list[str]]:
        """Yield the chosen files, a folder at a time. Raises `KnowledgeError`."""
        if not os.access(self._top, os.R_OK):
            problem = "cannot be read" if os.path.exists(self._top) else "does not exist"
            raise KnowledgeError(f"The source {short_path(self._source.path)} {problem}.")
        if not os.path.isdir(self._top):
            yield [self._top] if self.has(self._top) else []
            return
        for folder in walk_folders(Path(self._top)):
            if paths := list(filter(self._is_wanted, folder.files())):
                hidden = self._hidden_in(folder.path, folder.names)
                paths = [path for path in paths if path not in hidden]
            yield paths

    def has(self, path: str) -> bool:
        """Tell whether `files` would yield this path, without walking the source."""
        folder, name = os.path.split(path)
        if not os.path.isfile(path) or os.path.realpath(path) != path:
            return False
        if path != self._top:
            rules = self._rules_in(folder) if path.startswith(self._prefix) else None
            if rules is None or rules.ignores(path, is_folder=False) or not self._is_wanted(path):
                return False
        return path not in self._hidden_in(folder, [name])

    def _is_wanted(self, path: str) -> bool:
        relative = path[len(self._prefix) :]
        if self._source.exclude and _matches(self._source.exclude, relative):
            return False
        if _is_left_out(relative):
            return any(_names_the_file(pattern, relative) for pattern in self._explicit)
        return not self._source.include or _matches(self._source.include, relative)

    def _rules_in(self, folder: str) -> IgnoreRules | None:
        """Return the ignore rules inside a folder of the source, or None if it is ignored."""
        if folder not in self._rules:
            if folder == self._top:
                above: IgnoreRules | None = IgnoreRules.above(Path(folder))
            else:
                above = self._rules_in(os.path.dirname(folder))
                if above is not None and above.ignores(folder, is_folder=True):
                    above = None
            names = [name for name in (".git", ".gitignore") if os.path.lexists(f"{folder}/{name}")]
            self._rules[folder] = None if above is None else above.entering(folder, names)
        return self._rules[folder]


def _is_left_out(path: str) -> bool:
    """Tell whether a file is of a kind that is indexed only if an include pattern names that kind.

    The same test tells whether a pattern, such as `*.lock` or `.eslintrc`, names such a kind.
    """
    name = path.rpartition("/")[2].lower()
    return name.startswith(".") or name.endswith(_LEFT_OUT_ENDINGS)


def _matches(patterns: Sequence[str], relative: str) -> bool:
    return any(glob_covers(pattern, relative) for pattern in patterns)


def _names_the_file(pattern: str, relative: str) -> bool:
    """Tell whether `pattern` matches the file itself, and not just a folder above it."""
    return glob_covers(pattern, relative) and not glob_covers(pattern, os.path.dirname(relative))
