"""Declares what a sandboxed command may read and write, in terms that need no policy."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct


class Restriction(NamedTuple):
    """What the rules withhold from one path."""

    is_hidden: bool
    is_protected: bool
    """Whether it may not be written, and so may not be created either."""
    is_anchored: bool
    """Whether renaming a folder above it could free it from its rule."""


class PathRules(Protocol):
    """Answers for single paths, which are absolute and have no links above their last name."""

    def restrictions_in(self, folder: str, names: Sequence[str]) -> dict[str, Restriction]:
        """Return the restrictions on these entries of `folder`, by name."""

    def allows_writing(self, path: str) -> bool:
        """Tell whether an allow rule names this path outside the workspace."""


class FileRules(Struct, frozen=True, kw_only=True):
    """One agent's file rules, as they stand when a command starts."""

    key: Hashable
    """A value that is equal for rules which give the same answers."""
    load: Callable[[], PathRules]
    """Returns the answers, with the `.kiroignore` files as they are at that moment."""
    writable: tuple[str, ...]
    """The paths outside the workspace under which a rule allows some writing."""
    guarded: tuple[str, ...]
    """The paths outside the workspace under which a rule restricts some reading."""
    always_readable: tuple[str, ...]
    hidden_globs: tuple[str, ...]
    """The absolute patterns of what is hidden, but for those of rules with exclusions."""
    protected_globs: tuple[str, ...]
    """The absolute patterns of what may not be written, but for those of rules with exclusions."""
