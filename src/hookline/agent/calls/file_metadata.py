"""Carries a file's owner, group, mode, ACL and extended attributes over to another file."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

_ACL = "system.posix_acl_access"


class Metadata(Struct, frozen=True):
    """What a file keeps when it is moved, or deleted and added again."""

    owner: int
    group: int
    mode: int
    attributes: dict[str, bytes]
    """The extended attributes, among which is the ACL."""

    @classmethod
    def of(cls, path: Path) -> "Metadata":
        status = path.stat()
        return cls(status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode), _attributes(path))

    def apply_to(self, path: Path) -> None:
        """Give a file as much of this as the user's rights and the file system allow."""
        for owner, group in ((-1, self.group), (self.owner, -1)):
            with suppress(OSError):
                os.chown(path, owner, group)
        for name in _attributes(path).keys() - self.attributes.keys():
            with suppress(OSError):
                os.removexattr(path, name)
        # The ACL comes last, since it may take away the right to set the others.
        for name in sorted(self.attributes, key=lambda name: name == _ACL):
            with suppress(OSError):
                os.setxattr(path, name, self.attributes[name])
        mode, given = self.mode, Metadata.of(path)
        if (given.group, given.attributes.get(_ACL)) != (self.group, self.attributes.get(_ACL)):
            # The group's bits would now apply to other people, so they get only what everyone has.
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        path.chmod(mode)


def _attributes(path: Path) -> dict[str, bytes]:
    if hasattr(os, "listxattr"):  # Python has no such function on macOS.
        with suppress(OSError):
            return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return {}
