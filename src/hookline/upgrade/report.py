"""What an upgrade has to tell about one agent."""

from typing import Literal

from msgspec import Struct

Status = Literal["exact", "reinterpreted", "stricter"]


class Globs(Struct, frozen=True):
    match: tuple[str, ...]
    exclude: tuple[str, ...] = ()


class Converted(Struct, frozen=True):
    """What one pattern becomes."""

    status: Status
    globs: tuple[Globs, ...] = ()
    example: str | None = None
    """Something that is treated differently now."""
    reason: str = ""
    """Why the safe side was taken without a proof of the difference."""

    @property
    def match(self) -> list[str]:
        return [text for globs in self.globs for text in globs.match]


class PatternReport(Struct, frozen=True):
    capability: str
    effect: str
    pattern: str
    line: int
    converted: Converted


class Caution(Struct, frozen=True):
    id: str
    line: int
    message: str


class Report(Struct):
    patterns: list[PatternReport] = []
    warnings: list[Caution] = []

    def warn(self, id: str, line: int, message: str) -> None:
        if (caution := Caution(id, line, message)) not in self.warnings:
            self.warnings.append(caution)
