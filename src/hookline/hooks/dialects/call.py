"""A tool call and its result in Hookline's own terms, from which every dialect starts."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from hookline.core.files import absolute_path
from hookline.core.text import Json
from hookline.core.tool_data import ToolData


class Call(Struct, frozen=True):
    """A call whose arguments have been validated."""

    tool: str
    arguments: Json
    root: Path
    earlier_tasks: Sequence[Json] = ()
    """The task list before this call. Kiro's tool edits its list, while ours replaces it."""

    @property
    def file(self) -> str | None:
        """The absolute form of the `path` argument, if there is one."""
        path = self.arguments.get("path")
        return str(absolute_path(path, self.root)) if isinstance(path, str) else None


class Result(Struct, frozen=True):
    """How a call ended."""

    text: str
    """What the model reads."""
    succeeded: bool
    data: ToolData | None = None
