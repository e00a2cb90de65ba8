"""Reads the fixed words of configuration in any letter case, and in full-width letters too."""

from collections.abc import Collection

from hookline.core.diagnostics import Findings
from hookline.core.text import caseless
from hookline.kiro.syntax.shapes import Sourced


def keyword(text: str, known: Collection[str]) -> str:
    """Return the known word that `text` spells, or `text` itself if there is none."""
    if text in known:
        return text
    wanted = caseless(text).strip()
    return next((word for word in known if word.lower() == wanted), text)


def correct_spelling(written: Sourced, meant: str, findings: Findings) -> Sourced:
    """Return `meant` in the place of `written`, and report it if the two differ."""
    if meant == written:
        return written
    message = f"'{written}' is read as '{meant}', but Kiro may need the exact spelling."
    findings.warning("value-case", written.place, message, f"Write '{meant}'.")
    return Sourced(meant, written.place)
