"""Defines the diagnostics that say where configuration is wrong, why, and how to fix it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.core.files import short_path

Severity = Literal["error", "warning", "note"]


class Place(Struct, frozen=True):
    """A line in a configuration file."""

    file: Path
    line: int = 1

    def __str__(self) -> str:
        return f"{short_path(self.file)}:{self.line}"


class Diagnostic(Struct, frozen=True):
    """One problem in configuration, with its place and its fix."""

    severity: Severity
    code: str
    place: Place
    message: str
    fix: str
    is_loss: bool = False
    """Whether an agent loses a tool, prompt, deny or guard. If so, it is shown at start-up."""

    def __str__(self) -> str:
        return f"{self.place}: {self.message} {self.fix}"


class ConfigError(HooklineError):
    """Raised when configuration cannot be used. It carries the diagnostics that say why."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__("\n".join(map(str, diagnostics)))
        self.diagnostics = diagnostics


class Findings(list[Diagnostic]):
    """Collects diagnostics, so that one reading reports every problem."""

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Record a `ConfigError` and go on, since one bad file must not hide the others."""
        try:
            yield
        except ConfigError as error:
            self.extend(error.diagnostics)

    def error(self, code: str, place: Place, message: str, fix: str) -> None:
        self.append(Diagnostic("error", code, place, message, fix))

    def warning(
        self, code: str, place: Place, message: str, fix: str, *, is_loss: bool = False
    ) -> None:
        self.append(Diagnostic("warning", code, place, message, fix, is_loss))

    def note(
        self, code: str, place: Place, message: str, fix: str, *, is_loss: bool = False
    ) -> None:
        self.append(Diagnostic("note", code, place, message, fix, is_loss))


def config_error(code: str, place: Place, message: str, fix: str) -> ConfigError:
    """Build a `ConfigError` that holds one error, for the caller to raise."""
    return ConfigError(Diagnostic("error", code, place, message, fix))


def errors_in(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return the diagnostics sorted by file and line, without duplicates."""
    return sorted(
        dict.fromkeys(diagnostics), key=lambda found: (found.place.file, found.place.line)
    )
