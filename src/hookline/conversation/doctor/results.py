"""Defines what a check is given, and what it reports."""

from collections.abc import AsyncIterator, Callable
from typing import Literal

from msgspec import Struct

from hookline.core.frontend import Frontend
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

Status = Literal["ok", "warning", "failed", "skipped"]


class Setup(Struct, frozen=True):
    """The folder and the flags that are checked, and the front end that shows progress."""

    workspace: Workspace
    options: Options
    frontend: Frontend


class Result(Struct, frozen=True):
    """One line of the report. Its fields are the keys of the JSON output."""

    check: str
    status: Status
    message: str
    fix: str | None = None


Check = Callable[[Setup], AsyncIterator[Result]]
"""Examines one part of a set-up. It reports a fault as a result, and never raises it."""
