"""Starts the embedding process, and asks it which chunks are closest to a query."""

import asyncio
import importlib.util
import itertools
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from hookline.core.events import Emit, Notice
from hookline.core.files import absolute_path, make_private_folder, short_path
from hookline.core.process import python_module
from hookline.core.text import encode_json
from hookline.tools.knowledge.embeddings.fusion import fuse
from hookline.tools.knowledge.embeddings.protocol import (
    REPOSITORY,
    Download,
    Embed,
    Failed,
    Forget,
    Ready,
    Reply,
    Report,
    Request,
    Search,
)
from hookline.tools.knowledge.index import Fusion, Index

_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_SECONDS_TO_WAIT = 5


class Ranking(Struct, frozen=True):
    """What a search gets from the model: a `fusion` for `Index.search`, or else a `note`."""

    fusion: Fusion | None = None
    note: str | None = None
    """Says why this search is by keyword only."""


def missing_extra(environ: Mapping[str, str]) -> str | None:
    """Return how to install the `embeddings` extra, or None if it is installed."""
    if all(map(importlib.util.find_spec, _LIBRARIES)):
        return None
    if installer := environ.get("HOOKLINE_INSTALLER"):
        return f"Run: {installer} embeddings"
    return "In a clone of Hookline's repository, run: pip install '.[embeddings]'"


class Embedder:
    """The one embedding process of a run, which starts at the first request.

    Nothing here raises. After a failure the user is told once, and searches go on by keyword.
    """

    def __init__(
        self,
        home: Path,
        model_folder: str | None,
        environ: Mapping[str, str],
        emit: Emit,
        timeout: float | None = None,
    ) -> None:
        """`home` is Hookline's own folder, from which a relative `model_folder` starts.

        A search waits `timeout` seconds for the model.
        """
        self._folder = home / "embeddings"
        self._model_folder = absolute_path(model_folder, home) if model_folder else None
        # NumPy would keep every core spinning after each search.
        self._environ = {**environ, "OPENBLAS_NUM_THREADS": "1"}
        self._emit = emit
        self._timeout = timeout or _SECONDS_TO_WAIT
        self._requests: asyncio.Queue[Request] = asyncio.Queue()
        self._replies: dict[int, asyncio.Future[Reply | None]] = {}
        self._numbers = itertools.count()
        self._running: asyncio.Task[None] | None = None
        self._is_slow_to_start = False
        self.is_ready = False
        """Whether the model has been loaded."""
        self.problem: str | None = None
        """Why the model cannot be used in this run, with the fix."""

    def embed(self, index: Index) -> None:
        """Start to embed the new chunks of an index in the background."""
        self._send(Embed(str(index.file)))

    def forget(self, index: Index) -> None:
        """Stop embedding an index, until the next `embed` or `rank` of it."""
        if self._running:
            self._send(Forget(str(index.file)))

    async def rank(self, index: Index, query: str) -> Ranking:
        """Rank the chunks of an updated index by meaning, or start to embed them if need be."""
        reply = await self._ask(Search(str(index.file), query, next(self._numbers)))
        if self.problem:
            reason = "the embedding model is not available"
        elif not reply:
            reason = "the embedding model is not ready yet"
        elif reply.embedded < reply.chunks:
            reason = f"{reply.embedded:,} of {reply.chunks:,} chunks are embedded so far"
        else:
            return Ranking(fusion=lambda by_keyword: fuse(reply.nearest, by_keyword))
        return Ranking(note=f"Searched by keyword only: {reason}.")

    async def close(self) -> None:
        """End the process. The next run goes on from the vectors that it has made."""
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _ask(self, search: Search) -> Reply | None:
        if self.problem:
            return None
        reply = self._replies[search.number] = asyncio.get_running_loop().create_future()
        self._send(search)
        try:
            # A download may take minutes, and only the first search waits for it.
            if self.is_ready or not self._is_slow_to_start:
                await asyncio.wait([reply], timeout=self._timeout)
                self._is_slow_to_start = not self.is_ready
        finally:
            self._replies.pop(search.number, None)
        return reply.result() if reply.done() else None

    def _send(self, request: Request) -> None:
        if not self.problem:
            self._requests.put_nowait(request)
            self._running = self._running or asyncio.create_task(self._run())

    async def _run(self) -> None:
        if fix := missing_extra(self._environ):
            self.problem = f"Search by meaning needs Hookline's 'embeddings' extra. {fix}"
        else:
            try:
                self.problem = await self._run_worker()
            except (OSError, ValueError) as error:
                self.problem = f"The embedding model cannot start: {error}."
        self._emit(Notice(f"Knowledge bases are searched by keyword only. {self.problem}"))
        while self._replies:
            self._replies.popitem()[1].set_result(None)

    async def _run_worker(self) -> str:
        """Pass on requests and replies for as long as the process lasts. Return why it ended."""
        make_private_folder(self._folder)
        log_path = self._folder / "worker.log"
        log_path.touch(mode=0o600)
        folders = [str(folder) for folder in (self._folder, self._model_folder) if folder]
        with log_path.open("wb") as log:
            worker = await asyncio.create_subprocess_exec(
                *python_module("hookline.tools.knowledge.embeddings.worker", *folders),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self._environ,
                start_new_session=True,
            )
        assert worker.stdin
        assert worker.stdout
        writing = asyncio.create_task(self._write_requests(worker.stdin))
        try:
            failure = await self._read_reports(worker.stdout)
            return failure or f"The embedding process ended; see {short_path(log_path)}."
        finally:
            writing.cancel()
            worker.stdin.close()
            with suppress(ProcessLookupError):
                worker.kill()
            await worker.wait()

    async def _write_requests(self, stdin: asyncio.StreamWriter) -> None:
        while True:
            stdin.write(encode_json(await self._requests.get()) + b"\n")

    async def _read_reports(self, stdout: asyncio.StreamReader) -> str | None:
        """Handle reports until the process ends, and return its message if it gave one."""
        async for line in stdout:
            match msgspec.json.decode(line, type=Report):
                case Reply() as reply if reply.number in self._replies:
                    self._replies.pop(reply.number).set_result(reply)
                case Download():
                    self._emit(Notice(f"Downloading {REPOSITORY} from Hugging Face.", "info"))
                case Ready():
                    self.is_ready = True
                case Failed(message):
                    return message
        return None
