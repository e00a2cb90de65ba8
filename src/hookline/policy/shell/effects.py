"""What a command line would do, as the parts that rules are tried on."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hookline.core.tool import Capability
from hookline.policy.shell.programs import without_git_options
from hookline.policy.shell.syntax import Word


@dataclass(eq=False)
class FileUse:
    capability: Capability
    path: Path | None
    """None if it cannot be known."""
    source: str
    needs_allow: bool = True
    """If not, only a deny or an ask has a say."""
    deep: bool = False
    is_redirection: bool = False


@dataclass(eq=False)
class Command:
    words: list[Word]
    assignments: list[Word] = field(default_factory=list)
    parent: "Command | None" = None
    """The wrapper that runs it."""
    needs_allow: bool = True
    harmless_assignments: bool = True
    unknown: str | None = None
    """What about it cannot be known."""
    risky: str | None = None
    has_document: bool = False
    reads: list[FileUse] | None = None
    """Not None if it does nothing but read these."""

    @cached_property
    def text(self) -> str:
        return " ".join(word.source for word in (*self.assignments, *self.words))

    @cached_property
    def program(self) -> str:
        """In lower case, as some file systems would find it."""
        return os.path.basename(self.words[0].text).lower() if self.words else ""

    @cached_property
    def judged_words(self) -> list[Word]:
        return self.words if self.harmless_assignments else self.assignments + self.words

    @cached_property
    def exact_texts(self) -> list[str]:
        """Spellings that all mean this very command."""
        words = self.judged_words
        tidy = (w.text if w.is_known and shlex.quote(w.text) == w.text else w.source for w in words)
        return list(dict.fromkeys((" ".join(w.source for w in words), " ".join(tidy), self.text)))

    @cached_property
    def allow_texts(self) -> list[str]:
        words = self.judged_words
        if not words or " " in words[0].text:
            return self.exact_texts
        return list(dict.fromkeys((*self.exact_texts, " ".join(word.text for word in words))))

    @cached_property
    def guard_texts(self) -> list[str]:
        """Also without variables, the program's folder, git's own options and extra white space."""
        texts = dict.fromkeys(self.allow_texts)
        for words in self.plain_forms():
            texts[" ".join(word.source for word in words)] = None
            texts[" ".join(word.text for word in words)] = None
        for text in list(texts):
            texts |= dict.fromkeys((re.sub(r"\s", " ", text), " ".join(text.split())))
        return list(texts)

    def plain_forms(self) -> Iterator[list[Word]]:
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
    commands: list[Command] = field(default_factory=list)
    files: list[FileUse] = field(default_factory=list)
    pipelines: list[list[list[Command]]] = field(default_factory=list)
    """For each stage, the commands in it."""
    chains: list[list[Command]] = field(default_factory=list)
    """Simple commands joined by `&&`."""
    redirected: list[str] = field(default_factory=list)
    """Each command with one of its redirections, for a deny that names the `>`."""


def guessed_commands(text: str) -> Iterator[Command]:
    """The likely commands of a line that cannot be parsed, so that a deny can still name one."""
    for fragment in re.split(r"[;&|(){}`\n]", text.replace("\\\n", "")):
        words = re.sub(r"""['"\\]""", "", fragment).split()
        while words and re.fullmatch(r"if|then|else|elif|do|while|until|!|\w+=.*", words[0]):
            del words[0]
        if words:
            yield Command(list(map(Word.plain, words)), needs_allow=False)
