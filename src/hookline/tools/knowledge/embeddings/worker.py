"""Embeds chunks and answers searches, as a process of its own.

Its arguments are the folder of the cache and, optionally, that of a model. It reads requests from
stdin, reports on stdout, and ends when stdin closes.
"""

import functools
import os
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import msgspec

from hookline.core.errors import HooklineError
from hookline.core.files import short_path
from hookline.core.text import encode_json
from hookline.tools.knowledge.embeddings.cache import VectorCache
from hookline.tools.knowledge.embeddings.encoder import Encoder, download_model, read_model
from hookline.tools.knowledge.embeddings.protocol import (
    Download,
    Failed,
    Forget,
    Ready,
    Reply,
    Report,
    Request,
    Search,
)
from hookline.tools.knowledge.embeddings.vectors import Vectors
from hookline.tools.knowledge.index import Index
from hookline.tools.knowledge.sources import KnowledgeError, Source

_CHUNKS_BETWEEN_REQUESTS = 4
_CHUNKS_A_SEARCH_WAITS_FOR = 32
"""A search first embeds up to this many chunks, so a small base is searched by meaning at once."""


def main(cache_folder: str, model_folder: str | None = None) -> None:
    reports = os.dup(1)
    os.dup2(2, 1)  # Whatever the libraries print goes to the log.

    def report(message: Report) -> None:
        os.write(reports, encode_json(message) + b"\n")

    requests: SimpleQueue[Request] = SimpleQueue()
    threading.Thread(target=_read_requests, args=[requests], daemon=True).start()
    report_download_once = functools.cache(lambda: report(Download()))
    try:
        if model_folder:
            encoder = read_model(Path(model_folder))
        else:
            encoder = download_model(lambda *_: report_download_once())
        report(Ready())
        _serve(encoder, VectorCache(Path(cache_folder, f"{encoder.id}.db")), requests, report)
    except HooklineError as error:
        report(Failed(str(error)))
    except (sqlite3.Error, OSError) as error:
        report(
            Failed(
                f"Cannot keep vectors in {short_path(Path(cache_folder))}: {error}. "
                "That folder is only a cache, so you can delete it."
            )
        )


def _serve(
    encoder: Encoder,
    cache: VectorCache,
    requests: SimpleQueue[Request],
    report: Callable[[Report], None],
) -> None:
    """Answer requests, and between them embed the base that has the least left to do."""
    bases: dict[str, Vectors] = {}
    while True:
        unfinished = [base for base in bases.values() if base.missing]
        if unfinished and requests.empty():
            min(unfinished, key=lambda base: len(base.missing)).embed(_CHUNKS_BETWEEN_REQUESTS)
            continue
        request = requests.get()
        if isinstance(request, Forget):
            bases.pop(request.index_file, None)
            continue
        base = bases.setdefault(request.index_file, Vectors(encoder, cache))
        file = Path(request.index_file)
        with suppress(KnowledgeError):  # The search by keyword says why it cannot be read.
            base.refresh(Index(file, Source(path=file)))
        if isinstance(request, Search):
            if 0 < len(base.missing) <= _CHUNKS_A_SEARCH_WAITS_FOR:
                base.embed(_CHUNKS_A_SEARCH_WAITS_FOR)
            report(Reply(request.number, *base.progress(), base.nearest(request.query)))


def _read_requests(requests: SimpleQueue[Request]) -> None:
    """Queue requests until stdin closes, which it does however Hookline ends, and then exit."""
    try:
        for line in open(0, "rb"):  # noqa: SIM115
            requests.put(msgspec.json.decode(line, type=Request))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
