"""Defines the log's record of changed files. The bytes that it names are in the session's store."""

from typing import Literal

from hookline.core.messages import Record

LINK_MODE = 0o120000


class Version(Record, frozen=True):
    """A file as it was at one time."""

    blob: str | None
    """Git's id for the bytes, or None if the file existed but was not copied."""
    mode: int = 0o100644
    """The type and permissions, as in `st_mode`. The bytes of a symbolic link are its target."""

    @property
    def is_link(self) -> bool:
        return self.mode & 0o170000 == LINK_MODE


class ChangedFile(Record, frozen=True):
    """One file before and after a change. A side is None if the file did not exist then."""

    path: str
    """The path from the workspace's root, or the absolute path of a file outside it."""
    before: Version | None = None
    after: Version | None = None
    added: int = 0
    removed: int = 0
    """The lines that were added and removed. Both are 0 if the file is binary or was not copied."""
    skipped: str = ""
    """The reason why a side was not copied, such as "it is over 2 MiB"."""

    @property
    def status(self) -> Literal["added", "deleted", "modified"]:
        return "added" if not self.before else "modified" if self.after else "deleted"

    @property
    def is_copied(self) -> bool:
        """Tell whether the bytes of both sides were stored."""
        return all(side.blob for side in (self.before, self.after) if side)


class Snapshot(Record, frozen=True, tag="snapshot"):
    """Records the files that one step changed. An undo and a redo are steps too.

    A step is logged before it runs, in case of a crash. A later record with its id replaces that.
    """

    id: str
    files: tuple[ChangedFile, ...] = ()
    calls: tuple[str, ...] = ()
    """The ids of the tool calls that made the changes. A subagent's count as its parent's call."""
    gap: str = ""
    """A sentence that says what else the step may have changed, and why that is not recorded."""
    kind: Literal["agent", "undo", "redo"] = "agent"
    reverses: tuple[str, ...] = ()
    """The ids of the steps that this one takes back. A redo takes back an undo."""
    command: str = ""
    """The slash command with which a turn begins here, if it has no prompt in the log."""
    is_rewound: bool = False
    """Whether that turn was rewound, so that `command` is its prompt and only its steps follow."""
    folder: str = ""
    """The workspace in which the files were changed. If it is empty, it is the session's own."""
