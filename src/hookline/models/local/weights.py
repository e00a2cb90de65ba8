"""Finds the GGUF file that a `local:` name stands for, downloading it if need be."""

from collections.abc import Callable
from pathlib import Path

from hookline.core.errors import HooklineError
from hookline.core.files import absolute_path, open_regular
from hookline.core.hub import fetch
from hookline.models.catalog import EMBEDDED
from hookline.models.local.protocol import Progress, Report, Stage

Reporter = Callable[[Report], None]

_TINY_COMPANIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")


def find_weights(name: str, folder: Path, report: Reporter) -> Path:
    """Return the path of the model's GGUF file. Raises `HooklineError` if it cannot be had."""
    if name == "tiny":
        return _tiny(folder, report)
    if download := EMBEDDED.get(name):
        return _fetch(download.repo, download.file, report)
    path = absolute_path(name, Path.cwd())
    repo, colon, file = name.partition(":")
    if colon and "/" in repo and not path.exists():
        path = _fetch(repo, file, report)
    try:
        with open_regular(path) as weights:
            if weights.read(4) == b"GGUF":
                return path
        problem = "It is not a GGUF file"
    except OSError as error:
        problem = str(error.strerror)
    raise HooklineError(
        f"Cannot use {path}: {problem}. "
        "Use local, local:tiny, local:FILE.gguf or local:OWNER/REPO:FILE."
    )


def _tiny(folder: Path, report: Reporter) -> Path:
    """Return the tiny model's GGUF file, converting it from safetensors on first use."""
    target = folder / "SmolLM2-135M-Instruct.gguf"
    if not target.exists():
        from hookline.models.local.convert import convert_smollm

        download = EMBEDDED["tiny"]
        paths = [_fetch(download.repo, file, report) for file in (download.file, *_TINY_COMPANIONS)]
        report(Stage("Converting the model for llama.cpp"))
        try:
            convert_smollm(paths[0].parent, target)
        except OSError as error:
            raise HooklineError(f"Cannot write {target}: {error}. Free 300 MB there.") from None
    return target


def _fetch(repo: str, file: str, report: Reporter) -> Path:
    return fetch(
        repo,
        file,
        lambda received, size: report(Progress(file, received, size)),
        advice="Instead you can use a file that you have (--model local:FILE.gguf), another "
        "download (local:OWNER/REPO:FILE), your Ollama server (ollama:NAME) or a provider's key.",
    )
