"""The search index of one knowledge base: an SQLite file with an FTS5 table.

Every method blocks, so call it in a thread. Each opens its own connection, so any number of threads
and processes may share an index.
"""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from pathlib import Path

from msgspec import Struct

from hookline.core.files import short_path
from hookline.core.threads import Cancellation
from hookline.tools.knowledge import database
from hookline.tools.knowledge.documents import Document, read_document, stamp_of
from hookline.tools.knowledge.sources import HiddenIn, KnowledgeError, Selection, Source
from hookline.tools.knowledge.words import query_terms

KEYWORD_CANDIDATES = 50
_SECONDS_BETWEEN_COMMITS = 0.5
_RANK_OFFSET = 10
"""It is added to each rank in a score, so that the first hits do not outweigh all others."""

Progress = Callable[[int, int], None]
"""Is told how many of the new and changed files are indexed, and how many there are."""

Fusion = Callable[[Sequence[int]], Sequence[int]]
"""Turns the ids of the best chunks by keyword into the final ranking, best first.

It may add the id of any chunk. The index leaves out those that are gone or hidden.
"""


class Chunk(Struct, frozen=True):
    """A piece of a file, as a second ranking needs it."""

    id: int
    """It changes with the chunk's file, and when the index is rebuilt."""
    digest: str
    """A hash of the text."""
    text: str


class Hit(Struct, frozen=True):
    """A chunk that answers a query. Lines count from 1, and in a PDF from the top of the page."""

    path: Path
    first_line: int
    last_line: int
    page: int | None
    text: str
    score: float
    """Higher is better. It is for merging the hits of several bases, and keeps each one's order."""


class Summary(Struct, frozen=True):
    """What an index holds."""

    files: int
    chunks: int
    updated_at: float | None
    """When an update last changed it, in seconds since the epoch. It is None until one ends."""


class Update(Struct, frozen=True):
    """What one update did."""

    indexed: int
    removed: int
    skipped: dict[str, str]
    """The reason for each file of the source that gave no text, by absolute path."""
    is_complete: bool
    """False if it was cancelled. What it had indexed is kept, and the next update goes on."""


class Index:
    """The index of `source`, kept in `file`. Methods raise `KnowledgeError`."""

    def __init__(self, file: Path, source: Source) -> None:
        self.file = file
        self.source = source

    def update(
        self,
        hidden_in: HiddenIn,
        cancellation: Cancellation | None = None,
        progress: Progress | None = None,
    ) -> Update:
        """Index new and changed files, and drop the ones that are gone, ignored or hidden.

        If nothing has changed it reads no file and writes nothing, so call it before each search.
        A damaged index is built again.
        """
        cancellation = cancellation or Cancellation()
        stamps = self._stamps(Selection(self.source, hidden_in), cancellation)
        if cancellation.is_set():  # The files that the walk did not reach are not gone.
            return Update(0, 0, {}, is_complete=False)
        try:
            return self._update(stamps, cancellation, progress)
        except database.DamagedError:
            return self._update(stamps, cancellation, progress)

    def search(
        self,
        query: str,
        hidden_in: HiddenIn,
        *,
        limit: int = 5,
        suffixes: Sequence[str] = (),
        fusion: Fusion | None = None,
    ) -> list[Hit]:
        """Return the best chunks for any text, leaving out files that are now ignored or hidden.

        With `suffixes`, such as `md` or `.md`, only those kinds of file are searched.
        """
        selection = Selection(self.source, hidden_in)
        try:
            return self._search(query, selection, limit, suffixes, fusion)
        except database.DamagedError:
            self.update(hidden_in)
            return self._search(query, selection, limit, suffixes, fusion)

    def chunks(self) -> list[Chunk]:
        """Return every chunk."""
        if self.file.exists():
            with suppress(database.DamagedError), database.opened(self.file) as connection:
                return [Chunk(*row) for row in database.all_chunks(connection)]
        return []

    def revision(self) -> object:
        """Return a value that changes whenever the chunks do, without reading them."""
        if self.file.exists():
            with suppress(database.DamagedError), database.opened(self.file) as connection:
                return database.revision(connection)
        return None

    def summary(self) -> Summary:
        """Return the counts, which are zero before the first update."""
        if self.file.exists():
            with suppress(database.DamagedError), database.opened(self.file) as connection:
                return Summary(*database.counts(connection))
        return Summary(0, 0, None)

    def delete(self) -> None:
        """Remove the index from the disk."""
        database.remove(self.file)

    def _stamps(self, selection: Selection, cancellation: Cancellation) -> dict[str, str]:
        stamps = {}
        for paths in cancellation.watching(selection.files()):
            for path in paths:
                if stamp := stamp_of(path, self.source):
                    stamps[path] = stamp
            if len(stamps) > self.source.max_files:
                raise KnowledgeError(
                    f"{short_path(self.source.path)} has more than {self.source.max_files:,} files "
                    "to index. Narrow it with include or exclude, or raise knowledge.maxFiles."
                )
        return stamps

    def _update(
        self, stamps: dict[str, str], cancellation: Cancellation, progress: Progress | None
    ) -> Update:
        with database.opened(self.file) as connection:
            known = database.stamps(connection)
            if gone := known.keys() - stamps.keys():
                # A file that still exists is now hidden or ignored, and may hold a secret.
                database.forget(connection, gone, erase=any(map(os.path.lexists, gone)))
            stale = sorted(path for path, stamp in stamps.items() if known.get(path) != stamp)
            done = indexed = 0
            while done < len(stale) and not cancellation.is_set():
                # Files are read between transactions, so that other processes get their turn.
                batch: list[Document] = []
                deadline = time.monotonic() + _SECONDS_BETWEEN_COMMITS
                for path in cancellation.watching(stale[done:]):
                    batch.append(read_document(path, self.source))
                    done += 1
                    if progress:
                        progress(done, len(stale))
                    if time.monotonic() > deadline:
                        break
                indexed += database.store(connection, batch)
            if is_complete := done == len(stale):
                database.mark_complete(connection, has_changed=bool(indexed or gone))
            return Update(indexed, len(gone), database.problems(connection), is_complete)

    def _search(
        self,
        query: str,
        selection: Selection,
        limit: int,
        suffixes: Sequence[str],
        fusion: Fusion | None,
    ) -> list[Hit]:
        terms = query_terms(query)
        endings = tuple(f".{suffix.lstrip('*.').lower()}" for suffix in suffixes) or ""

        @cache
        def is_shown(path: str) -> bool:
            return path.lower().endswith(endings) and selection.has(path)

        def best(rows: Iterable[database.Row], count: int) -> list[database.Row]:
            return list(islice((row for row in rows if is_shown(row.path)), max(count, 0)))

        with (
            database.opened(self.file) as connection,
            closing(database.matching(connection, terms)) as matches,
        ):
            ranking = best(matches, max(limit, KEYWORD_CANDIDATES) if fusion else limit)
        # The index is closed meanwhile, so that an error of the fusion is not taken for damage.
        fused = fusion([row.id for row in ranking]) if fusion else None
        with database.opened(self.file) as connection:
            if fused is not None:
                ranking = best(database.with_ids(connection, dict.fromkeys(fused)), limit)
            if not ranking:
                return []
            # BM25 scores of two indexes do not compare, but the share of the query's words does.
            weight = 1 + database.share_of_terms(connection, ranking[0].id, terms)
        return [
            Hit(Path(path), first_line, last_line, page, text, weight / (_RANK_OFFSET + rank))
            for rank, (_, path, first_line, last_line, page, text) in enumerate(ranking, 1)
        ]
