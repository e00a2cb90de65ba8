"""A server's entry with its variables filled in."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.core.secrets import MASK
from hookline.kiro.mcp_files import McpServer

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SHORTEST_SECRET = 8


class Launch(Struct, frozen=True):
    server: McpServer
    variables: Mapping[str, str]
    """For `${VAR}`. These include the model's keys, which a server gets only by naming them."""
    environ: Mapping[str, str]
    cwd: Path

    def filled(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            if (found := self.variables.get(match[1], match[2])) is None:
                raise HooklineError(f"the variable {match[1]} is not set")
            return found

        return _VARIABLE.sub(value, text)

    def filled_values(self, texts: Mapping[str, str]) -> dict[str, str]:
        return {str(name): self.filled(text) for name, text in texts.items()}

    @property
    def argv(self) -> list[str]:
        program = os.path.expanduser(self.filled(self.server.command or ""))
        return [program, *map(self.filled, self.server.args)]

    def without_secrets(self, text: str) -> str:
        for secret in sorted(self._secrets(), key=len, reverse=True):
            text = text.replace(secret, MASK) if len(secret) >= _SHORTEST_SECRET else text
        return text

    def _secrets(self) -> Iterable[str]:
        server = self.server
        texts = (server.url or "", *server.args, *server.env.values(), *server.headers.values())
        names = {match[1] for text in texts for match in _VARIABLE.finditer(text)}
        values = (self.variables.get(name, "") for name in names)
        return [*server.headers.values(), *(value for value in values if not value.startswith("/"))]
