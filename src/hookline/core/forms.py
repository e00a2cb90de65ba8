"""A form that the user is asked to fill in, and the checks on what is typed into it."""

import math
import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any, Literal

from msgspec import Struct

from hookline.core.text import Json

FormAnswer = Json | Literal["decline", "cancel"]
"""The value of each field that was filled in, or how the user turned the form down."""

_FORMATS: dict[str | None, tuple[str, Callable[[str], object]]] = {
    "email": ("an email address", re.compile(r"[^@\s]+@[^@\s]+").fullmatch),
    "uri": (
        "an address such as https://example.com",
        re.compile(r"[A-Za-z][\w+.-]*:\S+").fullmatch,
    ),
    "date": (
        "a date such as 2030-01-31",
        lambda text: date.fromisoformat(text).isoformat() == text,
    ),
    "date-time": (
        "a time such as 2030-01-31T09:00:00Z",
        lambda text: datetime.fromisoformat(text).tzinfo and text[10] == "T",
    ),
}


class Field(Struct, frozen=True):
    """One value that a form asks for."""

    name: str
    type: Literal["string", "number", "integer", "boolean", "array"]
    label: str
    description: str = ""
    is_required: bool = False
    default: Any = None
    choices: tuple[tuple[Any, str], ...] = ()
    """Each value that may be picked, with its label. An array takes several of them."""
    format: str | None = None
    minimum: float | None = None
    """The lowest number, the shortest text or the fewest choices."""
    maximum: float | None = None

    @property
    def expected(self) -> str:
        """Describe the values that fit, as in "a whole number (at least 1)"."""
        kinds = {"integer": "a whole number", "number": "a number", "array": "choices"}
        kind = _FORMATS[self.format][0] if self.format in _FORMATS else kinds.get(self.type, "text")
        bounds = {"at least": self.minimum, "at most": self.maximum}
        limits = " and ".join(f"{word} {n:.15g}" for word, n in bounds.items() if n is not None)
        unit = " characters" if self.type == "string" else ""
        return f"{kind} ({limits}{unit})" if limits else kind

    def is_in_range(self, size: float) -> bool:
        is_too_small = self.minimum is not None and size < self.minimum
        return not is_too_small and (self.maximum is None or size <= self.maximum)

    def parse(self, text: str) -> str | float | None:
        """Return the value that the user typed, or None if it does not fit."""
        try:
            if self.type == "string":
                is_well_formed = self.format not in _FORMATS or _FORMATS[self.format][1](text)
                return text if is_well_formed and self.is_in_range(len(text)) else None
            number = int(text) if self.type == "integer" else float(text)
            return number if math.isfinite(number) and self.is_in_range(number) else None
        except (ValueError, OverflowError):
            return None


class Form(Struct, frozen=True):
    """Asks the user for several values at once."""

    text: str
    fields: tuple[Field, ...]
    schema: Json
    """The same fields as JSON Schema, for a front end that draws its own form."""
