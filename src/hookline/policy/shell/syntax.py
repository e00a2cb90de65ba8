"""Defines the syntax tree for the supported subset of bash."""

import re
from typing import Literal

from msgspec import Struct

PieceKind = Literal["bare", "quoted", "number", "value", "fields"]
"""The kind of a part of a word.

`bare` and `quoted` are literal text outside and inside quotes. The rest are expansions: `number`
gives digits, `value` gives one word, and `fields` gives any number of words.
"""

# The atomic groups keep a search linear, by trying only the first opening bracket.
_BRACES = re.compile(r"[^{]*+(\{)(?>.*?(?:,|\.\.)).*\}", re.DOTALL)
_GLOB = re.compile(r"[^*?]*+[*?]|[^\[]*+\[.*\]", re.DOTALL)
_OTHER_HOME = re.compile(r"~[^/]")
VARIABLE_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)\+?=")


class UnsupportedError(Exception):
    """The command line cannot be analyzed. The message names the construct that prevents it."""


class Piece(Struct, frozen=True):
    """A part of a word: literal text, or the source of one expansion."""

    kind: PieceKind
    text: str


class Word:
    """One shell word, with what can be known about it before it is expanded."""

    def __init__(self, source: str, pieces: list[Piece], scripts: "list[Script]") -> None:
        self.source = source
        self.pieces = pieces
        self.scripts = scripts
        """The command and process substitutions in the word."""
        self.text = "".join([piece.text for piece in pieces])
        """The word after quote removal. Expansions stay as they were written."""
        self.bare = "".join([p.text if p.kind == "bare" else "\0" * len(p.text) for p in pieces])
        """The text with a NUL in place of each character that is quoted or in an expansion."""
        braces = _BRACES.match(self.bare) if "{" in self.bare else None
        self.is_glob = bool(_GLOB.match(self.bare))
        self.splits = bool(braces) or any(piece.kind == "fields" for piece in pieces)
        """Whether brace expansion or field splitting may turn the word into several."""

        known = braces.start(1) if braces else len(self.text)
        if _OTHER_HOME.match(self.bare):
            known = 0
        offset = 0
        for piece in pieces:
            if piece.kind not in ("bare", "quoted"):
                known = min(known, offset)
            offset += len(piece.text)
        self.known_start = self.text[:known]
        """The prefix of the text that comes before any expansion."""
        self.is_known = known == len(self.text)
        """Whether the word has no expansion, apart from globs and a leading `~` or `~/`."""

    @classmethod
    def plain(cls, text: str) -> "Word":
        """Make a word that stands for exactly `text`."""
        return cls(text, [Piece("quoted", text)], [])

    @classmethod
    def computed(cls, source: str) -> "Word":
        """Make a word that may expand to any number of unknown words."""
        return cls(source, [Piece("fields", source)], [])

    def after(self, length: int) -> "Word":
        """Return the word without its first `length` characters, as the value in `--name=value`."""
        pieces = []
        for piece in self.pieces:
            if length < len(piece.text):
                pieces.append(Piece(piece.kind, piece.text[length:]))
            length = max(0, length - len(piece.text))
        return Word("".join(piece.text for piece in pieces), pieces, self.scripts)

    def followed_by(self, text: str) -> "Word":
        return Word(self.source + text, [*self.pieces, Piece("quoted", text)], self.scripts)

    @property
    def literal(self) -> str | None:
        """Return the word's text, or None if an expansion or a glob could change it."""
        return self.text if self.is_known and not self.is_glob else None

    @property
    def assigned_name(self) -> str | None:
        match = _ASSIGNMENT.match(self.source)
        return match[1] if match else None


class Redirect(Struct):
    """A redirection, such as `2> log` or a here-document."""

    descriptor: str
    operator: str
    target: Word
    """The word after the operator or, for a here-document, its body."""


class SimpleCommand(Struct):
    """A simple command, which consists of assignments, words and redirections."""

    assignments: list[Word]
    words: list[Word]
    redirects: list[Redirect]


class CompoundCommand(Struct):
    """A compound command or a function definition, with the scripts that it contains."""

    kind: Literal["subshell", "group", "branch", "loop", "function", "arithmetic"]
    bodies: "list[Script]"
    words: list[Word] = []
    variable: str | None = None
    redirects: list[Redirect] = []
    assigned: list[str] = []
    """The variables that arithmetic sets. Its `words` are the operands that it evaluates."""


class Pipeline(Struct):
    """One or more commands that are joined by pipes."""

    stages: list[SimpleCommand | CompoundCommand]
    joined_by: str = ""
    """The `&&` or `||` before the pipeline, or an empty string for the first one."""
    negated: bool = False


class Statement(Struct):
    """An and-or list, which is one or more pipelines that are joined by `&&` or `||`."""

    pipelines: list[Pipeline]
    in_background: bool = False


Script = list[Statement]
