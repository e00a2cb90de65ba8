"""Finds the syntax errors that an edit has brought into a file."""

from typing import NamedTuple


class Fault(NamedTuple):
    """A syntax error. Lines count from 1."""

    line: int
    message: str
