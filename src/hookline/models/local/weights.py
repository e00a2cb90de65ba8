"""Finds the GGUF file that a `local:` name stands for, downloading it if need be."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError
from tqdm import tqdm

from hookline.core.errors import HooklineError
from hookline.core.files import absolute_path, open_regular
from hookline.core.text import one_line
from hookline.models.catalog import EMBEDDED
from hookline.models.local.protocol import Progress, Report, Stage

Reporter = Callable[[Report], None]

_TINY_COMPANIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_REPORT_EVERY_SECONDS = 0.2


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
    try:
        cached = try_to_load_from_cache(repo, file)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(repo, file, tqdm_class=_progress_bar(file, report)))
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:
        raise HooklineError(
            f"Cannot download {file} from {repo}: {_cause(error)}. Instead you can use a file "
            "that you have (--model local:FILE.gguf), another download (local:OWNER/REPO:FILE), "
            "your Ollama server (ollama:NAME) or a provider's key."
        ) from None


def _cause(error: BaseException) -> str:
    while not isinstance(error, HfHubHTTPError) and error.__cause__:
        error = error.__cause__
    if not isinstance(error, HfHubHTTPError):
        return one_line(str(error) or type(error).__name__).rstrip(".")
    status = error.response.status_code
    meaning = {
        401: "it does not exist, or needs HF_TOKEN",
        403: "access is refused; it may be gated, or blocked on this network",
        404: "there is no such repository or file",
    }.get(status, "the hub failed")
    return f"HTTP {status}, {meaning}"


def _progress_bar(name: str, report: Reporter) -> Any:
    """Return a tqdm class that sends progress to `report` instead of drawing it."""

    class Bar(tqdm):  # type: ignore[misc]
        reported = 0.0

        def display(self, *_: object, **__: object) -> None:
            due = time.monotonic() - self.reported > _REPORT_EVERY_SECONDS
            if self.total and (due or self.n >= self.total):
                self.reported = time.monotonic()
                report(Progress(name, int(self.n), int(self.total)))

    return Bar
