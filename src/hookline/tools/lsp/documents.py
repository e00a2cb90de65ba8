"""Keeps a server's picture of the files up to date, whoever changed them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from hookline.core.errors import ToolError
from hookline.core.file_states import FileStates, TreeState, states_to_compare
from hookline.core.text import Json
from hookline.core.threads import Cancellation, in_thread
from hookline.tools.files.text_file import TextFile
from hookline.tools.lsp.transport import Transport

_MOST_OPEN = 32
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_LANGUAGE_IDS = {
    "c": "c h",
    "cpp": "cc cpp cxx hh hpp hxx",
    "csharp": "cs",
    "elixir": "ex exs",
    "haskell": "hs",
    "javascript": "js cjs mjs",
    "javascriptreact": "jsx",
    "kotlin": "kt kts",
    "markdown": "md",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "shellscript": "sh bash",
    "terraform": "tf",
    "typescript": "ts cts mts",
    "typescriptreact": "tsx",
    "yaml": "yaml yml",
}
_OWN_IDS = ("css", "go", "html", "java", "json", "jsonc", "less", "scss", "svelte", "vue")
"""The suffixes that are also the names of their languages."""


class Document(NamedTuple):
    """A file as the server was last told it."""

    text: str
    version: int
    generation: int
    """The workspace's generation at that time."""


class Documents:
    """The files that are open in one server, which reads all the others from the disk.

    The disk is compared before each question, so the changes of a command, an undo or the user's
    editor need no path of their own.
    """

    def __init__(self, transport: Transport, language: str, file_states: FileStates) -> None:
        self.open: dict[Path, Document] = {}
        """The open files, with the one that was used last at the end."""
        self.generation = 0
        """Grows with each change to any file, since that can change what is true of all others."""
        self.unsaved: set[Path] = set()
        """The files whose text in the server is not the one on disk."""
        self._transport = transport
        self._language = language
        self._file_states = file_states
        self._last_scan: TreeState = {}
        self._versions = count(1)

    async def watch(self) -> None:
        """Note how the workspace is before the server reads it. Later changes are reported."""
        self._last_scan = await in_thread(self._scan)

    async def sync(self, paths: Sequence[Path], texts: Mapping[Path, str]) -> None:
        """Tell the server of every change, and open those of `paths` that can be read as text.

        `texts` stand in for what is on disk, until the next call.
        """
        wanted = {*self.open, *texts, *paths}
        scan, saved = await in_thread(lambda stop: (self._scan(stop), _read(wanted)))
        current = {**saved, **texts}
        events, self._last_scan = list(_events(self._last_scan, scan)), scan
        changed = [path for path, sent in self.open.items() if sent.text != current.get(path)]
        self.unsaved = {path for path, text in texts.items() if text != saved.get(path)}
        if events or changed or self.unsaved - self.open.keys():
            self.generation += 1
        if events:
            self._transport.notify("workspace/didChangeWatchedFiles", {"changes": events})
        for path in changed:
            if path in current:
                self._change(path, current[path])
                self.save(path)
            else:
                self.close(path)
        used = [path for path in dict.fromkeys([*texts, *paths]) if path in current]
        for path in used:
            if path in self.open:
                self.open[path] = self.open.pop(path)
            else:
                self.show(path, current[path])
        for path in list(self.open)[: -max(_MOST_OPEN, len(used))]:
            self.close(path)

    def show(self, path: Path, text: str) -> None:
        """Open a file in the server."""
        sent = self.open[path] = Document(text, next(self._versions), self.generation)
        details = {"languageId": self._language_of(path), "version": sent.version, "text": text}
        self._notify("didOpen", path, details)

    def save(self, path: Path) -> None:
        """Say that a file was saved, which is when some servers make their full check."""
        if path not in self.unsaved:
            self._notify("didSave", path, {}, text=self.open[path].text)

    def close(self, path: Path) -> None:
        del self.open[path]
        self._notify("didClose", path, {})

    def _scan(self, cancellation: Cancellation) -> TreeState:
        return self._file_states.scan(cancellation, checks_every_file=False)

    def _change(self, path: Path, text: str) -> None:
        sent = self.open[path] = Document(text, next(self._versions), self.generation)
        self._notify("didChange", path, {"version": sent.version}, contentChanges=[{"text": text}])

    def _notify(self, method: str, path: Path, details: Json, **more: object) -> None:
        document = {"uri": path.as_uri(), **details}
        self._transport.notify(f"textDocument/{method}", {"textDocument": document, **more})

    def _language_of(self, path: Path) -> str:
        """Return the protocol's name for a file's language, or else the name of its entry."""
        suffix = path.suffix.lower().removeprefix(".")
        named = (name for name, suffixes in _LANGUAGE_IDS.items() if suffix in suffixes.split())
        return next(named, suffix if suffix in _OWN_IDS else self._language)


def _read(paths: Iterable[Path]) -> dict[Path, str]:
    texts = {}
    for path in paths:
        with suppress(OSError, ToolError):
            texts[path] = TextFile.read(path).text
    return texts


def _events(earlier: TreeState, later: TreeState) -> Iterator[Json]:
    before, after = states_to_compare(earlier, later)
    for path in sorted(before.keys() | after.keys()):
        if before.get(path) != after.get(path):
            kind = _DELETED if path not in after else _CHANGED if path in before else _CREATED
            yield {"uri": Path(path).as_uri(), "type": kind}
