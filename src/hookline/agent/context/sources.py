"""The one way in which a file's text enters the context without a tool call."""

import os
import re
from collections.abc import Callable
from html import escape
from pathlib import Path

from hookline.core.files import absolute_path, real_path, short_path
from hookline.core.secrets import Secrets
from hookline.kiro.documents import Document
from hookline.kiro.homes import Homes
from hookline.kiro.references import REFERENCE, reference_base
from hookline.tools.text_file import NotTextError, open_text

_LISTED = 200
_SEARCHED_FOR_LINES = 2**22


class UnavailableError(Exception):
    """The message says why, in words that fit after a colon."""


class Sources:
    def __init__(
        self,
        homes: Homes,
        secrets: Secrets,
        denial: Callable[[Path], str | None],
        *,
        trusted: bool,
        limit: int,
    ) -> None:
        self.homes = homes
        self.limit = limit
        """How many characters of context there is room for."""
        self.included: set[Path] = set()
        self.withheld: dict[Path, None] = {}
        """Files outside the workspace that it names, and would get if it were trusted."""
        self.denial = denial
        self._secrets = secrets
        self._trusted = trusted

    def shown(self, path: Path) -> str:
        return short_path(path, self.homes.root)

    def framed(self, tag: str, text: str, **attributes: str) -> str:
        opening = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
        inner = self._secrets.mask(text).replace(f"</{tag}>", f"<\\/{tag}>")
        return f"<{tag}{opening}>\n{inner}\n</{tag}>"

    def admit(self, path: Path, *, named_by_workspace: bool) -> None:
        """Raises `UnavailableError` unless `path` may be shown to the model."""
        if reason := self.denial(path):
            raise UnavailableError(reason)
        kiro, real = self.homes.kiro, real_path(path)
        at_home = (self.homes.root, *(real_path(kiro / name) for name in ("skills", "steering")))
        if named_by_workspace and not self._trusted and not any(map(real.is_relative_to, at_home)):
            self.withheld[real] = None
            raise UnavailableError("it is outside the workspace, which is not trusted")

    def read(self, path: Path, limit: int | None = None) -> str:
        """One character more than the limit, if the file is longer, so that a cut is noticed."""
        try:
            with open_text(path) as file:
                return file.read((limit or self.limit) + 1).replace("\r\n", "\n")
        except NotTextError:
            raise UnavailableError("it is a binary file") from None
        except OSError as error:
            raise UnavailableError(str(error.strerror).lower()) from None

    def listing(self, folder: Path) -> list[str]:
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            raise UnavailableError(str(error.strerror).lower()) from None
        visible = (name for name in names if name != ".git" and not self.denial(folder / name))
        return [f"{name}/" if os.path.isdir(folder / name) else name for name in visible]

    def with_references(self, document: Document) -> str:
        """The body with its references written out. Those inside them are left as they are."""
        base, room = reference_base(document, self.homes), self.limit

        def expand(match: re.Match[str]) -> str:
            nonlocal room
            path = absolute_path(match["path"], base)
            try:
                if room < 0:
                    raise UnavailableError("there is no room")
                if os.path.lexists(path):
                    self.admit(path, named_by_workspace=document.scope == "workspace")
                text = self._referenced(path, match)
            except UnavailableError as why:
                return f"{match[0]} (not included: {why})"
            room -= len(text)
            return f"\n{self.framed('reference', text.rstrip(), path=self.shown(path))}\n"

        return REFERENCE.sub(expand, document.body)

    def _referenced(self, path: Path, match: re.Match[str]) -> str:
        if match["kind"].lower() == "folder":
            return "\n".join(self.listing(path)[:_LISTED])
        if real_path(path) in self.included:
            raise UnavailableError("it is elsewhere in the context")
        if not match["first"]:
            text = self.read(path)
            self.included.add(real_path(path))
            return text
        first, last = int(match["first"]), int(match["last"] or match["first"])
        lines = self.read(path, _SEARCHED_FOR_LINES).removesuffix("\n").split("\n")
        if not 1 <= first <= min(last, len(lines)):
            raise UnavailableError("it has no such lines")
        return "\n".join(lines[first - 1 : last])
