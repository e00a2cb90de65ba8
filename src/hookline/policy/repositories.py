"""Tells, from a repository's files, whether git could run a program there and what it tracks."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from hookline.core.files import open_regular
from hookline.core.git import common_git_folder, git_folder, small_text

_SUBMODULE_MODE = 0o160000
_SECTION = re.compile(r'\[([A-Za-z]+)(?: "[^"\\]*")?\]')
_KEY = re.compile(r"([A-Za-z]+)\s*(=[^\\]*)?")
# These are the settings that `git init`, `git clone` and everyday use write. None names a program.
_PLAIN_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode"
    r"|symlinks|autocrlf|eol)|remote\.(url|pushurl|fetch|tagopt)|branch\.(remote|merge|rebase)"
    r"|user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)|push\.default|gc\.auto"
)


def found_by_git(folder: Path) -> Path | None:
    """Return the nearest folder that git may take for a repository, which may be a bare one."""
    for above in (folder, *folder.parents):
        if os.path.lexists(above / ".git") or may_be_bare(above):
            return above
    return None


def may_be_bare(folder: Path) -> bool:
    """Tell whether the folder could be a git folder itself, whose `config` nothing protects."""
    has_objects = any(os.path.lexists(folder / name) for name in ("objects", "commondir"))
    return has_objects and os.path.lexists(folder / "HEAD")


def runs_no_program(repository: Path) -> bool:
    """Tell whether a checkout has only plain settings, no submodule and no hook for queries."""
    common = common_git_folder(repository)
    if may_be_bare(repository) or not may_be_bare(git_folder(repository)):
        return False
    if os.path.lexists(common / "hooks/post-index-change"):
        return False
    entries = _index(repository)
    if entries is None or _SUBMODULE_MODE in entries.values():
        return False
    text = small_text(common / "config")
    return 0 < len(text) < 2**16 and all(map(_PLAIN_SETTING.fullmatch, _settings(text)))


def _settings(config: str) -> Iterator[str]:
    """Yield each setting as `section.key`, and an empty string for a line of any other form."""
    section = ""
    for line in map(str.strip, config.split("\n")):
        if header := _SECTION.fullmatch(line):
            section = header[1]
        elif line and not line.startswith(("#", ";")):
            key = _KEY.fullmatch(line)
            yield f"{section}.{key[1]}".lower() if key else ""


def tracked_files(repository: Path) -> list[str] | None:
    """Return the paths in the index, or None if they cannot be read."""
    entries = _index(repository)
    return None if entries is None else list(entries)


def _index(repository: Path) -> dict[str, int] | None:
    """Return the mode of each path in the index, or None if it has a form that is not read here."""
    folder = git_folder(repository)
    config = small_text(common_git_folder(repository) / "config")
    if "objectformat" in config.lower() or any(folder.glob("sharedindex.*")):
        return None
    try:
        with open_regular(folder / "index") as file:
            return dict(_entries(file.read()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, IndexError, struct.error):
        return None


def _entries(data: bytes) -> Iterator[tuple[str, int]]:
    """Yield the path and mode of each entry, in the format that gitformat-index(5) describes."""
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not an index")
    start, name = 12, b""
    for _ in range(count):
        mode, flags = struct.unpack_from(">24xI32xH", data, start)
        at = start + (64 if flags & 0x4000 else 62)
        dropped = len(name)
        if version == 4:  # A name starts with how much of the previous name to drop.
            dropped = data[at] & 0x7F
            while data[at] & 0x80:
                at += 1
                dropped = (dropped + 1) << 7 | data[at] & 0x7F
            at += 1
        end = data.index(b"\0", at)
        name = name[: len(name) - dropped] + data[at:end]
        start = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
        yield os.fsdecode(name), mode
