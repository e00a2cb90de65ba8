"""Reads the files that enter the model's context without a tool call, if the rules allow."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from hookline.core.files import real_path, short_path
from hookline.core.git import project_root
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.messages import Message, Prompt, Text, ToolResult
from hookline.core.secrets import Secrets
from hookline.kiro.documents import Document
from hookline.kiro.homes import Homes
from hookline.tools.files.text_file import NotTextError, open_text

_SEARCHED_FOR_LINES = 2**22
# The tag of a file that was given in part, or not at all, has a second attribute.
_FRAMED = LazyPattern(r'^<file path="([^"]*)">\n.*?\n</file>', re.M | re.S)


def framed_files(messages: Iterable[Message]) -> Iterator[tuple[str, str]]:
    """Yield the name and the tagged text of each file that `messages` hold in full.

    Only prompts and `disclose_context` results count, since other output could imitate the tags.
    """
    for message in messages:
        if isinstance(message, Prompt) and message.source in ("user", "steer", "context", "memory"):
            texts = [part.text for part in message.parts if isinstance(part, Text)]
        elif isinstance(message, ToolResult) and message.name == "disclose_context":
            texts = [message.text]
        else:
            continue
        for text in (text for text in texts if text.startswith("<file ")):
            from html import unescape

            yield from ((unescape(match[1]), match[0]) for match in _FRAMED.finditer(text))


class UnavailableError(Exception):
    """A file cannot be included. The message says why, in words that fit after a colon."""


class Sources:
    """Decides which files the context may include, reads them, and wraps them in tags."""

    def __init__(
        self,
        homes: Homes,
        secrets: Secrets,
        denial: Callable[[Path], str | None],
        *,
        trusted: bool,
        limit: int,
        on_read: Callable[[Path], None],
    ) -> None:
        self._on_read = on_read
        self.homes = homes
        self.project_root = project_root(homes.root)
        self.limit = limit
        """How many characters of context there is room for."""
        self.included: set[Path] = set()
        self.withheld: dict[Path, None] = {}
        """Files outside the workspace that it names, and would get if it were trusted."""
        self.unsaved: dict[Path, str] = {}
        """An editor's unsaved text by real path, while a prompt that mentions it is built."""
        self.denial = denial
        self._secrets = secrets
        self._trusted = trusted

    def shown(self, path: Path) -> str:
        return short_path(path, self.homes.root)

    def framed(self, tag: str, text: str, **attributes: str) -> str:
        """Return `text` inside an XML-style tag that it cannot close, with secrets masked."""
        from html import escape

        opening = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
        inner = self._secrets.mask(text).replace(f"</{tag}>", f"<\\/{tag}>")
        return f"<{tag}{opening}>\n{inner}\n</{tag}>"

    def admit(self, path: Path, *, named_by_workspace: bool, is_instructions: bool = False) -> None:
        """Check that `path` may be shown to the model, and raise `UnavailableError` if not."""
        self._admit(path, real_path(path), named_by_workspace, is_instructions)

    def admit_document(self, document: Document) -> None:
        path, real = document.path, document.real_path
        by_workspace = document.scope == "workspace" and not self.is_repositorys_own(path, real)
        self._admit(path, real, by_workspace, True)

    def is_repositorys_own(self, named_by: Path, path: Path) -> bool:
        """Tell whether an AGENTS.md above the workspace names a file of the same repository.

        The workspace did not choose such a file, so reading it needs no folder trust.
        """
        if named_by.name != "AGENTS.md" or named_by.is_relative_to(self.homes.root):
            return False
        return real_path(path).is_relative_to(self.project_root)

    def _admit(self, path: Path, real: Path, by_workspace: bool, is_instructions: bool) -> None:
        kiro = self.homes.kiro
        # A rule that confines reading to `src/` is not meant to switch off the team's steering.
        in_configuration = (
            ".kiro" in real.parts or real.is_relative_to(kiro) or real.name == "AGENTS.md"
        )
        if not (is_instructions and in_configuration) and (reason := self.denial(path)):
            raise UnavailableError(reason)
        if not by_workspace or self._trusted or real.is_relative_to(self.homes.root):
            return
        if not any(real.is_relative_to(real_path(kiro / name)) for name in ("skills", "steering")):
            self.withheld[real] = None
            raise UnavailableError("it is outside the workspace, which is not trusted")

    def read(self, path: Path, limit: int | None = None) -> str:
        """Return the file's text, up to one character past the limit so that a cut is noticed."""
        if self.unsaved and (text := self.unsaved.get(real_path(path))) is not None:
            return text[: (limit or self.limit) + 1].replace("\r\n", "\n")
        try:
            with open_text(path) as file:
                self._on_read(path)
                return file.read((limit or self.limit) + 1).replace("\r\n", "\n")
        except NotTextError:
            raise UnavailableError("it is a binary file") from None
        except OSError as error:
            raise UnavailableError(str(error.strerror).lower()) from None

    def listing(self, folder: Path) -> list[str]:
        """Return the names in a folder that the model may see. Subfolders end in a slash."""
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            raise UnavailableError(str(error.strerror).lower()) from None
        visible = (name for name in names if name != ".git" and not self.denial(folder / name))
        return [f"{name}/" if os.path.isdir(folder / name) else name for name in visible]

    def lines(self, path: Path, first: int, last: int) -> str:
        """Return the lines from `first` to `last`, counted from 1."""
        lines = self.read(path, _SEARCHED_FOR_LINES).removesuffix("\n").split("\n")
        if not 1 <= first <= min(last, len(lines)):
            raise UnavailableError("it has no such lines")
        return "\n".join(lines[first - 1 : last])
