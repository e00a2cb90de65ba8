"""Writes recorded changes to files as a list of line counts, and as a unified diff."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from hookline.core.diff import unified_diff
from hookline.core.snapshot import ChangedFile, Snapshot, Version
from hookline.core.text import columns, plural
from hookline.snapshots.blobs import Blobs

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def totals(files: Sequence[ChangedFile]) -> str:
    """Return words such as "2 files, +10 -3"."""
    added, removed = sum(f.added for f in files), sum(f.removed for f in files)
    return f"{plural(len(files), 'file')}, +{added} -{removed}"


def statistics(files: Sequence[ChangedFile]) -> str:
    """Return a line for each file, and a last one with the totals."""
    rows = ((f.status, _quoted(f.path), f.skipped or f"+{f.added} -{f.removed}") for f in files)
    return f"{columns(rows)}\n{totals(files)}"


def patch(steps: Iterable[Snapshot], blobs: Blobs, mask: Callable[[str], str]) -> str:
    """Return what `steps` changed, in git's format.

    If someone else edited a file between two steps, it gets a diff for each side of that edit.
    """
    by_path: dict[str, list[ChangedFile]] = {}
    for file in (file for step in steps for file in step.files):
        runs = by_path.setdefault(file.path, [])
        if runs and runs[-1].after == file.before:
            runs[-1] = replace(runs[-1], after=file.after, skipped=runs[-1].skipped or file.skipped)
        else:
            runs.append(file)
    files = (file for _, runs in sorted(by_path.items()) for file in runs)
    changed = (file for file in files if file.before != file.after or not file.is_copied)
    return "".join(f"{line}\n" for file in changed for line in _file_patch(file, blobs, mask))


def _file_patch(file: ChangedFile, blobs: Blobs, mask: Callable[[str], str]) -> Iterator[str]:
    before, after = file.before, file.after
    old_name, new_name = (_quoted(f"{side}/{file.path.lstrip('/')}") for side in "ab")
    yield f"diff --git {old_name} {new_name}"
    if after and not before:
        yield f"new file mode {_git_mode(after)}"
    elif before and not after:
        yield f"deleted file mode {_git_mode(before)}"
    elif before and after and _git_mode(before) != _git_mode(after):
        yield from (f"old mode {_git_mode(before)}", f"new mode {_git_mode(after)}")
    old_name, new_name = old_name if before else "/dev/null", new_name if after else "/dev/null"
    old, new = (blobs.get(side.blob or "") if side else b"" for side in (before, after))
    if old is None or new is None:
        yield f"The contents cannot be shown: {file.skipped or 'their copy is no longer stored'}."
    elif old != new and (b"\0" in old or b"\0" in new):
        yield f"Binary files {old_name} and {new_name} differ"
    else:
        texts = (mask(data.decode(errors="backslashreplace")) for data in (old, new))
        old_lines, new_lines = ([_ended(line) for line in _LINE.findall(text)] for text in texts)
        yield from unified_diff(old_lines, new_lines, old_name, new_name)


def _ended(line: str) -> str:
    return line[:-1] if line.endswith("\n") else f"{line}\n\\ No newline at end of file"


def _git_mode(version: Version) -> str:
    return "120000" if version.is_link else "100755" if version.mode & 0o100 else "100644"


def _quoted(name: str) -> str:
    """Quote a name as git does, if it has a character that could be read as something else."""
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda match: f"\\{ord(match[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'
