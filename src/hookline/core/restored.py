"""Describes what an undo or a redo does to files."""

from msgspec import Struct


class Restored(Struct, frozen=True):
    """The effect of an undo or a redo. Paths are from the workspace, or absolute outside it."""

    restored: tuple[str, ...] = ()
    """The files that have their earlier bytes again."""
    merged: tuple[str, ...] = ()
    """The files in which the change was taken back around later edits."""
    deleted: tuple[str, ...] = ()
    left: dict[str, str] = {}
    """The reason why each of these files could not be changed back."""
    gaps: tuple[str, ...] = ()
    """Sentences about changes that were never recorded, and so stay."""

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(sorted((*self.restored, *self.merged, *self.deleted)))

    def lines(self, *, is_done: bool = True, limit: int | None = None) -> list[str]:
        """Return a line for each file and gap. `limit` never hides a file that is left."""
        restore, merge, delete, leave = (
            ("Restored", "Merged", "Deleted", "Left")
            if is_done
            else ("Restore", "Merge", "Delete", "Leave")
        )
        changed = [
            *(f"{delete} {path}" for path in self.deleted),
            *(f"{merge} {path}, keeping the later edits" for path in self.merged),
            *(f"{restore} {path}" for path in self.restored),
        ]
        if limit is not None and len(changed) > limit + 1:
            changed[limit:] = [f"... and {len(changed) - limit:,} more files"]
        left = (f"{leave} {path} as it is: {reason}" for path, reason in sorted(self.left.items()))
        return [line.replace("\n", "\\n") for line in (*changed, *left, *self.gaps)]
