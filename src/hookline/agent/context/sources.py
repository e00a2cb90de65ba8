"""The one way in which a file's text enters the context without a tool call."""

import os
from collections.abc import Callable
from html import escape
from pathlib import Path

from hookline.core.files import real_path, short_path
from hookline.core.secrets import Secrets
from hookline.kiro.documents import Document
from hookline.kiro.homes import Homes
from hookline.tools.text_file import NotTextError, open_text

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

    def admit(self, path: Path, *, named_by_workspace: bool, is_instructions: bool = False) -> None:
        """Raises `UnavailableError` unless `path` may be shown to the model."""
        kiro, real = self.homes.kiro, real_path(path)
        # A rule that confines reading to `src/` is not meant to switch off the team's steering.
        in_configuration = (
            real.is_relative_to(kiro) or ".kiro" in real.parts or real.name == "AGENTS.md"
        )
        if not (is_instructions and in_configuration) and (reason := self.denial(path)):
            raise UnavailableError(reason)
        at_home = (self.homes.root, *(real_path(kiro / name) for name in ("skills", "steering")))
        if named_by_workspace and not self._trusted and not any(map(real.is_relative_to, at_home)):
            self.withheld[real] = None
            raise UnavailableError("it is outside the workspace, which is not trusted")

    def admit_document(self, document: Document) -> None:
        from_workspace = document.scope == "workspace"
        self.admit(document.path, named_by_workspace=from_workspace, is_instructions=True)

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

    def lines(self, path: Path, first: int, last: int) -> str:
        lines = self.read(path, _SEARCHED_FOR_LINES).removesuffix("\n").split("\n")
        if not 1 <= first <= min(last, len(lines)):
            raise UnavailableError("it has no such lines")
        return "\n".join(lines[first - 1 : last])
