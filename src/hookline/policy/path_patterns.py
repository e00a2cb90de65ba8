"""Matches paths against patterns in the style of gitignore."""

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
    """Normalize a path as a file system that ignores case and Unicode form would compare it."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


def escaped(path: Path, home: Path | None = None) -> str:
    """Return the pattern that matches exactly this path and what is under it."""
    inside = home and path != home and path.is_relative_to(home)
    text = f"~/{path.relative_to(home)}" if home and inside else str(path)
    return re.sub(r"[*?\[\]{}\\]| $", r"\\\g<0>", text)


class PathPattern:
    """One path pattern of a rule.

    A pattern that restricts is `wide`: it ignores letter case and is read as broadly as it can be.
    A pattern that allows is read narrowly. A `legacy` pattern comes from a 2.x agent.
    """

    def __init__(self, text: Sourced, homes: Homes, *, wide: bool, legacy: bool = False) -> None:
        self.text = text
        self.wide = wide
        self._homes = homes
        self._legacy = legacy
        self._fold = folded if wide else str
        self._root = self._fold(os.path.join(homes.root, ""))

    def problem(self) -> str | None:
        """Return why the pattern is invalid, or None if it is valid."""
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
        """Return text that every matching path contains once it is case-folded."""
        if self.problem() or len(self.forms) != 1 or "[" in self.forms[0]:
            return ""
        names = re.findall(r"[^*?\\/ ]+", folded(self.forms[0]))
        return names[-1] if names and names[-1] != "." else ""

    def matches(self, path: str) -> bool:
        """Tell whether the pattern matches `path`, which must be absolute and have no `..`."""
        path = self._fold(path)
        inside = f"{path}/".startswith(self._root)
        for form, (line, beneath) in zip(self.forms, self._lines, strict=True):
            if form.startswith("/"):
                subject = path[1:]
            elif inside:
                subject = path[len(self._root) :]
            elif self.wide and _is_unanchored(form):
                subject = path[1:]
            else:
                continue
            if line is None or (
                line.covers(subject) if beneath else line.fits(subject, is_folder=True)
            ):
                return True
        return self._legacy and self.wide and self._matches_across_folders(path)

    def _matches_across_folders(self, path: str) -> bool:
        """Tell whether `path` matches when `*` can also match a slash, as it can in Kiro 2.x."""
        for form in map(folded, self.forms):
            subject = path if form.startswith("/") else path.removeprefix(self._root)
            glob = form.removeprefix("./")
            is_reachable = form.startswith("/") or subject != path
            if is_reachable and (fnmatchcase(subject, glob) or fnmatchcase(subject, f"{glob}/*")):
                return True
        return False

    @cached_property
    def forms(self) -> list[str]:
        """Return the pattern's alternatives, with braces and `~` expanded.

        Each one is absolute, is anchored to the workspace by `./`, or is read as git would read it.
        """
        homes, forms = self._homes, list[str]()
        text = self.text.lstrip()
        text = text if text.endswith("\\ ") else text.rstrip()
        for form in expand_braces(text):
            home = r"~|\$HOME|\$\{HOME\}" if self._legacy else "~"
            form = re.sub(rf"^({home})(?=/|$)", lambda _: escaped(homes.user), form)
            anchored = is_anchored(form)
            form = os.path.normpath(form).replace("//", "/")
            if form.split("/")[0] == "..":
                if not self.wide:
                    continue  # A relative allow never reaches outside the workspace.
                form = os.path.normpath(f"{escaped(homes.root)}/{form}")
            if anchored and not form.startswith(("/", "**")):
                form = f"./{form}"
            forms += (form, *self._with_links_resolved(form))
        return list(dict.fromkeys(forms))

    def _with_links_resolved(self, form: str) -> list[str]:
        """Return `form` with the links in its literal prefix resolved, if it has any.

        Paths are judged with their links resolved, so the pattern needs the same treatment.
        """
        if not form.startswith("/") and (not self.wide or form.startswith("**")):
            return []
        special = _SPECIAL.search(form)
        head = form[: form.rfind("/", 0, special.start()) + 1] if special else form
        path = self._homes.root / head
        if (real := real_path(path)) == path:
            return []
        return [os.path.normpath(f"{escaped(real)}/{form[len(head) :]}")]

    @cached_property
    def _lines(self) -> list[tuple[IgnoreLine | None, bool]]:
        """Return a matcher for each form, and whether it also covers what is under a match.

        A matcher of None matches everything.
        """
        lines = []
        for form in map(self._fold, self.forms):
            start = form.removesuffix("/**")  # `dir/**` also matches `dir` itself.
            beneath = self.wide or start != form or not _WILDCARD.search(os.path.basename(form))
            line = re.sub("^[!#]", r"\\\g<0>", re.sub(r"^\./", "/", start))
            is_all = start in ("", "/", ".", "./.", "**", "./**") or (
                start == "*" and not self.wide
            )
            if self.wide and re.fullmatch(r"/\*+", start):
                is_all = True  # A restriction on all that is in the root covers the root too.
            lines.append((None if is_all else IgnoreLine(line), beneath))
        return lines


def _is_unanchored(form: str) -> bool:
    """Tell whether the pattern can match at any depth."""
    return "/" not in form or form.startswith("**/")


def is_anchored(pattern: str) -> bool:
    """Tell whether a pattern starts from one folder, unlike a bare name, which matches anywhere."""
    return pattern.startswith("./") or pattern == "." or "/" in pattern.rstrip("/")
