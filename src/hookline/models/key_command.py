"""Gets a provider's key from the command that the user's settings name."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from hookline.core.process import Child
from hookline.core.secrets import Secrets
from hookline.models.model import Model
from hookline.models.providers import MissingKeyError

_TIMEOUT_SECONDS = 120  # A password manager may be waiting for the user's approval.
_MAX_OUTPUT_BYTES = 2**16


class KeyCommand:
    """Runs a provider's `apiKeyCommand` when a key is needed, and keeps the key in memory."""

    def __init__(
        self, model: Model, folder: Path, environ: Mapping[str, str], secrets: Secrets
    ) -> None:
        """The command runs in `folder`, so that no file of the workspace can stand in for it."""
        self._command = model.key_command
        self._setting = f"providers.{model.provider}.apiKeyCommand"
        self._folder = folder
        self._environ = environ
        self._secrets = secrets
        self._lock = asyncio.Lock()
        self._key = ""

    async def key(self, refused: str = "") -> str:
        """Return the key, running the command if there is none yet or only the `refused` one."""
        async with self._lock:
            if self._key in ("", refused):
                self._key = await self._fetch()
                self._secrets.add(self._key)
            return self._key

    async def _fetch(self) -> str:
        # The command and its output are never quoted, since either may hold the key.
        exit_code, output = await self._run()
        key = output.decode(errors="replace").strip()
        if exit_code is None:
            problem = f"did not finish in {_TIMEOUT_SECONDS} s"
        elif exit_code:
            problem = f"failed with exit code {exit_code}"
        elif not key:
            problem = "printed nothing"
        elif len(output) >= _MAX_OUTPUT_BYTES or not (key.isascii() and key.isprintable()):
            problem = "printed more than a key"
        else:
            return key
        fix = "Run it yourself to see why. It must print only the key, without asking for input."
        raise MissingKeyError(f"{self._setting} {problem}. {fix}")

    async def _run(self) -> tuple[int | None, bytes]:
        output = bytearray()
        try:
            child = await Child.start(
                ("/bin/sh", "-c", self._command),
                cwd=self._folder,
                environ=self._environ,
                sink=lambda data: output.extend(data[: _MAX_OUTPUT_BYTES - len(output)]),
                error_sink=lambda _: None,
            )
        except (OSError, ValueError) as error:
            raise MissingKeyError(f"{self._setting} cannot be started: {error}.") from None
        try:
            await child.exits_within(_TIMEOUT_SECONDS)
            return child.exit_code, bytes(output)
        finally:
            if child.exit_code is None:
                await child.kill()
            child.disconnect()  # A credential agent that the command started may go on running.
