"""Reads in the workspace run. All else asks, unless the user has trusted the tool."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.files import real_path
from hookline.core.tool import Access


class Decision(Struct, frozen=True):
    effect: Literal["allow", "ask"]
    explanation: str = ""


class Policy:
    def __init__(self, readable: Sequence[Path], trusted_tools: Collection[str]) -> None:
        self._readable = readable
        self._trusted_tools = trusted_tools

    def decide(self, tool: str, accesses: Sequence[Access]) -> Decision:
        for access in accesses if tool not in self._trusted_tools else ():
            if access.capability == "skill":
                continue
            if access.capability != "fs_read":
                return Decision("ask", f"{tool} is not trusted")
            path = real_path(Path(access.resource))
            if not any(map(path.is_relative_to, self._readable)):
                return Decision("ask", f"{path} is outside the workspace")
        return Decision("allow")
