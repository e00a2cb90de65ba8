"""The part of bash's syntax that is understood, as a tree."""

import re
from typing import Literal

from msgspec import Struct

PieceKind = Literal["bare", "quoted", "number", "value", "fields"]
"""Text outside and inside quotes; then expansions to digits, to one word, and to any number."""

_BRACES = re.compile(r"\{.*(,|\.\.).*\}", re.DOTALL)
_GLOB = re.compile(r"[*?]|\[.*\]", re.DOTALL)
_OTHER_HOME = re.compile(r"~[^/]")
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)\+?=")


class UnsupportedError(Exception):
    """The message names the syntax."""


class Piece(Struct, frozen=True):
    kind: PieceKind
    text: str


class Word:
    def __init__(self, source: str, pieces: list[Piece], scripts: "list[Script]") -> None:
        self.source = source
        self.pieces = pieces
        self.scripts = scripts
        """The substitutions in it."""
        self.text = "".join(piece.text for piece in pieces)
        """Without its quotes. Expansions stay as they were written."""
        self.bare = "".join(p.text if p.kind == "bare" else "\0" * len(p.text) for p in pieces)
        braces = _BRACES.search(self.bare) if "{" in self.bare else None
        self.is_glob = bool(_GLOB.search(self.bare))
        self.splits = bool(braces) or any(piece.kind == "fields" for piece in pieces)

        known = 0 if _OTHER_HOME.match(self.bare) else braces.start() if braces else len(self.text)
        offset = 0
        for piece in pieces:
            if piece.kind not in ("bare", "quoted"):
                known = min(known, offset)
            offset += len(piece.text)
        self.known_start = self.text[:known]
        self.is_known = known == len(self.text)
        """Whether its text is final, unless it is a glob."""

    @classmethod
    def plain(cls, text: str) -> "Word":
        return cls(text, [Piece("quoted", text)], [])

    @classmethod
    def computed(cls, source: str) -> "Word":
        return cls(source, [Piece("fields", source)], [])

    @property
    def literal(self) -> str | None:
        return self.text if self.is_known and not self.is_glob else None

    @property
    def assigned_name(self) -> str | None:
        match = _ASSIGNMENT.match(self.source)
        return match[1] if match else None


class Redirect(Struct):
    descriptor: str
    operator: str
    target: Word
    """For a here-document, its body."""


class Simple(Struct):
    assignments: list[Word]
    words: list[Word]
    redirects: list[Redirect]


class Compound(Struct):
    kind: Literal["subshell", "group", "branch", "loop", "function"]
    bodies: "list[Script]"
    words: list[Word] = []
    variable: str | None = None
    redirects: list[Redirect] = []


class Pipeline(Struct):
    stages: list[Simple | Compound]
    joined_by: str = ""
    """The `&&` or `||` before it."""
    negated: bool = False


class Statement(Struct):
    pipelines: list[Pipeline]
    in_background: bool = False


Script = list[Statement]
