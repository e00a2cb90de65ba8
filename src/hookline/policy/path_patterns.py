"""Patterns for paths, in gitignore's style. One that guards reads wide, and ignores letter case."""

import os
import re
import unicodedata
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from hookline.core.files import real_path
from hookline.core.globs import IgnoreLine, expand_braces
from hookline.kiro.homes import Homes
from hookline.kiro.syntax.shapes import Sourced

_SPECIAL = re.compile(r"[*?\[\]{}\\]")
_WILDCARD = re.compile(r"(?<!\\)[*?\[]")


def folded(path: str) -> str:
    """As a file system that ignores case, and the form of accents, would compare it."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


def escaped(path: Path, home: Path | None = None) -> str:
    """The pattern for exactly this path, and what is beneath it."""
    inside = home and path != home and path.is_relative_to(home)
    text = f"~/{path.relative_to(home)}" if home and inside else str(path)
    return re.sub(r"[*?\[\]{}\\]| $", r"\\\g<0>", text)


class PathPattern:
    def __init__(self, text: Sourced, homes: Homes, *, wide: bool, legacy: bool = False) -> None:
        self.text = text
        self.wide = wide
        self._homes = homes
        self._legacy = legacy
        self._fold = folded if wide else str
        self._root = self._fold(os.path.join(homes.root, ""))

    def problem(self) -> str | None:
        try:
            if "\0" in self.text or not self.text.strip():
                return "it is empty, or holds a NUL"
            if "[" in self.text or "\\" in self.text or "{" in self.text:
                _ = self._lines
        except ValueError as error:
            return str(error)
        return None

    @cached_property
    def needle(self) -> str:
        """Text that every path that fits holds, once folded."""
        if len(self._forms) != 1 or "[" in self._forms[0]:
            return ""
        names = re.findall(r"[^*?\\/ ]+", folded(self._forms[0]))
        return names[-1] if names and names[-1] != "." else ""

    def fits(self, path: str) -> bool:
        """`path` is absolute and has no `..`."""
        path = self._fold(path)
        inside = f"{path}/".startswith(self._root)
        for form, (line, beneath) in zip(self._forms, self._lines, strict=True):
            if form.startswith("/"):
                subject = path[1:]
            elif inside:
                subject = path[len(self._root) :]
            elif self.wide and _floats(form):
                subject = path[1:]
            else:
                continue
            if line is None or (
                line.covers(subject) if beneath else line.fits(subject, is_folder=True)
            ):
                return True
        return self._legacy and self.wide and self._fits_across_folders(path)

    def _fits_across_folders(self, path: str) -> bool:
        """In Kiro 2.x, `*` also crosses a slash."""
        for form in map(folded, self._forms):
            subject = path if form.startswith("/") else path.removeprefix(self._root)
            glob = form.removeprefix("./")
            is_reachable = form.startswith("/") or subject != path
            if is_reachable and (fnmatchcase(subject, glob) or fnmatchcase(subject, f"{glob}/*")):
                return True
        return False

    @cached_property
    def _forms(self) -> list[str]:
        """Without braces or `~`; absolute, anchored by `./`, or else as git would take it."""
        homes, forms = self._homes, list[str]()
        text = self.text.lstrip()
        text = text if text.endswith("\\ ") else text.rstrip()
        for form in expand_braces(text):
            home = r"~|\$HOME|\$\{HOME\}" if self._legacy else "~"
            form = re.sub(rf"^({home})(?=/|$)", lambda _: escaped(homes.user), form)
            anchored = form.startswith("./") or form == "." or "/" in form.rstrip("/")
            form = os.path.normpath(form).replace("//", "/")
            if form.split("/")[0] == "..":
                if not self.wide:
                    continue  # A relative allow never reaches outside the workspace.
                form = os.path.normpath(f"{escaped(homes.root)}/{form}")
            if anchored and not form.startswith(("/", "**")):
                form = f"./{form}"
            forms += (form, *self._through_links(form))
        return list(dict.fromkeys(forms))

    def _through_links(self, form: str) -> list[str]:
        """Paths are judged with links followed, so the pattern's own start must be too."""
        if not form.startswith("/") and not (self.wide and not form.startswith("**")):
            return []
        special = _SPECIAL.search(form)
        head = form[: form.rfind("/", 0, special.start()) + 1] if special else form
        path = self._homes.root / head
        if (real := real_path(path)) == path:
            return []
        return [os.path.normpath(f"{escaped(real)}/{form[len(head) :]}")]

    @cached_property
    def _lines(self) -> list[tuple[IgnoreLine | None, bool]]:
        """Each form's matcher, or None for everything; and whether it covers what is beneath."""
        lines = []
        for form in map(self._fold, self._forms):
            start = form.removesuffix("/**")  # `dir/**` also fits `dir` itself.
            beneath = self.wide or start != form or not _WILDCARD.search(os.path.basename(form))
            line = re.sub("^[!#]", r"\\\g<0>", re.sub(r"^\./", "/", start))
            is_all = start in ("", "/", ".", "./.", "**", "./**") or (
                start == "*" and not self.wide
            )
            lines.append((None if is_all else IgnoreLine(line), beneath))
        return lines


def _floats(form: str) -> bool:
    """Whether it names something at any depth."""
    return "/" not in form or form.startswith("**/")
