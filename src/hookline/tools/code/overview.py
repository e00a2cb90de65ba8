"""Describes a folder's code: its languages, its largest folders, and what each file declares."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hookline.core.files import short_path
from hookline.core.text import one_line
from hookline.tools.code.files import Sources, language_of


def overview(paths: list[str], sources: Sources, root: Path) -> Iterator[str]:
    """Yield the lines of the overview. `sources` are `paths` as they are parsed, one by one."""
    folders = (f"{short_path(Path(path).parent, root)}/" for path in paths)
    for label, group in (("language", map(language_of, paths)), ("folder", folders)):
        counts = Counter(group).most_common(30)
        yield f"Files by {label}: " + ", ".join(f"{name} {count}" for name, count in counts)
    for path, source in sources:
        if names := [symbol.name for symbol in source.symbols() if not symbol.within]:
            yield f"{short_path(path, root)}: {one_line(', '.join(dict.fromkeys(names)), 200)}"
