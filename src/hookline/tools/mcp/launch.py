"""Fills in the variables of an MCP server's configuration, and masks the secrets among them."""

import os
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.core.secrets import MASK
from hookline.kiro.mcp.files import McpServer

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_BARE_VARIABLE = re.compile(r"\$(\w+)")
_SOUNDS_SECRET = re.compile(r"key|tok|secret|pass|auth|cred|cookie|pat$", re.IGNORECASE)
_SHORTEST_SECRET = 8


Wrap = Callable[[Sequence[str], Path], Awaitable[tuple[list[str], dict[str, str]]]]
"""Turns a command line and its folder into one for the sandbox, and the variables that it needs."""


class Launch(Struct, frozen=True):
    """An MCP server's configuration, with the variables and the folder that it starts with."""

    server: McpServer
    variables: Mapping[str, str]
    """The values for `${VAR}`. They include model keys, which a server gets only by naming them."""
    environ: Mapping[str, str]
    cwd: Path
    workspace: Path
    wrap: Wrap | None = None

    def filled(self, text: str) -> str:
        """Return `text` with each `${VAR}` replaced. Raises `HooklineError` if one is not set."""

        def value(match: re.Match[str]) -> str:
            if (found := self.variables.get(match[1], match[2])) is None:
                raise HooklineError(f"the variable {match[1]} is not set")
            return found

        return _VARIABLE.sub(value, text)

    def filled_values(self, texts: Mapping[str, str]) -> dict[str, str]:
        return {str(name): self.filled(text) for name, text in texts.items()}

    @property
    def argv(self) -> list[str]:
        command = self.filled(self.server.command or "")
        command = _BARE_VARIABLE.sub(lambda match: self.variables.get(match[1], match[0]), command)
        return [os.path.expanduser(command), *map(self.filled, self.server.args)]

    def working_directory(self) -> Path:
        """Return the folder in which the server starts. Raises `HooklineError` if it is missing."""
        folder = self.cwd / os.path.expanduser(self.filled(self.server.cwd or ""))
        if not os.path.isdir(folder):
            raise HooklineError(f"its cwd, {folder}, is not a folder")
        return folder

    def without_secrets(self, text: str) -> str:
        for secret in sorted(self._secrets(), key=len, reverse=True):
            text = text.replace(secret, MASK) if len(secret) >= _SHORTEST_SECRET else text
        return text

    def _secrets(self) -> Iterator[str]:
        """Yield the values whose names sound secret. Masking all of them would spoil results."""
        given = self.server.env | self.server.headers
        for label, text in (*given.items(), *_labelled(self.server.args), ("", self.server.url)):
            names = [match[1] for match in _VARIABLE.finditer(text or "")]
            is_secret = _SOUNDS_SECRET.search(label)
            if text and is_secret and not text.startswith("/"):
                yield text
            for name in names:
                value = self.variables.get(name, "")
                if (is_secret or _SOUNDS_SECRET.search(name)) and not value.startswith("/"):
                    yield value


def _labelled(args: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each argument's value, preceded by the option that it belongs to, if any."""
    for before, word in pairwise(("", *args)):
        option, _, value = word.partition("=") if word.startswith("-") else (before, "", word)
        yield option if option.startswith("-") else "", value
