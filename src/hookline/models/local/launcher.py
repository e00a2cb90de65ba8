"""Starts and stops the embedded model's process. None of its heavy libraries load here."""

import asyncio
import importlib
import importlib.util
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hookline.core.errors import HooklineError
from hookline.core.events import Downloading, Emit, Waiting
from hookline.core.files import make_private_folder, short_path
from hookline.core.process import python_module
from hookline.core.text import encode_json
from hookline.models.local.protocol import Failed, Progress, Ready, Report, ServerConfig, Stage
from hookline.models.model import Model

_LIBRARIES = ("xllamacpp", "huggingface_hub", "gguf", "ml_dtypes")


@asynccontextmanager
async def serving(
    model: Model, home: Path, environ: Mapping[str, str], emit: Emit
) -> AsyncIterator[Model]:
    """Download and start `model`, and yield it with its address and key."""
    await _ensure_installed(environ, emit)
    folder, log_path = home / "models", home / "models" / "server.log"
    make_private_folder(folder)
    config = ServerConfig(
        model.name, str(folder), os.urandom(24).hex(), model.traits.context_window or 0
    )
    log_path.touch(mode=0o600)
    with log_path.open("wb") as log:
        server = await asyncio.create_subprocess_exec(
            *python_module("hookline.models.local.server"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environ,
            start_new_session=True,
        )
    assert server.stdin
    assert server.stdout
    try:
        # Arguments are visible to other users, so the key goes through the pipe.
        server.stdin.write(encode_json(config) + b"\n")
        ready = await _follow(server.stdout, emit, log_path)
        traits = replace(model.traits, context_window=ready.context_window)
        yield replace(model, base_url=f"{ready.url}/v1", key=config.key, traits=traits)
    finally:
        server.stdin.close()
        with suppress(ProcessLookupError):
            server.kill()
        await server.wait()


async def _follow(reports: asyncio.StreamReader, emit: Emit, log_path: Path) -> Ready:
    """Pass on the server's progress until it is ready. Raises `HooklineError` if it fails."""
    async for line in reports:
        match msgspec.json.decode(line, type=Report):
            case Progress(name, received, size):
                emit(Downloading(name, received, size))
            case Stage(text):
                emit(Waiting(text))
            case Failed(message):
                raise HooklineError(message)
            case Ready() as ready:
                return ready
    raise HooklineError(
        "llama.cpp could not load the model. The file may be damaged, or too large for this "
        f"machine's memory; {short_path(log_path)} has the details."
    )


def can_start(environ: Mapping[str, str]) -> bool:
    """Tell whether the libraries are installed, or will be on first use."""
    return _is_installed() or bool(environ.get("HOOKLINE_INSTALLER"))


def _is_installed() -> bool:
    return all(map(importlib.util.find_spec, _LIBRARIES))


async def _ensure_installed(environ: Mapping[str, str], emit: Emit) -> None:
    if _is_installed():
        return
    installer = environ.get("HOOKLINE_INSTALLER")
    if not installer:
        raise HooklineError(
            "The embedded model needs Hookline's 'local' extra. "
            "In a clone of its repository, run: pip install '.[local]'"
        )
    emit(Waiting("Installing llama.cpp"))
    process = await asyncio.create_subprocess_exec(
        installer, "local", stdin=subprocess.DEVNULL, stdout=sys.stderr
    )
    if await process.wait():
        raise HooklineError("The 'local' extra could not be installed; see the lines above.")
    importlib.invalidate_caches()
