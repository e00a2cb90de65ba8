"""Indexes the boundaries: the paths that the rules treat differently from their parent folder.

Folders are listed once, and again only when they change, so a large tree costs a command little.
"""

import os
from collections.abc import Iterable, Sequence
from threading import Event
from typing import Literal, NamedTuple

from hookline.core.file_rules import FileRules, PathRules, Restriction
from hookline.core.watcher import FolderWatcher
from hookline.kiro.homes import Homes
from hookline.sandbox.git import GitFolders

Mode = Literal["writable", "read-only", "hidden"]

_UNRESTRICTED = Restriction(is_hidden=False, is_protected=False, is_anchored=False)
VIRTUAL_FOLDERS = ("/proc", "/sys", "/dev")
_OWN_HELPERS = ("bash", "sh", "cat", "git", "rg", "aws", "hookline")
"""The programs that Hookline may start outside the sandbox, having found them on PATH."""


class Boundary(NamedTuple):
    """A path at which a command's access differs from its access to the folder above."""

    mode: Mode
    restriction: Restriction = _UNRESTRICTED
    inode: int = 0
    link: str | None = None
    """The target of the path, if it is a symbolic link."""


UNLISTABLE = Boundary("hidden")
"""A folder that cannot be listed is hidden, since a command could `chmod` it and read any file."""


class _Listing(NamedTuple):
    """What the index knows of one folder from when it was last listed."""

    mode: Mode
    subfolders: dict[str, int]
    """The inode of each subfolder that is listed in its turn, by its path."""
    boundaries: list[str]


class BoundaryIndex:
    """The boundaries that one set of rules draws in the workspace and in the places it names."""

    def __init__(
        self,
        homes: Homes,
        rules: FileRules,
        shared_git: Sequence[str],
        search_path: Iterable[str] = (),
    ) -> None:
        self._search_path = {os.path.realpath(homes.root / folder) for folder in search_path}
        self._cancellation = Event()
        self._root = str(homes.root)
        self._rules = rules
        self._open = (self._root, *shared_git)
        self.git = GitFolders(self._root, shared_git)
        named = map(os.path.realpath, (*rules.writable, *rules.guarded))
        self._tops = sorted({*self._open, *(p for p in named if not is_within(p, VIRTUAL_FOLDERS))})
        # A pattern such as `.env` holds everywhere, but only these other folders are looked at.
        near = (homes.user, *(p for p in homes.root.parents if p.is_relative_to(homes.user)))
        self._shallow = {str(p) for p in near if p.name and not is_within(str(p), self._tops)}
        above = (folder / ".kiroignore" for folder in homes.root.parents)
        self._outer_ignore_files = [*map(str, above), str(homes.kiro / "settings/kiroignore")]
        self._ignore_files: set[str] = set()
        self._ignore_versions: dict[str, tuple[int, int]] | None = None
        self._watcher = FolderWatcher()
        self._listings: dict[str, _Listing] = {}
        self._top_inodes: dict[str, int] = {}
        self._unlistable: set[str] = set()
        self._boundaries: dict[str, Boundary] = {}

    def boundaries(self, cancellation: Event | None = None) -> dict[str, Boundary]:
        """Return the boundaries as they are now, by path.

        After a `cancellation`, the folders that were not reached are hidden until the next call.
        """
        self._cancellation = cancellation or Event()
        found = self._update()
        versions = _versions((*self._outer_ignore_files, *self._ignore_files))
        if self._ignore_versions not in (None, versions):
            for folder in list(self._listings):
                self._forget(folder)
            found = self._update()
        self._ignore_versions = versions
        return found

    def close(self) -> None:
        self._watcher.close()

    def _update(self) -> dict[str, Boundary]:
        rules = self._rules.load()
        for folder in sorted(self._watcher.take_changed() | self._unlistable):
            if folder in self._listings:
                self._scan(folder, self._listings[folder].mode, rules)
        tops = {}
        for top in (*self._tops, *self._shallow):
            try:
                inode = os.lstat(top).st_ino
            except OSError:
                self._forget(top)
                continue
            folder, name = os.path.split(top)
            restriction = rules.restrictions_in(folder, [name]).get(name, _UNRESTRICTED)
            mode = self._mode(top, restriction, is_within(top, self._open), rules)
            tops[top] = Boundary(mode, restriction, inode)
            if self._top_inodes.get(top, inode) != inode:
                self._forget(top)
            self._top_inodes[top] = inode
            if top not in self._listings and mode != "hidden" and os.path.isdir(top):
                self._scan(top, mode, rules)
        return tops | self._boundaries | dict.fromkeys(self._unlistable, UNLISTABLE)

    def _scan(self, top: str, mode: Mode, rules: PathRules) -> None:
        """List a folder, and every folder beneath it that is not known yet."""
        waiting = [(top, mode)]
        while waiting:
            folder, mode = waiting.pop()
            old = self._listings.get(folder, _Listing(mode, {}, []))
            for path in old.boundaries:
                self._boundaries.pop(path, None)
            self._unlistable.discard(folder)
            self._watcher.watch(folder)
            try:
                boundaries, subfolders = self._list(folder, mode, rules)
            except OSError as error:
                boundaries, subfolders = {}, {}
                is_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
                if not is_gone and (folder not in self._shallow or self._cancellation.is_set()):
                    self._unlistable.add(folder)
            self._boundaries |= boundaries
            self._listings[folder] = _Listing(mode, subfolders, list(boundaries))
            for path, inode in old.subfolders.items():
                if subfolders.get(path) != inode:
                    self._forget(path)
            for path in subfolders.keys() - self._listings.keys():
                waiting.append((path, boundaries[path].mode if path in boundaries else mode))

    def _list(
        self, folder: str, mode: Mode, rules: PathRules
    ) -> tuple[dict[str, Boundary], dict[str, int]]:
        """Return the boundaries among a folder's entries, and the subfolders to list."""
        if self._cancellation.is_set():
            raise InterruptedError
        os.stat(f"{folder}/.")  # Without the right to enter it, its entries cannot be masked.
        with os.scandir(folder) as listing:
            entries = list(listing)
        is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        if ".kiroignore" in is_folder:
            self._ignore_files.add(os.path.join(folder, ".kiroignore"))
        restrictions = rules.restrictions_in(folder, list(is_folder))
        for name in self._own_protections(folder, is_folder):
            restrictions[name] = restrictions.get(name, _UNRESTRICTED)._replace(is_protected=True)
        is_open = is_within(folder, self._open)
        is_plain = is_open and mode == "writable"
        skipped = is_folder if folder in self._shallow else self.git.bulk_in(folder, is_folder)
        boundaries, subfolders = {}, {}
        for entry in entries:
            own = mode
            if entry.name in restrictions or not is_plain:
                restriction = restrictions.get(entry.name, _UNRESTRICTED)
                own = self._mode(entry.path, restriction, is_open, rules)
                if entry.is_symlink():
                    if restriction != _UNRESTRICTED:
                        boundaries[entry.path] = Boundary(own, restriction, link=_link(entry.path))
                elif own != mode:
                    boundaries[entry.path] = Boundary(own, restriction, entry.inode())
            if is_folder[entry.name] and own != "hidden" and entry.name not in skipped:
                subfolders[entry.path] = entry.inode()
        return boundaries, subfolders

    def _own_protections(self, folder: str, is_folder: dict[str, bool]) -> Iterable[str]:
        yield from self.git.protected_in(folder, is_folder)
        if folder in self._search_path:
            yield from (n for n in _OWN_HELPERS if is_folder.get(n) is False)
        # All of `.kiro` is closed, so that no `hooks` can be made in it. Its free parts open again.
        if folder == self._root and ".kiro" in is_folder:
            yield ".kiro"

    def _mode(self, path: str, restriction: Restriction, is_open: bool, rules: PathRules) -> Mode:
        if restriction.is_hidden and not is_within(self._root, [path]):
            return "hidden"
        if restriction.is_protected:
            return "read-only"
        is_writable = is_open or path in self._open or rules.allows_writing(path)
        return "writable" if is_writable else "read-only"

    def _forget(self, top: str) -> None:
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            self._unlistable.discard(folder)
            if listing := self._listings.pop(folder, None):
                waiting += listing.subfolders
                for path in listing.boundaries:
                    self._boundaries.pop(path, None)


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Tell whether `path` is one of `folders`, or lies beneath one."""
    return f"{path}/".startswith(tuple(f"{folder.rstrip('/')}/" for folder in folders))


def _link(path: str) -> str:
    try:
        return os.readlink(path)
    except FileNotFoundError:
        return ""


def _versions(paths: Iterable[str]) -> dict[str, tuple[int, int]]:
    versions = {}
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        versions[path] = status.st_ctime_ns, status.st_size
    return versions
