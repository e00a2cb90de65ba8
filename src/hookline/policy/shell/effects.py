"""Describes what a command line would do, as the commands and files that rules are matched to."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from hookline.core.tool import Capability
from hookline.policy.shell.programs import without_git_options
from hookline.policy.shell.read_only import FilesRead
from hookline.policy.shell.spellings import Spellings
from hookline.policy.shell.syntax import Word


@dataclass(eq=False)
class FileUse:
    """One file or folder that a command line reads or writes."""

    capability: Capability
    path: Path | None
    """The path, or None if it cannot be known before the command runs."""
    source: str
    """The text that names the file in the command line."""
    needs_allow: bool = True
    """Whether an allow rule must match. If not, only denies and asks apply."""
    deep: bool = False
    """Whether everything under the path is used too."""
    is_redirection: bool = False
    change: Literal["removed", "replaced", "reverted"] = "removed"
    """What a deep write does to the folder. One that is reverted goes back to an earlier state."""
    origin: Path | None = None
    """The path whose content replaces this one, if it is known."""


@dataclass(eq=False)
class Command:
    """One simple command of a command line, with what the analysis found out about it."""

    words: list[Word]
    assignments: list[Word] = field(default_factory=list)
    parent: "Command | None" = None
    """The wrapper command, such as `sudo`, that runs this one."""
    needs_allow: bool = True
    harmless_assignments: bool = True
    unknown: str | None = None
    """A description of what cannot be known about the command, if anything."""
    risky: str | None = None
    """An option, such as find's `-delete`, that a wildcard allow must name to cover."""
    has_heredoc: bool = False
    """Whether the command has a here-document or a here-string."""
    reads: list[FileUse] | None = None
    """The files that a read-only command reads, or None if it may do more than read."""
    reading: FilesRead | None = None
    """How a read-only command reads those files."""
    folders: frozenset[Path] | None = None
    """The folders that a read-only command may run in, or None if they cannot be known."""
    files: list[FileUse] | None = None
    """All that a command such as `cp` reads and writes, or None if it may use other files too."""

    @cached_property
    def text(self) -> str:
        return " ".join(word.source for word in (*self.assignments, *self.words))

    @cached_property
    def program(self) -> str:
        """Return the program's base name in lower case, since some file systems ignore case."""
        return os.path.basename(self.words[0].text).lower() if self.words else ""

    @cached_property
    def judged_words(self) -> list[Word]:
        """Return the words that rules see, which include any assignments that are not harmless."""
        return self.words if self.harmless_assignments else self.assignments + self.words

    @cached_property
    def exact_texts(self) -> list[str]:
        """Return the spellings that mean exactly this command."""
        words = self.judged_words
        tidy = (w.text if w.text == w.source or _needs_no_quotes(w) else w.source for w in words)
        return list(dict.fromkeys((" ".join(w.source for w in words), " ".join(tidy), self.text)))

    @cached_property
    def allow_texts(self) -> list[str]:
        """Return the spellings that a wildcard allow may match, including one without quotes."""
        words = self.judged_words
        if not words or " " in words[0].text:
            return self.exact_texts
        return list(dict.fromkeys((*self.exact_texts, " ".join(word.text for word in words))))

    @cached_property
    def restriction_texts(self) -> list[str]:
        """Return the spellings that a deny or an ask may match.

        These add forms without assignments, the program's folder, git's global options and extra
        white space.
        """
        texts = dict.fromkeys(self.allow_texts)
        for words in self.plain_forms():
            texts[" ".join(word.source for word in words)] = None
            texts[" ".join(word.text for word in words)] = None
        for text in list(texts):
            texts |= dict.fromkeys((re.sub(r"\s", " ", text), " ".join(text.split())))
        return list(texts)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.program, self.words[1:])

    @cached_property
    def respelt_texts(self) -> list[str]:
        """Return the command with its options in other orders and under their other names."""
        return list(self.spellings.texts())

    def plain_forms(self) -> Iterator[list[Word]]:
        """Yield the words as written, then without the program's folder or git's global options."""
        if self.words:
            first, *arguments = self.words
            yield self.words
            if first.text != self.program:
                yield [Word.plain(os.path.basename(first.text)), *arguments]
                yield [Word.plain(self.program), *arguments]
            if self.program == "git":
                yield [Word.plain("git"), *without_git_options(arguments)]


@dataclass
class Effects:
    """All that a command line would run, read and write."""

    commands: list[Command] = field(default_factory=list)
    files: list[FileUse] = field(default_factory=list)
    pipelines: list[list[list[Command]]] = field(default_factory=list)
    """Each pipeline as a list of stages, and each stage as the commands in it."""
    chains: list[list[Command]] = field(default_factory=list)
    """Each sequence of simple commands that are joined by `&&`."""
    redirected: list[str] = field(default_factory=list)
    """The text of each command with one of its redirections, for denies that contain a `>`."""


def _needs_no_quotes(word: Word) -> bool:
    return word.is_known and shlex.quote(word.text) == word.text


def guessed_commands(text: str) -> Iterator[Command]:
    """Yield the likely commands of a line that cannot be parsed, so that denies still match."""
    for fragment in re.split(r"[;&|(){}`\n]", text.replace("\\\n", "")):
        words = re.sub(r"""['"\\]""", "", fragment).split()
        while words and re.fullmatch(r"if|then|else|elif|do|while|until|!|\w+=.*", words[0]):
            del words[0]
        if words:
            yield Command(list(map(Word.plain, words)), needs_allow=False)
