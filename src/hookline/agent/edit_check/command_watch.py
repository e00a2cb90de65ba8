"""Finds the files that a command changed, and the texts that they had before it."""

from collections.abc import Iterable
from pathlib import Path

from hookline.core.errors import ToolError
from hookline.core.file_states import FileState, FileStates, TreeState, states_of, states_to_compare
from hookline.core.threads import Cancellation, in_thread
from hookline.kiro.settings.lsp import LanguageServer
from hookline.tools.files.text_file import TextFile

MOST_KEPT_FILES = 2000
_MOST_KEPT_BYTES = 16 * 2**20


def _text_of(path: Path) -> str | None:
    try:
        return TextFile.read(path).text if path.exists() else ""
    except (OSError, ToolError):
        return None


async def texts_of(paths: Iterable[Path]) -> dict[Path, str | None]:
    """Return each file's text, which is empty if there is no file, or None if it is not text."""
    return await in_thread(lambda stop: {path: _text_of(path) for path in stop.watching(paths)})


class CommandWatch:
    """Keeps source files in memory, since a command may overwrite any. Its methods block."""

    def __init__(self, servers: Iterable[LanguageServer]) -> None:
        suffixes = (suffix for server in servers for suffix in server.file_extensions)
        self._suffixes = tuple(f".{suffix.lower()}" for suffix in suffixes)
        self._before: TreeState = {}
        self._texts: dict[tuple[str, FileState], str | None] = {}

    def start(self, states: FileStates, named: Iterable[Path], cancellation: Cancellation) -> None:
        """Keep the files that the command names, and then those that were changed last."""
        self._before = states.scan(cancellation, checks_every_file=False)
        files = (file for listing in self._before.values() for file in listing.files.items())
        sources = [file for file in files if file[0].lower().endswith(self._suffixes)]
        sources.sort(key=lambda file: file[1], reverse=True)
        wanted = [*states_of(map(str, named)).items(), *sources]
        kept, room = {}, _MOST_KEPT_BYTES
        for file in cancellation.watching(wanted[:MOST_KEPT_FILES]):
            path, (_, size, _) = file
            if size <= room:
                room -= size
                kept[file] = self._texts[file] if file in self._texts else _text_of(Path(path))
        self._texts = kept

    def changes(self, states: FileStates, cancellation: Cancellation) -> dict[Path, str | None]:
        """Return the earlier text of each file that has changed, or None if it was not kept."""
        scan = states.scan(cancellation, checks_every_file=False)
        before, after = states_to_compare(self._before, scan)
        # A file that was only moved keeps its state, and brings its errors along.
        names = {state: path for path, state in before.items()}
        changed = {}
        for path in sorted(before.keys() | after.keys()):
            if before.get(path) != after.get(path):
                origin = path if path in before else names.get(after[path])
                changed[Path(path)] = self._texts.get((origin, before[origin])) if origin else ""
        return changed
