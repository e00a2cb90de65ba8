"""Runs the updates of indexes as jobs, which can be watched and cancelled."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hookline.core.threads import Cancellation
from hookline.tools.knowledge.index import Index, Update
from hookline.tools.knowledge.sources import HiddenIn, KnowledgeError

if TYPE_CHECKING:
    from hookline.tools.knowledge.embeddings.embedder import Embedder

_SECONDS_BETWEEN_REPORTS = 0.25


class Job:
    """One update of an index, in a thread."""

    def __init__(self, name: str, index: Index, hidden_in: HiddenIn) -> None:
        self.id = secrets.token_hex(4)
        self.name = name
        self._done = self._total = 0
        self._cancellation = Cancellation()
        self.outcome = asyncio.create_task(asyncio.to_thread(self._run, index, hidden_in))

    @property
    def progress(self) -> str:
        return f"{self._done:,} of {self._total:,} files" if self._total else "looking for files"

    @property
    def was_stopped(self) -> bool:
        """Whether a job that has ended left files to do. A cancellation may come too late."""
        outcome = self.outcome.result()
        return isinstance(outcome, Update) and not outcome.is_complete

    def cancel(self) -> None:
        """Stop after the current file. What has been indexed is kept."""
        self._cancellation.set()

    async def watch(self, report: Callable[[str], None]) -> Update | KnowledgeError:
        """Wait for the end, and report the progress meanwhile."""
        while True:
            await asyncio.wait([self.outcome], timeout=_SECONDS_BETWEEN_REPORTS)
            if self.outcome.done():
                return self.outcome.result()
            report(f"Indexing {self.name}: {self.progress}")

    def _run(self, index: Index, hidden_in: HiddenIn) -> Update | KnowledgeError:
        try:
            return index.update(hidden_in, self._cancellation, self._advance)
        except KnowledgeError as error:
            return error

    def _advance(self, done: int, total: int) -> None:
        self._done, self._total = done, total


class Indexer:
    """Owns the jobs and the embedding process of all agents. An index has one job at a time."""

    def __init__(self, make_embedder: Callable[[], "Embedder"]) -> None:
        self._make_embedder = make_embedder
        self._embedder: Embedder | None = None
        self._jobs: dict[Path, Job] = {}

    @property
    def embedder(self) -> "Embedder":
        self._embedder = self._embedder or self._make_embedder()
        return self._embedder

    def running(self, index: Index) -> Job | None:
        job = self._jobs.get(index.file)
        return job if job and not job.outcome.done() else None

    def start(self, name: str, index: Index, hidden_in: HiddenIn) -> Job:
        """Return the job that is updating an index, after starting one if there is none."""
        job = self._jobs[index.file] = self.running(index) or Job(name, index, hidden_in)
        return job

    async def update(
        self, name: str, index: Index, hidden_in: HiddenIn, report: Callable[[str], None]
    ) -> Update:
        """Bring an index up to date, and wait for that. Raises `KnowledgeError`."""
        while earlier := self.running(index):  # It may have begun before the latest edit.
            await earlier.watch(report)
        job = self.start(name, index, hidden_in)
        try:
            outcome = await job.watch(report)
        finally:
            job.cancel()
        if isinstance(outcome, KnowledgeError):
            raise outcome
        return outcome

    async def stop(self, indexes: Sequence[Index]) -> None:
        """End all work on these indexes."""
        await _cancel(list(filter(None, map(self.running, indexes))))
        if self._embedder:
            for index in indexes:
                self._embedder.forget(index)

    async def close(self) -> None:
        await _cancel(list(self._jobs.values()))
        if self._embedder:
            await self._embedder.close()


async def _cancel(jobs: list[Job]) -> None:
    for job in jobs:
        job.cancel()
    if jobs:
        await asyncio.wait([job.outcome for job in jobs])
