"""Turns what the user typed into a prompt: `@file`, `@prompt`, `#steering` and `/skill`."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from hookline.agent.context.budget import Entry, cut
from hookline.agent.context.context import Context
from hookline.agent.context.sources import UnavailableError
from hookline.core.errors import ToolError
from hookline.core.files import real_path
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.mention_syntax import mentions_in
from hookline.core.messages import Image, Prompt, Text
from hookline.core.text import first_words, one_line
from hookline.kiro.documents import Document
from hookline.tools.files.read import read_image

MAX_FILE_CHARACTERS = 250_000
MAX_MENTIONS = 50
_MOST_LOOKUPS = 200
_TREE_LEVELS = 3
_TREE_ENTRIES = 10

_STEERING = LazyPattern(r"(?<![^\s(])#([\w.-]*\w)")
_SELECTION = LazyPattern(r'@"([^"\n]+)":(\d{1,9})-(\d{1,9})')
_PLACEHOLDER = re.compile(r"\$ARGUMENTS\b|\$\{@\}|\$\{(10|[1-9])\}")
_WORD = LazyPattern(r"\"([^\"]*)\"|'([^']*)'(?!\w)|(\S+)")


def with_arguments(body: str, arguments: str) -> str:
    """Fill the placeholders of `body` with `arguments`, or append them if it has none."""
    words = ["".join(groups) for groups in _WORD.findall(arguments)]

    def value(match: re.Match[str]) -> str:
        return "".join(words[int(match[1]) - 1 : int(match[1])]) if match[1] else arguments

    text, filled = _PLACEHOLDER.subn(value, body)
    return text if filled else f"{text}\n\n{arguments}".strip()


class Mentions:
    """Builds prompts from the user's messages, attaching the files and documents that they name."""

    def __init__(
        self,
        context: Context,
        refusal: Callable[[Path], str | None],
        without_resources: Callable[[str], str],
    ) -> None:
        self._without_resources = without_resources
        self._context = context
        self._sources = context.sources
        self._refusal = refusal

    def invocable(self) -> dict[str, Document]:
        return self._context.library.invocable()

    def named(self, name: str) -> Document | None:
        return self._context.library.named(name)

    def invoke(self, document: Document, arguments: str) -> Prompt:
        """Return the prompt for `/NAME arguments`. Raises `UnavailableError` if it is withheld."""
        reason = f"you asked for /{document.name}"
        if document.kind == "prompt" or _PLACEHOLDER.search(document.body):
            self._sources.included.discard(document.real_path)  # Its text differs each time.
        entries = self._context.document(document, reason)
        if entries and entries[0].problem:
            raise UnavailableError(entries[0].problem)
        if document.kind == "prompt":
            text = with_arguments(entries[0].text, arguments)
            return self._prompt(text, typed=arguments)
        for entry in entries:
            if _PLACEHOLDER.search(entry.text):
                entry.text = with_arguments(entry.text, arguments)
        lead = f"Follow {document.name} ({self._sources.shown(document.path)}). {arguments}"
        return self._prompt(lead.strip(), arguments, *entries)

    def expand(self, message: str) -> Prompt:
        """Return `message` as a prompt, with all that it mentions attached."""
        name, arguments = first_words(message)
        for document in self._context.library.prompts:
            if name.lower() == f"@{document.name.lower()}":
                return self.invoke(document, arguments)
        return self._prompt(message, typed=message)

    def _prompt(self, text: str, typed: str, *given: Entry) -> Prompt:
        context, entries = self._context, list(given)
        images: list[Image] = []
        paths = self._mentioned_paths(self._without_resources(typed))
        root, selections = self._sources.homes.root, _SELECTION.findall(typed)
        for path in paths:
            ranges = [(int(a), int(b)) for name, a, b in selections if root / name == path]
            if not ranges:
                entries += self._attached(path, images, None)
            for lines in ranges:
                entries += self._attached(path, images, lines)
        names = {name.lower() for name in _STEERING.findall(typed)}
        for document in context.library.steering:
            if names & {document.name.lower(), document.path.stem.lower()}:
                entries += context.document(document, f"you wrote #{document.name}")
        attached = (context.include(entries), context.for_files(filter(os.path.isfile, paths)))
        return Prompt((Text(text), *map(Text, filter(None, attached)), *images))

    def _mentioned_paths(self, message: str) -> list[Path]:
        """Return what the message mentions, and warn of each mention that attaches nothing."""
        found = mentions_in(message, self._sources.homes.root)
        mentions = list(islice(found, _MOST_LOOKUPS))
        paths = {real_path(path): path for _, path in mentions if path}
        if missing := dict.fromkeys(f"@{written}" for written, path in mentions if not path):
            names = one_line(", ".join(missing))
            self._context.warn(f"Nothing is attached for {names}: there is no such file or folder.")
        if len(paths) > MAX_MENTIONS or next(found, None):
            self._context.warn(f"There are too many mentions. At most {MAX_MENTIONS} are attached.")
        return list(paths.values())[:MAX_MENTIONS]

    def _attached(
        self, path: Path, images: list[Image], lines: tuple[int, int] | None
    ) -> list[Entry]:
        """Return the entry for a mentioned path unless the model has it. Images go to `images`."""
        reason = "you mentioned it"
        try:
            if why := self._refusal(path):
                raise UnavailableError(why)
            if real_path(path) in self._sources.included and not lines:
                return []
            if path.is_dir():
                text = "\n".join(self._tree(path, 0))
            elif image := read_image(path):
                images.append(image)
                return [Entry(path, reason)]
            elif lines:
                text = cut(self._sources.lines(path, *lines), MAX_FILE_CHARACTERS)
            else:
                text = cut(self._sources.read(path, MAX_FILE_CHARACTERS), MAX_FILE_CHARACTERS)
        except (UnavailableError, ToolError, OSError) as why:
            return [Entry(path, reason, problem=str(why).rstrip("."))]
        version = real_path(path), hash(text)
        if version in self._context.mentioned:
            return []
        self._context.mentioned.add(version)
        return [Entry(path, reason, text)]

    def _tree(self, folder: Path, level: int) -> Iterator[str]:
        """Yield the lines of a short, indented listing of `folder`."""
        names, margin = self._sources.listing(folder), "  " * level
        for name in names[:_TREE_ENTRIES]:
            yield margin + name
            if name.endswith("/") and level + 1 < _TREE_LEVELS and not (folder / name).is_symlink():
                yield from self._tree(folder / name, level + 1)
        if len(names) > _TREE_ENTRIES:
            yield f"{margin}... and {len(names) - _TREE_ENTRIES:,} more"
