"""Downloads a model's files from Hugging Face, into the cache that its other clients use too.

This needs the `local` or the `embeddings` extra, so only the models' own processes import it.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError
from tqdm import tqdm

from hookline.core.errors import HooklineError
from hookline.core.text import one_line

OnProgress = Callable[[int, int], None]
"""Receives the number of bytes so far, and the size of the file."""

_REPORT_EVERY_SECONDS = 0.2


def fetch(repo: str, file: str, on_progress: OnProgress, advice: str) -> Path:
    """Return the path of a file in the cache. The network is used only if it is not there yet.

    Raises `HooklineError` with the cause of a failure, followed by `advice`.
    """
    # Otherwise the library tells the hub which coding agents have left variables in this shell.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        cached = try_to_load_from_cache(repo, file)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(repo, file, tqdm_class=_progress_bar(on_progress)))
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:
        raise HooklineError(
            f"Cannot download {file} from {repo}: {_cause(error)}. {advice}"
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


def _progress_bar(on_progress: OnProgress) -> Any:
    """Return a tqdm class that sends progress to `on_progress` instead of drawing it."""

    class Bar(tqdm):  # type: ignore[misc]
        reported = 0.0

        def display(self, *_: object, **__: object) -> None:
            due = time.monotonic() - self.reported > _REPORT_EVERY_SECONDS
            if self.total and (due or self.n >= self.total):
                self.reported = time.monotonic()
                on_progress(int(self.n), int(self.total))

    return Bar
