"""Decides whether all that a read-only command would reach may be read without a question."""

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import dropwhile
from pathlib import Path

from hookline.core.files import real_path, short_path
from hookline.core.git import repository_of
from hookline.policy import repositories
from hookline.policy.path_judge import PathJudge
from hookline.policy.shell.effects import Command, Effects
from hookline.policy.shell.git_queries import GitQuery
from hookline.policy.shell.searches import Search

_MAX_ENTRIES = 200_000
_MAX_ENTRIES_JUDGED = 20_000


class ReadOnlyJudge:
    """Looks beneath the paths that a read-only command names: into folders, links and git."""

    def __init__(self, paths: PathJudge, effects: Effects) -> None:
        self._paths = paths
        self._effects = effects

    def objection(self, command: Command) -> str | None:
        """Return why the command needs approval although its operands are allowed, or None."""
        return next(self._objections(command), None)

    def _objections(self, command: Command) -> Iterator[str]:
        if not (reading := command.reading):
            return
        uses = command.reads or ()
        for word in reading.paths:
            is_open = word.is_glob and word.text.startswith(("*", "?", "["))
            if is_open and (self._line_may_write or not all(use.path for use in uses)):
                yield f"{word.source} could expand to an option"
        for use in uses:
            if use.path and reading.search:
                yield from self._under(use.path, reading.search)
        if reading.git and command.folders is None:
            yield "the repository that it runs in cannot be known beforehand"
        elif reading.git:
            for folder in sorted(command.folders or ()):
                yield from self._of_git(reading.git, real_path(folder / reading.git.folder))

    @cached_property
    def _root(self) -> Path:
        return real_path(self._paths.homes.root)

    @cached_property
    def _guards_files(self) -> bool:
        return self._paths.any_restriction("fs_read", "") is not None

    @cached_property
    def _line_may_write(self) -> bool:
        """Tell whether another part of the line may change the files that are looked at here."""
        return any(use.capability == "fs_write" for use in self._effects.files) or any(
            command.needs_allow and command.reads is None for command in self._effects.commands
        )

    def _under(
        self, top: Path, search: Search, is_selected: Callable[[str], bool] = lambda _: True
    ) -> Iterator[str]:
        """Yield an objection for each guarded file and forbidden link that a search reaches."""
        if not self._guards_files and not search.follows_links:
            return
        pending = [str(real_path(top))]
        seen, listed, judged = set(pending), 0, 0
        while pending:
            folder = pending.pop()
            entries = _entries_of(folder)
            shown = []
            for entry in entries:
                is_link = search.follows_links and entry.is_symlink()
                is_folder = os.path.isdir(entry) if is_link else entry.is_dir(follow_symlinks=False)
                enters = is_folder and search.enters(entry.path)
                shows = search.shows(entry.path, is_folder=is_folder) and is_selected(entry.path)
                if is_link and (enters or shows):
                    reason = self._paths.judge("fs_read", Path(entry.path), "read_file")
                    if reason.effect != "allow":
                        yield f"it would follow the link {self._short(entry.path)}, and {reason}"
                inner = os.path.realpath(entry) if is_link else entry.path
                if enters and inner not in seen:
                    seen.add(inner)
                    pending.append(inner)
                if shows:
                    shown.append(entry.name)
            listed += len(entries)
            if self._paths.may_restrict_reading(folder, shown):
                judged += len(shown)
                yield from self._guarded(os.path.join(folder, name) for name in shown)
            if listed > _MAX_ENTRIES or judged > _MAX_ENTRIES_JUDGED:
                yield "it reads too many files to check"

    def _guarded(self, paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            if self._paths.restriction("fs_read", path):
                yield f"it would reach {self._short(path)}, which a rule guards"

    def _of_git(self, query: GitQuery, folder: Path) -> Iterator[str]:
        """Yield an objection if git could run a program in `folder`, or show a guarded file."""
        repository = repositories.found_by_git(folder)
        is_foreign = repository != repository_of(self._root)
        if repository and is_foreign and not repositories.runs_no_program(repository):
            yield f"the repository in {self._short(repository)} could make git run a program"
        if folder not in (repository, self._root) and self._line_may_write:
            yield f"the same line could make {self._short(folder)} a repository of its own"
        if not self._guards_files:
            return
        top = repository or folder
        starts = {text: folder if text.startswith(("./", "../")) else top for text in query.objects}
        yield from self._guarded(os.path.normpath(start / text) for text, start in starts.items())
        if not query.shows_files:
            return
        is_selected = _selection(query, folder)
        tracked = repositories.tracked_files(repository) if repository else None
        paths = (os.path.join(top, name) for name in tracked or ())
        yield from self._guarded(filter(is_selected, paths))
        # A `git add` on the same line may track any file, and git also compares plain folders.
        if tracked is None or self._line_may_write:
            yield from self._under(top, Search(), is_selected)
        named = [real_path(folder / text) for text in (*query.operands, *query.pathspecs)]
        if not all(path.is_relative_to(top) for path in named):
            for path in named:
                yield from self._under(path, Search())

    def _short(self, path: str | Path) -> str:
        return short_path(Path(path), self._root)


def _entries_of(folder: str) -> list[os.DirEntry[str]]:
    """Return what a folder holds. Git's objects are compressed, so they are left out."""
    try:
        return [] if folder.endswith("/.git/objects") else list(os.scandir(folder))
    except OSError:
        return []


def _selection(query: GitQuery, folder: Path) -> Callable[[str], bool]:
    """Return a test of whether the query's pathspecs may select a path."""
    texts = [*query.operands, *query.pathspecs]
    if any(mark in text for text in (*texts, str(folder)) for mark in ":[\\"):
        return lambda _: True
    # Without a `--`, git takes the first operand that names a file, and all after it, as paths.
    named = dropwhile(lambda text: not _is_path(text, folder), query.operands)
    pathspecs = query.pathspecs if query.has_dashes else list(named)
    wanted = [os.path.normpath(folder / text) for text in pathspecs]
    wanted += [str(real_path(Path(text))) for text in wanted]
    excluded = [os.path.normpath(folder / text) for text in query.excluded if text[-1] != "/"]

    def is_selected(path: str) -> bool:
        if any(f"{path}/".startswith(f"{each}/") for each in excluded):
            return False
        return not wanted or any(
            f"{path}/".startswith(f"{each}/") or fnmatchcase(f"{path}/", f"{each}/*")
            for each in wanted
        )

    return is_selected


def _is_path(operand: str, folder: Path) -> bool:
    is_glob = ("*" in operand or "?" in operand) and "{" not in operand
    return is_glob or os.path.lexists(folder / operand)
